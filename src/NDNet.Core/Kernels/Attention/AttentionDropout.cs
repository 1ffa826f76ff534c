using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// Which of attention's weights are dropped. They are drawn as <c>dropout</c> draws a (rows, keys) array whose rows are padded to
/// whole blocks of four, so any tile can be drawn again by itself.
/// </summary>
/// <param name="Threshold">A weight stays if its 24 random bits are at least this.</param>
/// <param name="Gain">The factor of those that stay.</param>
/// <param name="BlocksPerRow">A quarter of the number of keys, rounded up.</param>
internal sealed unsafe record AttentionDropout(uint Threshold, double Gain, long BlocksPerRow)
{
    public static AttentionDropout Of(double rate, int keys) =>
        new((uint)Math.Ceiling(rate * (1 << 24)), rate < 1 ? 1 / (1 - rate) : 0, Kernel.CeilDiv(keys, 4));

    /// <summary>Writes the factors of four keys, from a multiple of four on, for consecutive rows. Each key's are contiguous.</summary>
    [MethodImpl(Kernel.Hot)]
    public void Factors<T>(T* to, long keyStride, Draw draw, long firstRow, int rows, long firstKey)
        where T : unmanaged, IFloatingPointIeee754<T>
    {
        T gain = T.CreateTruncating(Gain);
        for (int row = 0; row < rows; row++)
        {
            var (low, high) = draw.Block((firstRow + row) * BlocksPerRow + firstKey / 4);
            to[row] = (uint)low >> 8 >= Threshold ? gain : T.Zero;
            to[row + keyStride] = low >> 40 >= Threshold ? gain : T.Zero;
            to[row + 2 * keyStride] = (uint)high >> 8 >= Threshold ? gain : T.Zero;
            to[row + 3 * keyStride] = high >> 40 >= Threshold ? gain : T.Zero;
        }
    }
}

/// <summary>All the factors, as (keys rounded up to a multiple of four, rows). Operands: result, draw.</summary>
internal sealed unsafe class DropoutFactorsKernel<T>(AttentionDropout dropout, int rows) : Kernel
    where T : unmanaged, IFloatingPointIeee754<T>
{
    public override int? Outputs => 1;

    public override int Parts(int threads) => PartsFor(64 * dropout.BlocksPerRow * rows, dropout.BlocksPerRow, threads);

    public override void Run(byte** operands, int part, int parts)
    {
        var (first, last) = Share(dropout.BlocksPerRow, part, parts);
        for (long key = 4 * first; key < 4 * last; key += 4)
        {
            dropout.Factors((T*)operands[0] + key * rows, rows, *(Draw*)operands[1], 0, rows, key);
        }
    }
}
