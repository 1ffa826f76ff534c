using NDNet.Kernels;

namespace NDNet.Cpu;

/// <summary>Runs independent lists of steps, each on a thread of its own.</summary>
internal sealed unsafe class SideBySide(Subroutines lists) : Kernel
{
    public override long TableBytes => lists.Bytes;

    public override int Parts(int threads) => lists.Count;

    public override void Run(byte** operands, int part, int parts)
    {
        using Workers.Limit alone = Workers.Use(1);
        lists.Run(part, operands);
    }
}
