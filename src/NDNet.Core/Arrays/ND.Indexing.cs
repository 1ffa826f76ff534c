using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet;

public static partial class ND
{
    /// <summary>
    /// What NumPy's <c>x[subscripts]</c> gives: a view, or a copy if there is a mask or an index array. A mask cannot be traced.
    /// </summary>
    public static TArray At<TArray>(this TArray x, params Subscript[] subscripts)
        where TArray : NDarray => (TArray)new Selection(x, subscripts).Read();

    /// <summary>
    /// NumPy's <c>x[subscripts] = value</c>, which converts and broadcasts the value. It writes all or nothing, the value may
    /// overlap the array, and gradients flow through it. Of several values for one place, the last stays.
    /// </summary>
    public static void SetAt(this NDarray x, Subscript[] subscripts, NDarray value) => new Selection(x, subscripts).Write(value);

    /// <summary>For each axis, the positions of the elements that are not zero, in row-major order. It cannot be traced.</summary>
    public static NDarray<long>[] Nonzero(this NDarray x)
    {
        Require(Promotion.Given(x).Rank > 0, $"nonzero: the array must have at least one axis.");
        return Places(NotEqual(x, false));
    }

    /// <summary>
    /// The elements at the given positions along one axis, which the axes of the indices replace; by default, in row-major order.
    /// </summary>
    public static TArray Take<TArray>(this TArray x, NDarray indices, int? axis = null)
        where TArray : NDarray => Named("take", () =>
    {
        x = axis is null ? x.Flatten() : x;
        int rank = Promotion.Given(x).Rank, count = Promotion.Given(indices).Rank, along = Axes.Resolve(axis ?? 0, rank);
        if (count == 0)
        {
            return x.Take(indices.ExpandDims(0), along).Squeeze(along);
        }

        int[] inner = [.. Enumerable.Range(along + 1, count - 1)], outer = [.. Axes.Range(rank + count - 1).Except([along, .. inner])];
        return (count == 1 ? x : x.ExpandDims(inner)).TakeAlongAxis(indices.ExpandDims(outer), along);
    });

    /// <summary>For each position, the element that its index names along one axis. The other axes broadcast.</summary>
    public static TArray TakeAlongAxis<TArray>(this TArray x, NDarray indices, int axis = -1)
        where TArray : NDarray => (TArray)NDarray.Apply(
            TakeOps.TakeAlongAxis, new(("axis", axis)), Promotion.Given(x).Value, Positions(Promotion.Given(indices).Beside(x)));

    /// <summary>A copy with values added at positions along one axis. Values for the same place add up, in a fixed order.</summary>
    /// <param name="x">The array.</param>
    /// <param name="axis">The axis that the indices run along.</param>
    /// <param name="indices">
    /// The position of each value, with x's lengths on the other axes. Or a vector, with the position of each whole slice of values.
    /// </param>
    /// <param name="values">What is added; or one number for every index.</param>
    public static NDarray ScatterAdd(this NDarray x, int axis, NDarray indices, NDarray values) => Named("scatter_add", () =>
    {
        DType dtype = Promotion.Common(x, values);
        int along = Axes.Resolve(axis, x.Rank);
        NDarray places = NDarray.Of(Positions(Promotion.Given(indices).Beside(x)));
        Require(
            indices.Rank == 1 || (indices.Rank == x.Rank && indices.Shape.With(along, 0) == x.Shape.With(along, 0)),
            $"indices of shape {indices.Shape} must be a vector, or match the array's shape {x.Shape} on every axis but {along}.");
        places = indices.Rank == 1 ? places.ExpandDims((int[])[.. Axes.Range(x.Rank).Except([along])]) : places;
        Shape shape = x.Shape.With(along, places.Shape[along]);
        Require(values.Rank == 0 || values.Shape == shape, $"expected a number or values of shape {shape}, got {values.Shape}.");
        NDarray terms = values.AsType(dtype).Beside(x).BroadcastTo(shape);
        return x + NDarray.Apply(TakeOps.ScatterAdd, new(("axis", along), ("shape", x.Shape)), terms.Value, places.Value);
    });

    /// <inheritdoc cref="ScatterAdd(NDarray, int, NDarray, NDarray)"/>
    public static NDarray<T> ScatterAdd<T>(this NDarray<T> x, int axis, NDarray indices, NDarray<T> values)
        where T : unmanaged => ScatterAdd((NDarray)x, axis, indices, values).As<T>();

    /// <summary>For each axis, the position of every element as many times as its value says.</summary>
    private static NDarray<long>[] Places(NDarray counts) => Recorder.Current is { } recorder
        ? throw recorder.Refuse(
            "the shape of an array depends on data, as it does with a mask, nonzero or an array of repeats (nd.where keeps the shape)")
        : NDarray.Of(Graphs.NonzeroOp.Positions(counts.Value)).As<long>().Unstack();

    internal static Value Positions(NDarray indices) => Promotion.Given(indices).DType.IsInteger()
        ? Promotion.To(DType.Int64, indices)
        : throw Errors.Index($"Indices must be integers, got {indices.DType.Name()}.");
}
