using NDNet.Storage;

namespace NDNet.Ops;

internal static class UpdateOps
{
    public static readonly Op UpdateSlice = new UpdateOp("update_slice", SlicingOps.Slice);
    public static readonly Op UpdateSelect = new UpdateOp("update_select", SlicingOps.Select);
    public static readonly Op Roll = new RollOp();
}

/// <summary>A copy of an array with one view's elements replaced. Inputs: the array, the new part. Attributes: the view's.</summary>
internal sealed class UpdateOp(string name, Op view) : Op(name, 2)
{
    public Op View => view;

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand result = e.Clone(x[0]);
        e.Copy(e.Apply(View, a, result), x[1]);
        return [result];
    }

    public override void Gradient(Backward b)
    {
        b.Give(0, () => b.Grad.Apply(this, b.Attributes, b.Grad.Constant(0)));
        b.Give(1, () => b.Grad.Apply(View, b.Attributes));
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Shape part = View.Check([x[0]], a)[0].Shape;
        Require(Axes.Broadcasts(x[1].Shape, part), $"shape {x[1].Shape} cannot be broadcast to {part}.");
        return [new(Common(x, Domain.All), x[0].Shape)];
    }
}

/// <summary>Attributes: axis, shift.</summary>
internal sealed class RollOp() : Op("roll", 1)
{
    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var (axis, shift) = Resolve(y[0].Shape, a);
        long rest = y[0].Shape[axis] - shift;
        Operand result = e.Temp(y[0]);
        e.Copy(result.Slice(axis, shift, rest), x[0].Slice(axis, 0, rest));
        e.Copy(result.Slice(axis, 0, shift), x[0].Slice(axis, rest, shift));
        return [result];
    }

    public override void Gradient(Backward b) =>
        b.Give(0, () => b.Grad.Apply(UpdateOps.Roll, b.Attributes.With("shift", -Resolve(b.Grad.Shape, b.Attributes).Shift)));

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        _ = Resolve(x[0].Shape, a);
        return x;
    }

    private static (int Axis, long Shift) Resolve(Shape shape, Attributes a)
    {
        int axis = Axes.Resolve(a.Whole("axis"), shape.Count);
        long length = Math.Max(shape[axis], 1);
        return (axis, (a.Whole("shift") % length + length) % length);
    }
}
