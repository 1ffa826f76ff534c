using NDNet.Ops;
using NDNet.Storage;

namespace NDNet;

public static partial class ND
{
    /// <summary>The same elements, in row-major order, under another shape: a view, unless the strides need a copy.</summary>
    /// <param name="x">The array.</param>
    /// <param name="shape">One length may be −1, to be worked out from the rest.</param>
    public static TArray Reshape<TArray>(this TArray x, params int[] shape)
        where TArray : NDarray => Keep(ViewOps.Reshape, new(("shape", shape)), x);

    /// <inheritdoc cref="Reshape{TArray}(TArray, int[])"/>
    [System.Runtime.CompilerServices.OverloadResolutionPriority(-1)]
    public static TArray Reshape<TArray>(this TArray x, Shape shape)
        where TArray : NDarray => Keep(ViewOps.Reshape, new(("shape", shape)), x);

    /// <summary>Merges the axes from <paramref name="start"/> to <paramref name="end"/>, both included, as a reshape does.</summary>
    public static TArray Flatten<TArray>(this TArray x, int start = 0, int end = -1)
        where TArray : NDarray => Promotion.Given(x).Rank == 0
            ? x.Reshape(1)
            : Keep(ViewOps.Flatten, new(("start", start), ("end", end)), x);

    /// <summary>A view with the axes in another order; reversed, if none is given.</summary>
    public static TArray Transpose<TArray>(this TArray x, params int[]? axes)
        where TArray : NDarray =>
        Keep(ViewOps.PermuteDims, new(("axes", axes is null or [] ? [.. Axes.Range(Promotion.Given(x).Rank).Reverse()] : axes)), x);

    /// <summary>A view without the given axes of length 1; by default, without any.</summary>
    public static TArray Squeeze<TArray>(this TArray x, AxisList axis = default)
        where TArray : NDarray => Keep(ViewOps.Squeeze, new(("axes", axis.Items)), x);

    /// <summary>A view with new axes of length 1, at the given places of the result; by default, one in front.</summary>
    public static TArray ExpandDims<TArray>(this TArray x, AxisList axis = default)
        where TArray : NDarray => Keep(ViewOps.ExpandDims, new(("axes", axis.Items ?? [0])), x);

    /// <summary>A read-only view that repeats the array to a larger shape.</summary>
    public static TArray BroadcastTo<TArray>(this TArray x, Shape shape)
        where TArray : NDarray => Keep(ViewOps.BroadcastTo, new(("shape", shape)), x);

    /// <summary>Joins arrays along an axis that they have.</summary>
    public static TArray Concat<TArray>(IReadOnlyList<TArray> arrays, int axis = 0)
        where TArray : NDarray
    {
        Require(arrays is { Count: > 0 }, $"concat: at least one array is needed.");
        NDarray[] parts = [.. arrays];
        return (TArray)NDarray.Apply(SlicingOps.Concat, new(("axis", axis)), Promotion.To(Promotion.Common(parts), parts));
    }

    /// <summary>Joins arrays of one shape along a new axis.</summary>
    public static TArray Stack<TArray>(IReadOnlyList<TArray> arrays, int axis = 0)
        where TArray : NDarray
    {
        Require(arrays is { Count: > 0 }, $"stack: at least one array is needed.");
        DType dtype = Promotion.Common([.. arrays]);
        foreach (TArray array in arrays)
        {
            Require(array.Shape == arrays[0].Shape, $"stack: the arrays must have one shape, got {arrays[0].Shape} and {array.Shape}.");
        }

        return Named("stack", () => (TArray)Concat([.. arrays.Select(array => array.AsType(dtype).ExpandDims(axis))], axis));
    }

    /// <summary>A view for each position along an axis, without that axis.</summary>
    public static TArray[] Unstack<TArray>(this TArray x, int axis = 0)
        where TArray : NDarray => [.. EachView(Promotion.Given(x).Shape[Axes.Resolve(axis, x.Rank)])
            .Select(index => Keep(SlicingOps.Select, new(("axis", axis), ("index", index)), x))];

    /// <summary>Views of equal length that together cover an axis.</summary>
    public static TArray[] Split<TArray>(this TArray x, int sections, int axis = 0)
        where TArray : NDarray
    {
        int length = Promotion.Given(x).Shape[Axes.Resolve(axis, x.Rank)];
        Require(sections > 0 && length % sections == 0, $"split: an axis of length {length} has no {sections} equal sections.");
        return x.Split([.. EachView(sections).Skip(1).Select(section => length / sections * section)], axis);
    }

    /// <summary>The views before, between and after some positions along an axis.</summary>
    public static TArray[] Split<TArray>(this TArray x, int[] positions, int axis = 0)
        where TArray : NDarray
    {
        ArgumentNullException.ThrowIfNull(positions);
        long?[] cuts = [null, .. positions.Select(position => (long?)position), null];
        return Named(
            "split", () => cuts.Zip(cuts[1..], (start, stop) => Keep(SlicingOps.Slice, SliceOp.Of(axis, start, stop), x)).ToArray());
    }

    /// <summary>Read-only views of the arrays, all of the shape that they broadcast to.</summary>
    public static TArray[] BroadcastArrays<TArray>(params IReadOnlyList<TArray> arrays)
        where TArray : NDarray
    {
        ArgumentNullException.ThrowIfNull(arrays);
        Shape shape = arrays.Select(array => Promotion.Given(array).Shape).Aggregate(default(Shape), Axes.Broadcast);
        return [.. arrays.Select(array => array.BroadcastTo(shape))];
    }

    /// <summary>A view with the elements in reverse order along the given axes; by default, along all.</summary>
    public static TArray Flip<TArray>(this TArray x, AxisList axis = default)
        where TArray : NDarray => Resolved(axis.Items ?? Axes.Range(Promotion.Given(x).Rank), x)
            .Aggregate(x.At(), (view, along) => Keep(SlicingOps.Slice, SliceOp.Of(along, null, null, -1), view));

    /// <summary>A view with two axes exchanged.</summary>
    public static TArray SwapAxes<TArray>(this TArray x, int axis1, int axis2)
        where TArray : NDarray
    {
        int[] order = Axes.Range(Promotion.Given(x).Rank);
        axis1 = Axes.Resolve(axis1, order.Length);
        axis2 = Axes.Resolve(axis2, order.Length);
        order[axis1] = axis2;
        order[axis2] = axis1;
        return x.Transpose(order);
    }

    /// <summary>A view with some axes moved to new places. The others keep their order.</summary>
    public static TArray MoveAxis<TArray>(this TArray x, AxisList source, AxisList target)
        where TArray : NDarray
    {
        int[] from = Resolved([.. source], x), to = Resolved([.. target], x);
        Require(from.Length == to.Length, $"moveaxis: {from.Length} axes were given {to.Length} places.");
        List<int> order = [.. Axes.Range(x.Rank).Except(from)];
        foreach (var (place, axis) in to.Zip(from).Order())
        {
            order.Insert(place, axis);
        }

        return x.Transpose([.. order]);
    }

    /// <summary>A copy with the elements shifted along some axes. Those that leave at one end come in at the other.</summary>
    /// <param name="x">The array.</param>
    /// <param name="shift">How far, towards the end: one number for each axis, or one for all.</param>
    /// <param name="axis">By default, the elements shift in row-major order.</param>
    public static TArray Roll<TArray>(this TArray x, long[] shift, AxisList axis = default)
        where TArray : NDarray => Named("roll", () =>
    {
        ArgumentNullException.ThrowIfNull(shift);
        if (axis.Items is not { } axes)
        {
            return x.Flatten().Roll(shift, 0).Reshape(x.Shape);
        }

        Require(
            shift.Length == axes.Length || shift.Length == 1 || axes.Length == 1,
            $"roll: {shift.Length} shifts do not match {axes.Length} axes.");
        int count = axes.Length == 1 ? shift.Length : axes.Length;
        return count == 0 ? x.Copy() : Enumerable.Range(0, count).Aggregate(
            x, (rolled, i) => Keep(UpdateOps.Roll, new(("axis", axes[i % axes.Length]), ("shift", shift[i % shift.Length])), rolled));
    });

    /// <inheritdoc cref="Roll{TArray}(TArray, long[], AxisList)"/>
    public static TArray Roll<TArray>(this TArray x, long shift, AxisList axis = default)
        where TArray : NDarray => x.Roll([shift], axis);

    /// <summary>Counts off views, if they fit in memory: an empty or broadcast axis can be billions long at no cost.</summary>
    private static IEnumerable<int> EachView(int count)
    {
        const long BytesEach = 512;
        Pool.CheckFits(count * BytesEach);
        return Enumerable.Range(0, count);
    }

    private static int[] Resolved(int[] axes, NDarray x) => Axes.Resolve([.. axes.Select(axis => (long)axis)], Promotion.Given(x).Rank);
}
