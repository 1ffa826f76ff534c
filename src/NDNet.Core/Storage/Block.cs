using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace NDNet.Storage;

/// <summary>
/// A managed array at a fixed address, aligned to a cache line, with undefined contents. The collector frees it once neither this
/// object nor a span points to it.
/// </summary>
internal unsafe class Block : Lease
{
    public const int Alignment = 64;

    /// <summary>The runtime's threshold for the large object heap.</summary>
    public const long LargeBytes = 85_000;

    private readonly Line[] _lines;
    private readonly Pin? _pin;

    /// <param name="bytes">A size that <see cref="Pool.CheckFits"/> has passed.</param>
    /// <param name="isTemporary">
    /// Whether it is likely to be given back. The pinned heap is never compacted, so one small survivor keeps the free memory around it
    /// resident. Large temporary blocks therefore lie on the large object heap, under a pin of their own.
    /// </param>
    public Block(long bytes, bool isTemporary)
        : this(Allocate(bytes, isTemporary && bytes >= LargeBytes), bytes)
    {
    }

    private Block((Line[] Lines, Pin? Pin) memory, long bytes)
        : base((byte*)(((nuint)Unsafe.AsPointer(ref memory.Lines[0]) + Alignment - 1) & ~(nuint)(Alignment - 1)), bytes)
    {
        _lines = memory.Lines;
        _pin = memory.Pin;
    }

    public override bool IsForeign => false;

    /// <summary>Leaves the array to the collector. The address must not be used again.</summary>
    public override void End()
    {
        _pin?.Dispose();
        GC.KeepAlive(_lines);
        Ledger.Abandon(Bytes);
    }

    private static (Line[], Pin?) Allocate(long bytes, bool ownPin)
    {
        int count = (int)((bytes + Alignment - 1) / Alignment + 1);
        Line[] lines = Heap.Allocate<Line>(count, pinned: !ownPin);
        return (lines, ownPin ? new(lines) : null);
    }

    [StructLayout(LayoutKind.Sequential, Size = Alignment)]
    private struct Line;

    /// <summary>The finalizer serves a block that was lost to an exception before it could be ended.</summary>
    private sealed class Pin(Line[] lines) : IDisposable
    {
        private PinnedGCHandle<Line[]> _handle = new(lines);

        ~Pin() => _handle.Dispose();

        public void Dispose()
        {
            _handle.Dispose();
            GC.SuppressFinalize(this);
        }
    }
}
