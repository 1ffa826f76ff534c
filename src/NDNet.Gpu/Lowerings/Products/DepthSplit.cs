using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>
/// Cuts a long K into pieces, where a result is too small to keep the device busy. Each piece has a result of its own, and a
/// second launch adds those. The cut depends on the sizes and the device alone, so every run gives the same bits.
/// </summary>
internal readonly record struct DepthSplit(long Pieces, long Depth)
{
    /// <summary>Fewer pieces than this do not pay for the second launch.</summary>
    private const int WorthwhilePieces = 4;

    /// <param name="depth">K.</param>
    /// <param name="workers">How many groups or work-items one piece occupies.</param>
    /// <param name="wanted">How many of those fill the device.</param>
    /// <param name="least">The shortest piece.</param>
    /// <param name="unit">A piece's depth is a multiple of this.</param>
    public static DepthSplit For(long depth, long workers, long wanted, long least, int unit)
    {
        long pieces = depth < WorthwhilePieces * least ? 1 : Math.Clamp(wanted / workers, 1, depth / least);
        long each = Kernel.CeilDiv(depth, pieces * unit) * unit;
        return new(Kernel.CeilDiv(depth, each), each);
    }

    /// <summary>The sum of the pieces, which a launch writes one after the other, each as a dense result in the given order.</summary>
    public Operand Sum(GpuEmitter e, Spec result, int[]? order, Action<Operand> launch)
    {
        Operand pieces = Pieces == 1 ? e.Temp(result, order) : e.Temp(result.DType, Pieces, result.Shape.Size);
        launch(pieces);
        if (Pieces == 1)
        {
            return pieces;
        }

        // A sum of integers is wider than they are.
        Operand sum = e.Sum(pieces, 0);
        sum = sum.DType == result.DType ? e.Arrange(sum) : e.Map(new Formula("$0"), sum.Spec with { DType = result.DType }, sum);
        return sum with { Layout = new(result.Shape, Layout.Dense(result.Shape, order).Strides, sum.Layout.Offset) };
    }
}
