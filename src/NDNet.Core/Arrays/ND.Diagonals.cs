using NDNet.Ops;
using NDNet.Storage;

namespace NDNet;

public static partial class ND
{
    /// <summary>From a vector, the square matrix with it on a diagonal and zeros elsewhere. From a matrix, a copied diagonal.</summary>
    /// <param name="x">A vector or a matrix.</param>
    /// <param name="k">0 is the main diagonal; those above it are positive.</param>
    public static TArray Diag<TArray>(this TArray x, int k = 0)
        where TArray : NDarray => (TArray)Named("diag", () => Promotion.Given(x).Rank switch
        {
            1 => OnDiagonal(x, k),
            2 => Linalg.Diagonal(x, k),
            _ => throw Errors.Value($"expected a vector or a matrix, got shape {x.Shape}."),
        });

    private static NDarray OnDiagonal(NDarray vector, int k)
    {
        int size = Shape.Length(vector.Size + Math.Abs((long)k));
        Pool.CheckFits(new Spec(vector.DType, [size, size]).Bytes);
        NDarray byRow = k == 0 ? vector : vector.Pad([(Math.Max(-k, 0), Math.Max(k, 0))]);
        return Where(Equal(Diagonal(size, k).Beside(vector), Arange(size).Beside(vector)), byRow.ExpandDims(1), false);
    }

    /// <summary>The elements that have the same position along two axes, which become one at the end.</summary>
    private static NDarray DiagonalOf(NDarray x, int first, int second, NDarray positions)
    {
        int[] axes = [first, second];
        positions = positions.Beside(x);
        return NDarray.Apply(IndexingOps.Gather, new(("axes", axes), ("at", x.Rank - 2)), x.Value, positions.Value, positions.Value);
    }
}
