using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet.Gpu;

/// <summary>Uploads a table that the host has worked out to its only operand.</summary>
internal sealed unsafe class TableCommand(byte[] table) : Command
{
    public override int? Outputs => 1;

    public override Instruction Link(Linker linker, Step step) => new Upload(step.Operands[0], table);

    private sealed class Upload(StepOperand to, byte[] table) : Instruction
    {
        public override void Run(Frame frame)
        {
            fixed (byte* bytes = table)
            {
                frame.Backend.Upload(frame.SpanOf(to), bytes, table.Length);
            }
        }
    }
}

/// <summary>Uploads the calling thread's next random <see cref="Draw"/> to its only operand.</summary>
internal sealed unsafe class DrawCommand : Command
{
    public override int? Outputs => 1;

    public override Instruction Link(Linker linker, Step step) => new Upload(step.Operands[0]);

    private sealed class Upload(StepOperand to) : Instruction
    {
        public override void Run(Frame frame)
        {
            Draw draw = Generator.Current.Next();
            frame.Backend.Upload(frame.SpanOf(to), (byte*)&draw, sizeof(Draw));
        }
    }
}
