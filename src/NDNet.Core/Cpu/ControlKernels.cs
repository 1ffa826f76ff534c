using NDNet.Graphs;
using NDNet.Kernels;

namespace NDNet.Cpu;

/// <summary>Runs the first of two lists of steps if a bool holds, and else the second. Operands: the lists', then the bool.</summary>
internal sealed unsafe class CondKernel(Subroutines branches) : Kernel
{
    public override long TableBytes => branches.Bytes;

    public override void Run(byte** operands, int part, int parts) =>
        branches.Run(*operands[branches.Operands.Length] != 0 ? 0 : 1, operands);
}

/// <summary>
/// Runs a condition and a body by turns. Operands: the lists', then the int64 count of iterations so far, and the bool that the
/// condition leaves.
/// </summary>
/// <param name="lists">The condition, then the body.</param>
/// <param name="limit">The count at which the loop ends anyway.</param>
/// <param name="rows">How many iterations the stacks that the body fills have room for.</param>
internal sealed unsafe class WhileLoopKernel(Subroutines lists, long limit, long rows) : Kernel
{
    public override long TableBytes => lists.Bytes;

    public override void Run(byte** operands, int part, int parts)
    {
        long* count = (long*)operands[lists.Operands.Length];
        byte* goesOn = operands[lists.Operands.Length + 1];
        var watch = new LoopWatch();
        for (*count = 0; *count < limit; ++*count)
        {
            watch.Check();
            lists.Run(0, operands);
            if (*goesOn == 0)
            {
                return;
            }

            WhileLoopOp.RequireRoom(*count, rows);
            lists.Run(1, operands);
        }
    }
}

/// <summary>Runs a list of steps for each index from count − 1 down to 0. Operands: the list's, then the index and the count.</summary>
internal sealed unsafe class ReverseLoopKernel(Subroutines body) : Kernel
{
    public override long TableBytes => body.Bytes;

    public override void Run(byte** operands, int part, int parts)
    {
        long* index = (long*)operands[body.Operands.Length];
        for (*index = *(long*)operands[body.Operands.Length + 1] - 1; *index >= 0; --*index)
        {
            body.Run(0, operands);
        }
    }
}

/// <summary>Copies to or from the row of a stack that a loop has reached. Operands: target, source, the int64 index.</summary>
/// <param name="copy">The copy for row 0.</param>
/// <param name="targetStride">The bytes from one row of the target to the next; 0 if it is no stack.</param>
/// <param name="sourceStride">The same for the source.</param>
internal sealed unsafe class StackRowKernel(Kernel copy, long targetStride, long sourceStride) : Kernel
{
    public override int? Outputs => 1;

    public override int Parts(int threads) => copy.Parts(threads);

    public override void Run(byte** operands, int part, int parts)
    {
        long index = *(long*)operands[2];
        byte** row = stackalloc byte*[] { operands[0] + index * targetStride, operands[1] + index * sourceStride };
        copy.Run(row, part, parts);
    }
}
