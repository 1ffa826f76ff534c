using NDNet.Ops;
using NDNet.Storage;

namespace NDNet;

public static partial class ND
{
    /// <summary>A view with the last two axes swapped.</summary>
    public static TArray MatrixTranspose<TArray>(this TArray x)
        where TArray : NDarray
    {
        Require(Promotion.Given(x).Rank >= 2, $"matrix_transpose: the array needs at least 2 axes, got shape {x.Shape}.");
        return x.Transpose(Axes.EndingWith(x.Rank - 2, x.Rank));
    }

    /// <summary>Sums products over the last <paramref name="axes"/> axes of a and as many first ones of b.</summary>
    public static NDarray TensorDot(this NDarray a, NDarray b, int axes, NDarray? destination = null) => Named("tensordot", () =>
    {
        Require(
            axes >= 0 && axes <= Math.Min(Promotion.Given(a).Rank, Promotion.Given(b).Rank),
            $"tensordot: cannot pair {axes} axes of shapes {a.Shape} and {b.Shape}.");
        return Contract("tensordot", a, b, Axes.Range(a.Rank)[^axes..], Axes.Range(axes), destination);
    });

    /// <inheritdoc cref="TensorDot(NDarray, NDarray, int, NDarray?)"/>
    public static NDarray<T> TensorDot<T>(this NDarray<T> a, NDarray<T> b, int axes, NDarray<T>? destination = null)
        where T : unmanaged => TensorDot((NDarray)a, b, axes, destination).As<T>();

    /// <summary>
    /// Sums products over pairs of axes, listed for each array, as in <c>([1, 2], [0, 1])</c>. The result has the other axes
    /// of a, then those of b.
    /// </summary>
    public static NDarray TensorDot(
        this NDarray a, NDarray b, (AxisList A, AxisList B) axes, NDarray? destination = null) => Named("tensordot", () =>
    {
        return Contract("tensordot", a, b, Resolved(axes.A, a), Resolved(axes.B, b), destination);

        static int[] Resolved(AxisList list, NDarray x) => new ReductionAxes(Promotion.Given(x).Shape, Along(list, false)).Axes;
    });

    /// <inheritdoc cref="TensorDot(NDarray, NDarray, ValueTuple{AxisList, AxisList}, NDarray?)"/>
    public static NDarray<T> TensorDot<T>(this NDarray<T> a, NDarray<T> b, (AxisList A, AxisList B) axes, NDarray<T>? destination = null)
        where T : unmanaged => TensorDot((NDarray)a, b, axes, destination).As<T>();

    /// <summary>Sums products over a's last axis and b's last but one, or its only one. A scalar just multiplies.</summary>
    public static NDarray Dot(this NDarray a, NDarray b, NDarray? destination = null) => Named(
        "dot",
        () => Promotion.Given(a).Rank == 0 || Promotion.Given(b).Rank == 0
            ? Multiply(a, b, destination)
            : Contract("dot", a, b, [a.Rank - 1], [Math.Max(b.Rank - 2, 0)], destination));

    /// <inheritdoc cref="Dot(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> Dot<T>(this NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged => Dot((NDarray)a, b, destination).As<T>();

    /// <summary>The dot products of the vectors along one axis of each array. The other axes broadcast.</summary>
    public static NDarray VecDot(this NDarray a, NDarray b, int axis = -1, NDarray? destination = null) => Named("vecdot", () =>
    {
        Require(
            Promotion.Given(a).Rank > 0 && Promotion.Given(b).Rank > 0,
            $"vecdot: both arrays need at least one axis, got shapes {a.Shape} and {b.Shape}.");
        NDarray left = Vectors(a), right = Vectors(b);
        Require(left.Shape[^1] == right.Shape[^1], $"vecdot: shapes {a.Shape} and {b.Shape} differ along axis {axis}.");
        NDarray terms = Multiply(left, right);
        return Promotion.Apply(terms.DType == DType.Bool ? ReductionOps.Any : ReductionOps.Sum, Along(-1, false), destination, terms.Value);

        NDarray Vectors(NDarray x) => x.Transpose(Axes.EndingWith(Axes.Resolve(axis, x.Rank), x.Rank));
    });

    /// <inheritdoc cref="VecDot(NDarray, NDarray, int, NDarray?)"/>
    public static NDarray<T> VecDot<T>(this NDarray<T> a, NDarray<T> b, int axis = -1, NDarray<T>? destination = null)
        where T : unmanaged => VecDot((NDarray)a, b, axis, destination).As<T>();

    /// <summary>The matrix of a[i]·b[j], for flattened a and b.</summary>
    public static NDarray Outer(this NDarray a, NDarray b, NDarray? destination = null) =>
        Named("outer", () => Multiply(a.Flatten().ExpandDims(1), b.Flatten(), destination));

    /// <inheritdoc cref="Outer(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> Outer<T>(this NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged => Outer((NDarray)a, b, destination).As<T>();

    /// <summary>One matrix product, whose inner axis is all the paired ones.</summary>
    private static NDarray Contract(string name, NDarray a, NDarray b, int[] pairedA, int[] pairedB, NDarray? destination)
    {
        Require(
            Lengths(a, pairedA) == Lengths(b, pairedB),
            $"{name}: axes {Text.Tuple<int>(pairedA)} of shape {a.Shape} do not match axes {Text.Tuple<int>(pairedB)} of shape {b.Shape}.");
        int[] freeA = [.. Axes.Range(a.Rank).Except(pairedA)], freeB = [.. Axes.Range(b.Rank).Except(pairedB)];
        Shape shape = [.. Lengths(a, freeA), .. Lengths(b, freeB)];
        Require(
            destination is null || destination.Shape == shape,
            $"{name}: the result has shape {shape}, but the array to store it in has shape {destination!.Shape}.");
        NDarray product = MatMul(Matrix(a, freeA, pairedA), Matrix(b, pairedB, freeB));
        return Promotion.Apply(ViewOps.Reshape, new(("shape", shape)), destination, product.Value);

        static Shape Lengths(NDarray x, int[] axes) => [.. axes.Select(axis => x.Shape[axis])];

        static NDarray Matrix(NDarray x, int[] rows, int[] columns) =>
            x.Transpose([.. rows, .. columns]).ExpandDims([0, -1]).Flatten(0, rows.Length).Flatten(1);
    }
}
