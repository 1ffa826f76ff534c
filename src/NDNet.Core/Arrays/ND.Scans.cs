using System.Numerics;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet;

public static partial class ND
{
    /// <summary>
    /// The running sums along an axis, which only a vector may leave out, in the dtype that a sum would have. With
    /// <paramref name="includeInitial"/> they start with 0, and are one more.
    /// </summary>
    public static NDarray CumulativeSum(
        this NDarray x, int? axis = null, bool includeInitial = false, NDarray? destination = null, DType? dtype = null) =>
        Scan(ScanOps.CumulativeSum, x, axis, includeInitial, destination, dtype);

    /// <inheritdoc cref="CumulativeSum(NDarray, int?, bool, NDarray?, DType?)"/>
    public static NDarray<T> CumulativeSum<T>(
        this NDarray<T> x, int? axis = null, bool includeInitial = false, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => CumulativeSum((NDarray)x, axis, includeInitial, destination).As<T>();

    /// <summary>
    /// The running products along an axis, which only a vector may leave out, in the dtype that a sum would have. With
    /// <paramref name="includeInitial"/> they start with 1, and are one more.
    /// </summary>
    public static NDarray CumulativeProd(
        this NDarray x, int? axis = null, bool includeInitial = false, NDarray? destination = null, DType? dtype = null) =>
        Scan(ScanOps.CumulativeProd, x, axis, includeInitial, destination, dtype);

    /// <inheritdoc cref="CumulativeProd(NDarray, int?, bool, NDarray?, DType?)"/>
    public static NDarray<T> CumulativeProd<T>(
        this NDarray<T> x, int? axis = null, bool includeInitial = false, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => CumulativeProd((NDarray)x, axis, includeInitial, destination).As<T>();

    /// <summary>The differences x[i + 1] − x[i] along an axis, taken n times over. For bools, whether they differ.</summary>
    /// <remarks><c>prepend</c> and <c>append</c> are joined to x first. A scalar counts as one step along the axis.</remarks>
    public static NDarray Diff(
        this NDarray x, int n = 1, int axis = -1, NDarray? prepend = null, NDarray? append = null) => Named("diff", () =>
    {
        Require(Promotion.Given(x).Rank > 0, $"diff: the array needs at least one axis.");
        Require(n >= 0, $"diff: n cannot be negative, got {n}.");
        axis = Axes.Resolve(axis, x.Rank);
        if (prepend is not null || append is not null)
        {
            NDarray[] parts = [.. new[] { prepend, x, append }.OfType<NDarray>()];
            var (dtype, step) = (Promotion.Common(parts), x.Shape.With(axis, 1));
            x = Concat([.. parts.Select(part => part.Rank == 0 ? part.AsType(dtype).BroadcastTo(step) : part)], axis);
        }

        // Only a huge n looks at the length, so that a model records the same ops at every length.
        if (n > 64 && (n >= x.Shape[axis] || x.Size == 0))
        {
            return Keep(SlicingOps.Slice, SliceOp.Of(axis, n, null), x).Copy();
        }

        for (int left = n; left > 0; left--)
        {
            NDarray later = Keep(SlicingOps.Slice, SliceOp.Of(axis, 1, null), x);
            NDarray earlier = Keep(SlicingOps.Slice, SliceOp.Of(axis, null, -1), x);
            x = x.DType == DType.Bool ? NotEqual(later, earlier) : Subtract(later, earlier);
        }

        return x;
    });

    /// <inheritdoc cref="Diff(NDarray, int, int, NDarray?, NDarray?)"/>
    public static NDarray<T> Diff<T>(this NDarray<T> x, int n = 1, int axis = -1, NDarray<T>? prepend = null, NDarray<T>? append = null)
        where T : unmanaged => Diff((NDarray)x, n, axis, prepend, append).As<T>();

    private static NDarray Scan(Op op, NDarray x, int? axis, bool includeInitial, NDarray? destination, DType? dtype)
    {
        x = Promotion.Given(x).Rank == 0 ? x.Flatten() : x;
        int along = axis ?? (x.Rank == 1 ? 0 : throw Errors.Value($"{op.Title}: an array of shape {x.Shape} needs an axis."));
        return Promotion.Apply(op, new(("axis", along), ("include_initial", includeInitial)), destination, ForTotal(x, dtype));
    }
}
