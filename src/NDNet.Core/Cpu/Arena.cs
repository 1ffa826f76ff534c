using NDNet.Storage;

namespace NDNet.Cpu;

/// <summary>A workspace's memory for temporaries. It grows with room to spare, so that ever larger plans leave few blocks behind.</summary>
internal sealed class Arena
{
    /// <summary>A plan that needs less than one part in so many does not justify a large arena.</summary>
    private const int Oversize = 4;

    private static readonly long MostSpare = Heap.Budget(64L << 20, parts: 16);

    private Region? _memory;

    public long Bytes { get; private set; }

    /// <summary>The last <see cref="IdleTimer.Period"/> in which a call needed an arena of about this size.</summary>
    public long LastNeeded { get; private set; }

    public Region Memory => _memory!;

    /// <summary>The contents are undefined afterwards.</summary>
    public void Reserve(long bytes)
    {
        if (_memory is null || Bytes < bytes)
        {
            Pool.CheckFits(bytes);
            Release();
            long roomy = Math.Min(bytes + Math.Min(bytes / 2, MostSpare), Pool.Limit);
            long capacity = Heap.HasRoomFor(roomy) ? roomy : bytes;
            _memory = Region.Untracked(new Block(capacity, isTemporary: true));
            Bytes = capacity;
        }
    }

    public void NoteUse(long bytes)
    {
        if (bytes >= Bytes / Oversize || Bytes < IdleTimer.WorthFreeing)
        {
            LastNeeded = IdleTimer.Period;
        }
    }

    public void Release()
    {
        _memory?.Release();
        _memory = null;
        Bytes = 0;
    }
}
