using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>A step of an op that has no kernel on the device. Its slots are fetched, and the processor's kernel runs on those.</summary>
internal sealed unsafe class HostStep(Step step, (int Slot, long Bytes, bool IsWritten)[] slots) : Instruction
{
    public static HostStep Link(Linker linker, Step step)
    {
        GpuBackend backend = linker.Backend;
        bool lacksFloat64 = !backend.Limits.HasFloat64 && step.Origin is { } op && backend.Lowerings.Has(op);
        linker.Fallbacks.Add($"{step.Origin?.Name}");
        backend.Warn(
            $"NDNet runs {step.Origin?.Name} on the CPU, which is slower, because {backend.Name} has no "
            + (lacksFloat64 ? "float64." : "kernel for it."));

        int[] used = [.. step.Operands.Select(operand => operand.Slot).Distinct()];
        return new(
            step.Relocate(operand => operand with { Slot = Array.IndexOf(used, operand.Slot) }),
            Array.ConvertAll(used, slot => (slot, linker.SlotBytes[slot], step.Operands.Any(x => x.Slot == slot && x.IsWritten))));
    }

    public override void Run(Frame frame)
    {
        // What follows a refusal is undefined, and must not be taken for another fault.
        frame.ThrowIfRefused();
        Region[] copies = Array.ConvertAll(slots, slot => Region.Allocate(slot.Bytes));
        try
        {
            byte** addresses = stackalloc byte*[slots.Length];
            for (int i = 0; i < slots.Length; i++)
            {
                addresses[i] = copies[i].Address;
                frame.Backend.Download(addresses[i], frame.Slots[slots[i].Slot], slots[i].Bytes);
            }

            step.Run(addresses);
            for (int i = 0; i < slots.Length; i++)
            {
                if (slots[i].IsWritten)
                {
                    frame.Backend.Upload(frame.Slots[slots[i].Slot], addresses[i], slots[i].Bytes);
                }
            }
        }
        finally
        {
            Array.ForEach(copies, copy => copy.Release());
        }
    }
}
