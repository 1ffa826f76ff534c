using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class SlicingOps
{
    public static readonly Op Slice = new SliceOp();
    public static readonly Op SliceBackward = new SliceBackwardOp();
    public static readonly Op Select = new SelectOp();
    public static readonly Op Concat = new ConcatOp();
}

/// <summary>
/// Attributes: axis, and the optional start, stop and step, with Python's meaning. They are kept as the user wrote them, so
/// that a slice such as [1:] does not depend on the axis's length.
/// </summary>
internal sealed class SliceOp() : ViewOp("slice")
{
    public static Attributes Of(int axis, long? start, long? stop, long? step = null) =>
        new(("axis", axis), ("start", start), ("stop", stop), ("step", step));

    public static Operand View(Operand x, Attributes a)
    {
        var (axis, start, count, step) = Resolve(x.Shape, a);
        return x.Slice(axis, start, count, step);
    }

    public static Shape Sliced(Shape shape, Attributes a)
    {
        var (axis, _, count, _) = Resolve(shape, a);
        return shape.With(axis, count);
    }

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) => [View(x[0], a)];

    public override (Op, Attributes) Inverse(Shape input, Attributes a) => (UpdateOps.UpdateSlice, a);

    /// <summary>A flip undoes itself, so its gradient is a view too.</summary>
    public override void Gradient(Backward b) => b.Give(0, () => IsFlip(b.Attributes)
        ? b.Grad.Apply(SlicingOps.Slice, b.Attributes)
        : b.Grad.Apply(SlicingOps.SliceBackward, b.Attributes.With("shape", b.Inputs[0].Shape)));

    protected override Spec[] Infer(Spec[] x, Attributes a) => [x[0] with { Shape = Sliced(x[0].Shape, a) }];

    private static bool IsFlip(Attributes a) => !a.Has("start") && !a.Has("stop") && a.Has("step") && a.Whole("step") == -1;

    public static (int Axis, long Start, long Count, long Step) Resolve(Shape shape, Attributes a)
    {
        int axis = Axes.Resolve(a.Whole("axis"), shape.Count);
        long length = shape[axis], step = a.Has("step") ? Math.Clamp(a.Whole("step"), -int.MaxValue, int.MaxValue) : 1;
        Require(step != 0, $"the step cannot be zero.");
        long low = step > 0 ? 0 : -1, high = length + low;
        long start = Bound("start", step > 0 ? low : high), stop = Bound("stop", step > 0 ? high : low);
        return (axis, start, Kernel.CeilDiv(Math.Max(step > 0 ? stop - start : start - stop, 0), Math.Abs(step)), step);

        long Bound(string name, long missing) =>
            a.Has(name) ? Math.Clamp(a.Whole(name) < 0 ? a.Whole(name) + length : a.Whole(name), low, high) : missing;
    }
}

/// <summary>Zeros of the given shape, with the input in the place of the slice.</summary>
internal sealed class SliceBackwardOp() : Op("slice_backward", 1, stored: false)
{
    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand result = e.Fill(e.Temp(y[0]), 0);
        e.Copy(SliceOp.View(result, a), x[0]);
        return [result];
    }

    public override void Gradient(Backward b) => b.Give(0, () => b.Grad.Apply(SlicingOps.Slice, b.Attributes.With("shape", null)));

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(SliceOp.Sliced(a.Shape("shape"), a) == x[0].Shape, $"shape {x[0].Shape} is not that of the slice.");
        return [x[0] with { Shape = a.Shape("shape") }];
    }
}

/// <summary>One position along an axis, which goes away. Attributes: axis, index.</summary>
internal sealed class SelectOp() : ViewOp("select")
{
    public override string Title => "index";

    public override (Op, Attributes) Inverse(Shape input, Attributes a) => (UpdateOps.UpdateSelect, a);

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var (axis, index) = Resolve(x[0].Shape, a);
        return [x[0].Slice(axis, index, 1).View(y[0].Shape)];
    }

    public override void Gradient(Backward b)
    {
        Shape shape = b.Inputs[0].Shape;
        var (axis, index) = Resolve(shape, b.Attributes);
        b.Give(0, () => b.Grad.Reshape(shape.With(axis, 1))
            .Apply(SlicingOps.SliceBackward, SliceOp.Of(axis, index, index + 1).With("shape", shape)));
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        int axis = Resolve(x[0].Shape, a).Axis;
        return [x[0] with { Shape = [.. x[0].Shape[..axis], .. x[0].Shape[(axis + 1)..]] }];
    }

    private static (int Axis, long Index) Resolve(Shape shape, Attributes a)
    {
        int axis = Axes.Resolve(a.Whole("axis"), shape.Count);
        long index = a.Whole("index");
        return index >= -shape[axis] && index < shape[axis]
            ? (axis, index < 0 ? index + shape[axis] : index)
            : throw Errors.Index($"{index} is out of bounds for axis {axis} with size {shape[axis]}.");
    }
}

/// <summary>Attribute: axis.</summary>
internal sealed class ConcatOp() : Op("concat", new Arity(1, int.MaxValue))
{
    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        int axis = Axes.Resolve(a.Whole("axis"), y[0].Rank), start = 0;
        Operand result = e.Temp(y[0], e.WantedOrder);
        foreach (Operand part in x)
        {
            e.Copy(result.Slice(axis, start, part.Shape[axis]), part);
            start += part.Shape[axis];
        }

        return [result];
    }

    public override void Gradient(Backward b)
    {
        int axis = Axes.Resolve(b.Attributes.Whole("axis"), b.Grad.Rank);
        for (int input = 0, start = 0; input < b.Inputs.Count; start += b.Inputs[input++].Shape[axis])
        {
            b.Give(input, () => b.Grad.Apply(SlicingOps.Slice, SliceOp.Of(axis, start, start + b.Inputs[input].Shape[axis])));
        }
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        int axis = Axes.Resolve(a.Whole("axis"), x[0].Rank);
        Shape rest = x[0].Shape.With(axis, 0);
        foreach (Spec part in x)
        {
            Require(
                part.Rank == rest.Count && part.Shape.With(axis, 0) == rest,
                $"shapes {x[0].Shape} and {part.Shape} must match on every axis but {axis}.");
        }

        return [new(Common(x, Domain.All), rest.With(axis, x.Sum(part => (long)part.Shape[axis])))];
    }
}
