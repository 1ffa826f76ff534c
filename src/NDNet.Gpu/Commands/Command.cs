using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet.Gpu;

/// <summary>What a step does if its operands lie on a device. It is linked, and never run as the processor's kernels are.</summary>
internal abstract unsafe class Command : Kernel
{
    /// <summary>Compiles what it needs, so that running it cannot fail for that.</summary>
    public abstract Instruction Link(Linker linker, Step step);

    public sealed override void Run(byte** operands, int part, int parts) => throw new System.Diagnostics.UnreachableException();

    protected static StepOperand Place(Operand x, bool isWritten) => new(x.Slot, x.ByteOffset, isWritten);
}

/// <summary>A linked step. It keeps no state, so it serves any number of frames at once.</summary>
internal abstract class Instruction
{
    /// <summary>How many launches one run of it takes, as far as that is known in advance.</summary>
    public virtual int Launches => 0;

    public abstract void Run(Frame frame);
}

/// <summary>An instruction that only gives the device work, which is the same each time if its slots lie where they did.</summary>
internal abstract class ReplayableInstruction : Instruction
{
    public sealed override int Launches => 1;

    public abstract IEnumerable<int> Slots { get; }
}
