using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>Elementwise work that refuses labels and indices out of range, and passes 0 on in their place.</summary>
internal static class Bounds
{
    private static readonly Formula Label = new("checked_label($0, $1, $check)", "bounds.cl");
    private static readonly Formula Offset = new("$0 + checked_index($1, $2, $check) * $3", Label.File);
    private static readonly Formula Placed = new("checked_index($0, $1, $check) == $2 ? $3 : (T)0", Label.File);

    /// <summary>The labels, which must run from 0 to below the count.</summary>
    public static Operand CheckLabels(GpuEmitter e, Operand labels, long count, Func<long, Exception> error) =>
        e.MapInto(e.Temp(labels.Spec), Label with { Refusal = new(error) }, labels, e.Constant(DType.Int64, count));

    /// <summary>The offsets that indices lead to, as a row-major array of the shape to which they broadcast.</summary>
    /// <param name="e">Where the steps go.</param>
    /// <param name="indices">One array for each axis.</param>
    /// <param name="shape">That of the indexed array.</param>
    /// <param name="axes">The indexed axes.</param>
    /// <param name="strides">For each axis of the shape.</param>
    public static Operand Offsets(GpuEmitter e, Operand[] indices, Shape shape, int[] axes, long[] strides)
    {
        var joint = new Spec(DType.Int64, indices.Select(index => index.Shape).Aggregate(Axes.Broadcast));
        Operand offsets = e.Constant(DType.Int64, 0);
        foreach (var (axis, index) in axes.Zip(indices))
        {
            offsets = e.MapInto(
                e.Temp(joint), Offset with { Refusal = new(new IndexedAxis(axis, shape[axis], 0).OutOfBounds) },
                offsets, index, e.Constant(DType.Int64, shape[axis]), e.Constant(DType.Int64, strides[axis]));
        }

        return offsets;
    }

    /// <summary>Zeros, but for one value at an index in each line along an axis. That is elementwise, as a loss's gradient needs.</summary>
    public static Operand PlaceOnce(GpuEmitter e, Spec result, Operand values, Operand indices, int axis)
    {
        int length = result.Shape[axis];
        Operand positions = e.Positions([length, .. Enumerable.Repeat(1, result.Rank - 1 - axis)]);
        Formula formula = Placed with { Refusal = new(new IndexedAxis(axis, length, 0).OutOfBounds) };
        return e.Map(formula, result, indices, e.Constant(DType.Int64, length), positions, values);
    }

    /// <summary>As <see cref="Offsets"/>, in a row-major array that has only the indexed axes, in the order given.</summary>
    public static Operand Places(GpuEmitter e, Operand[] indices, Shape shape, int[] axes) =>
        Offsets(e, indices, shape, axes, Layout.Dense(shape, [.. Axes.Range(shape.Count).Except(axes), .. axes]).Strides);
}
