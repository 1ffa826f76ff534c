using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>What one run of some instructions works on: where each slot lies, and the status that their checks write to.</summary>
internal sealed unsafe class Frame(Linker linker)
{
    /// <summary>A check's code, and then the value that it refused.</summary>
    private const int StatusWords = 2;

    private Region? _status;

    /// <summary>Whether a check may have failed since the status was last read.</summary>
    private bool _isUnread;

    public GpuBackend Backend => linker.Backend;

    public DeviceSpan[] Slots { get; } = new DeviceSpan[linker.SlotBytes.Count];

    public DeviceSpan Status => new(_status!);

    public DeviceSpan SpanOf(StepOperand operand) => Slots[operand.Slot] with { Offset = Slots[operand.Slot].Offset + operand.Offset };

    /// <summary>Comes before each run. The status needs clearing only after a run that failed.</summary>
    public void Begin()
    {
        if (linker.Checks.Count > 0 && (_status is null || _isUnread))
        {
            long* cleared = stackalloc long[StatusWords] { 0, 0 };
            _status ??= Backend.Allocate(StatusWords * sizeof(long));
            Backend.Upload(Status, (byte*)cleared, StatusWords * sizeof(long));
        }

        _isUnread = true;
    }

    public void Run(Instruction[] instructions)
    {
        foreach (Instruction instruction in instructions)
        {
            instruction.Run(this);
        }
    }

    /// <summary>Comes after each run.</summary>
    public void End()
    {
        ThrowIfRefused();
        _isUnread = false;
    }

    /// <summary>Waits for the device if there is any check, and throws the exception of the first that has failed.</summary>
    public void ThrowIfRefused()
    {
        if (linker.Checks.Count > 0)
        {
            long* status = stackalloc long[StatusWords];
            Backend.Download((byte*)status, Status, StatusWords * sizeof(long));
            if (status[0] != 0)
            {
                throw linker.Checks[(int)status[0] - 1].For(status[1]);
            }
        }
    }
}
