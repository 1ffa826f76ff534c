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
    private readonly DeviceAddress[] _addresses;
    private Recording? _recording;

    public Replayer(Frame frame, Instruction[] instructions)
    {
        int split = Array.FindLastIndex(instructions, instruction => !instruction.IsReplayable) + 1;
        split = frame.Backend.Host.CanRecord && instructions.Length - split >= WorthRecording ? split : instructions.Length;
        _frame = frame;
        _head = instructions[..split];
        _tail = instructions[split..];
        _addresses = new DeviceAddress[_tail.Length > 0 ? frame.Slots.Length : 0];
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
            _frame.Run(_tail);
            return;
        }

        _recording ??= _frame.Backend.Host.Record(() => _frame.Run(_tail));
        _recording.Replay();
    }

    /// <summary>Whether any has changed.</summary>
    private bool NoteAddresses()
    {
        bool hasChanged = false;
        for (int slot = 0; slot < _addresses.Length; slot++)
        {
            DeviceAddress address = _frame.Slots[slot].Memory is null ? default : GpuBackend.AddressOf(_frame.Slots[slot]);
            hasChanged |= address != _addresses[slot];
            _addresses[slot] = address;
        }

        return hasChanged;
    }
}
