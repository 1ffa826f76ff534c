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

/// <summary>Takes the calling thread's next random <see cref="Draw"/> for each of its operand's rows.</summary>
internal sealed unsafe class DrawCommand(int count) : Command
{
    public override int? Outputs => 1;

    public override Instruction Link(Linker linker, Step step) => new Upload(step.Operands[0], count);

    private sealed class Upload(StepOperand to, int count) : Instruction
    {
        public override void Run(Frame frame)
        {
            var draws = new Draw[count];
            for (int i = 0; i < count; i++)
            {
                draws[i] = Generator.Current.Next();
            }

            fixed (Draw* first = draws)
            {
                frame.Backend.Upload(frame.SpanOf(to), (byte*)first, (long)count * sizeof(Draw));
            }
        }
    }
}
