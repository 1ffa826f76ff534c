using NDNet.Kernels;

namespace NDNet.Ops;

/// <summary>Where one operand of a step starts, as a slot and a byte offset, and whether the step may write to it.</summary>
internal readonly record struct StepOperand(int Slot, long Offset, bool IsWritten);

/// <summary>One run of a kernel.</summary>
/// <param name="Kernel">The loop.</param>
/// <param name="Operands">In the kernel's order.</param>
/// <param name="Origin">The op that errors are reported for.</param>
internal sealed unsafe record Step(Kernel Kernel, StepOperand[] Operands, Op? Origin)
{
    /// <summary>For a map in a plan: its operands with their layouts, from which it can be fused with its neighbours.</summary>
    public Operand[]? Views { get; init; }

    /// <summary>The same run, on operands that lie elsewhere.</summary>
    public Step Relocate(Func<StepOperand, StepOperand> move)
    {
        var moved = new StepOperand[Operands.Length];
        for (int i = 0; i < moved.Length; i++)
        {
            moved[i] = move(Operands[i]);
        }

        return new(Kernel, moved, Origin);
    }

    public void Run(byte** slots)
    {
        byte** operands = stackalloc byte*[Operands.Length];
        for (int i = 0; i < Operands.Length; i++)
        {
            operands[i] = slots[Operands[i].Slot] + Operands[i].Offset;
        }

        try
        {
            Workers.Run(Kernel, operands);
        }
        catch (ArgumentException error) when (Origin is not null)
        {
            throw Errors.In(Origin.Title, error);
        }
    }
}
