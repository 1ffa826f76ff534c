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

    /// <summary>For each axis, the position of every element as many times as its value says.</summary>
    private static NDarray<long>[] Places(NDarray counts) => Recorder.Current is { } recorder
        ? throw recorder.Refuse(
            "the shape of an array depends on data, as it does with a mask, nonzero or an array of repeats (nd.where keeps the shape)")
        : NDarray.Apply(CountingOps.Positions, new(("total", counts.Sum().Value.Item())), counts.Value).As<long>().Unstack();

    internal static Value Positions(NDarray indices) => Promotion.Given(indices).DType.IsInteger()
        ? Promotion.To(DType.Int64, indices)
        : throw Errors.Index($"Indices must be integers, got {indices.DType.Name()}.");
}
