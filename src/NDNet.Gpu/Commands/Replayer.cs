namespace NDNet.Gpu;

/// <summary>
/// Runs a list of instructions in one frame. If the addresses are those of the run before and the host can record, it records the
/// longest tail that is replayable, and from then on replays that.
/// </summary>
internal sealed class Replayer
{
    /// <summary>Fewer launches than this cost less than a recording saves.</summary>
    private const int WorthRecording = 3;

    private readonly Frame _frame;
    private readonly Instruction[] _head, _tail;

    /// <summary>Only those of the tail: the slots of a branch that was not taken still name the memory of an earlier run.</summary>
    private readonly int[] _slots;

    private readonly DeviceAddress[] _addresses;
    private Recording? _recording;

    public Replayer(Frame frame, Instruction[] instructions)
    {
        int split = Array.FindLastIndex(instructions, instruction => instruction is not ReplayableInstruction) + 1;
        split = frame.Backend.Host.CanRecord && instructions.Length - split >= WorthRecording ? split : instructions.Length;
        _frame = frame;
        _head = instructions[..split];
        _tail = instructions[split..];
        _slots = [.. _tail.Cast<ReplayableInstruction>().SelectMany(instruction => instruction.Slots).Distinct()];
        _addresses = new DeviceAddress[_slots.Length];
    }

    public void Run()
    {
        _frame.Run(_head);
        if (_tail.Length == 0)
        {
            return;
        }

        if (NoteAddresses())
        {
            _recording?.Dispose();
            _recording = null;
        }
        else
        {
            _recording ??= TryRecord();
        }

        if (_recording is null)
        {
            _frame.Run(_tail);
        }
        else
        {
            _recording.Replay();
        }
    }

    /// <summary>
    /// A recording needs memory, and is spoilt if another library in the process waits for the whole device meanwhile. Nothing has run
    /// then, so plain launches do the work, and meet again any fault that was their own.
    /// </summary>
    private Recording? TryRecord()
    {
        try
        {
            return _frame.Backend.Host.Record(() => _frame.Run(_tail));
        }
        catch (Exception error) when (error is DeviceException or InsufficientMemoryException && !_frame.Backend.IsLost)
        {
            return null;
        }
    }

    /// <summary>Whether any has changed.</summary>
    private bool NoteAddresses()
    {
        bool hasChanged = false;
        for (int i = 0; i < _slots.Length; i++)
        {
            DeviceAddress address = GpuBackend.AddressOf(_frame.Slots[_slots[i]]);
            hasChanged |= address != _addresses[i];
            _addresses[i] = address;
        }

        return hasChanged;
    }
}
