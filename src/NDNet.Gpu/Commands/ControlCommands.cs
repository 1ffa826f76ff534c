using NDNet.Graphs;
using NDNet.Ops;

namespace NDNet.Gpu;

/// <summary>A step that runs lists of steps. The host decides which, and so waits for the device at each turn.</summary>
internal abstract unsafe class ControlCommand(params List<Step>[] lists) : Command
{
    /// <summary>The operands of all the steps in the lists.</summary>
    public IEnumerable<StepOperand> InnerOperands => lists.SelectMany(list => list).SelectMany(step => step.Operands);

    public sealed override Instruction Link(Linker linker, Step step) => new Control(this, Array.ConvertAll(lists, linker.Link));

    /// <summary>A refusal comes first, since what follows one is undefined and might keep a loop from ending.</summary>
    protected static T Read<T>(Frame frame, Operand number)
        where T : unmanaged
    {
        frame.ThrowIfRefused();
        T value;
        frame.Backend.Download((byte*)&value, frame.SpanOf(Place(number, isWritten: false)), sizeof(T));
        return value;
    }

    protected static void Write(Frame frame, Operand number, long value) =>
        frame.Backend.Upload(frame.SpanOf(Place(number, isWritten: true)), (byte*)&value, sizeof(long));

    protected abstract void Run(Frame frame, Instruction[][] linked);

    private sealed class Control(ControlCommand command, Instruction[][] lists) : Instruction
    {
        public override int Launches => lists.Sum(list => list.Sum(instruction => instruction.Launches));

        public override void Run(Frame frame) => command.Run(frame, lists);
    }
}

internal sealed class CondCommand(List<Step> then, List<Step> otherwise, Operand predicate) : ControlCommand(then, otherwise)
{
    protected override void Run(Frame frame, Instruction[][] linked) => frame.Run(linked[Read<byte>(frame, predicate) != 0 ? 0 : 1]);
}

/// <summary>Runs a condition and a body by turns.</summary>
internal sealed class WhileLoopCommand(List<Step> condition, List<Step> body, LoopCounter counter) : ControlCommand(condition, body)
{
    protected override void Run(Frame frame, Instruction[][] linked)
    {
        long count = 0;
        var watch = new Kernels.LoopWatch();
        for (; count < counter.Limit && GoesOn(frame, linked[0]); count++)
        {
            watch.Check();
            WhileLoopOp.RequireRoom(count, counter.Rows);
            Write(frame, counter.Count, count);
            frame.Run(linked[1]);
        }

        Write(frame, counter.Count, count);
    }

    private bool GoesOn(Frame frame, Instruction[] test)
    {
        frame.Run(test);
        return Read<byte>(frame, counter.GoesOn) != 0;
    }
}

/// <summary>Runs a body for each index from count − 1 down to 0.</summary>
internal sealed class ReverseLoopCommand(List<Step> body, Operand index, Operand count) : ControlCommand(body)
{
    protected override void Run(Frame frame, Instruction[][] linked)
    {
        for (long row = Read<long>(frame, count) - 1; row >= 0; row--)
        {
            Write(frame, index, row);
            frame.Run(linked[0]);
        }
    }
}

/// <summary>Starts a list of steps by placing its own temporaries inside its only operand.</summary>
internal sealed class ScopeCommand((int Slot, long Offset)[] temporaries) : Command
{
    public override int? Outputs => 1;

    public override Instruction Link(Linker linker, Step step) => new Placement(step.Operands[0], temporaries);

    private sealed class Placement(StepOperand block, (int Slot, long Offset)[] temporaries) : Instruction
    {
        public override void Run(Frame frame)
        {
            foreach (var (slot, offset) in temporaries)
            {
                frame.Slots[slot] = frame.SpanOf(block with { Offset = offset });
            }
        }
    }
}
