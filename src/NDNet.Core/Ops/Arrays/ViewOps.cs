using NDNet.Storage;

namespace NDNet.Ops;

internal static class ViewOps
{
    public static readonly Op Reshape = new ReshapeOp("reshape", ReshapeOp.ToShape);
    public static readonly Op Flatten = new ReshapeOp("flatten", ReshapeOp.Flattened);
    public static readonly Op Squeeze = new ReshapeOp("squeeze", ReshapeOp.Squeezed, mayCopy: false);
    public static readonly Op ExpandDims = new ReshapeOp("expand_dims", ReshapeOp.Expanded, mayCopy: false);
    public static readonly Op PermuteDims = new PermuteDimsOp();
    public static readonly Op BroadcastTo = new BroadcastToOp();
    public static readonly Op Alias = new AliasOp("alias", differentiable: true);
    public static readonly Op Detach = new AliasOp("detach", differentiable: false);
}

/// <summary>An op that runs no kernel: its result is its input's memory under another layout.</summary>
internal abstract class ViewOp(string name) : Op(name, 1)
{
    public sealed override bool IsView => true;

    /// <summary>Whether it depends on the input's strides, which a trace does not know, if the result shares its memory.</summary>
    public virtual bool MayCopy => false;

    /// <summary>
    /// The op that makes a new input from new contents of the result: a view of those, or an <see cref="UpdateOp"/>.
    /// </summary>
    public abstract (Op Op, Attributes Attributes) Inverse(Shape input, Attributes a);
}

/// <summary>The same elements in row-major order under another shape. It copies only if the strides leave no choice.</summary>
internal sealed class ReshapeOp(string name, Func<Shape, Attributes, Shape> rule, bool mayCopy = true) : ViewOp(name)
{
    public override bool MayCopy => mayCopy;

    /// <summary>Attribute: shape, in which one length may be −1.</summary>
    public static Shape ToShape(Shape from, Attributes a)
    {
        long[] asked = a.List("shape");
        int free = Array.IndexOf(asked, -1);
        Require(free == Array.LastIndexOf(asked, -1), $"only one length can be -1, got {Text.Tuple<long>(asked)}.");
        Shape shape = Shape.From(Array.ConvertAll(asked, length => length == -1 ? 1 : length));
        Require(
            free < 0 ? shape.Size == from.Size : shape.Size > 0 && from.Size % shape.Size == 0,
            $"cannot reshape an array of shape {from}, with {from.Size} elements, into {Text.Tuple<long>(asked)}.");
        return free < 0 ? shape : shape.With(free, from.Size / shape.Size);
    }

    /// <summary>Attributes: start and end, the first and the last of the axes that become one.</summary>
    public static Shape Flattened(Shape from, Attributes a)
    {
        int start = Axes.Resolve(a.Whole("start"), from.Count), end = Axes.Resolve(a.Whole("end"), from.Count) + 1;
        Require(start < end, $"the first axis, {start}, comes after the last, {end - 1}.");
        return [.. from[..start], Shape.Length(from[start..end].Size), .. from[end..]];
    }

    /// <summary>Attribute: axes; without it, all axes of length 1 go.</summary>
    public static Shape Squeezed(Shape from, Attributes a)
    {
        int[]? axes = a.Has("axes") ? Axes.Resolve(a.List("axes"), from.Count) : null;
        Require(
            axes?.All(axis => from[axis] == 1) ?? true,
            $"only axes of length 1 can be removed, got axes {Text.Tuple<int>(axes)} of shape {from}.");
        return [.. from.Where((length, axis) => !(axes?.Contains(axis) ?? length == 1))];
    }

    /// <summary>Attribute: axes, the places of the new axes in the result.</summary>
    public static Shape Expanded(Shape from, Attributes a)
    {
        long[] asked = a.List("axes");
        Require(from.Count + asked.Length <= Shape.MaxRank, $"an array can have at most {Shape.MaxRank} axes.");
        List<int> lengths = [.. from];
        foreach (int axis in Axes.Resolve(asked, from.Count + asked.Length).Order())
        {
            lengths.Insert(axis, 1);
        }

        return [.. lengths];
    }

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) => [e.Reshape(x[0], y[0].Shape)];

    public override (Op, Attributes) Inverse(Shape input, Attributes a) => (ViewOps.Reshape, new(("shape", input)));

    public override void Gradient(Backward b) => b.Give(0, () => b.Grad.Reshape(b.Inputs[0].Shape));

    protected override Spec[] Infer(Spec[] x, Attributes a) => [x[0] with { Shape = rule(x[0].Shape, a) }];
}

/// <summary>Attribute: axes.</summary>
internal sealed class PermuteDimsOp() : ViewOp("permute_dims")
{
    public override string Title => "transpose";

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [x[0].Permute(Axes.Resolve(a.List("axes"), x[0].Rank))];

    public override (Op Op, Attributes Attributes) Inverse(Shape input, Attributes a) =>
        (this, new(("axes", Axes.Inverse(Axes.Resolve(a.List("axes"), input.Count)))));

    public override void Gradient(Backward b) => b.Give(0, () => b.Grad.Apply(this, Inverse(b.Grad.Shape, b.Attributes).Attributes));

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        long[] axes = a.List("axes");
        Require(axes.Length == x[0].Rank, $"axes {Text.Tuple<long>(axes)} do not match an array of shape {x[0].Shape}.");
        return [x[0] with { Shape = Array.ConvertAll(Axes.Resolve(axes, x[0].Rank), axis => x[0].Shape[axis]) }];
    }
}

/// <summary>Attribute: shape.</summary>
internal sealed class BroadcastToOp() : ViewOp("broadcast_to")
{
    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) => [x[0].BroadcastTo(y[0].Shape)];

    public override (Op, Attributes) Inverse(Shape input, Attributes a) => throw Errors.Value($"The array to write to is read-only.");

    public override void Gradient(Backward b) => b.Give(0, () => b.Grad);

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Shape shape = a.Shape("shape");
        Require(Axes.Broadcasts(x[0].Shape, shape), $"shape {x[0].Shape} cannot be broadcast to {shape}.");
        return [x[0] with { Shape = shape }];
    }
}

/// <summary>The input itself, with or without a path for gradients.</summary>
internal sealed class AliasOp(string name, bool differentiable) : ViewOp(name)
{
    public override bool IsDifferentiable => differentiable;

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) => x;

    public override (Op, Attributes) Inverse(Shape input, Attributes a) => (this, a);

    public override void Gradient(Backward b) => b.Give(0, () => b.Grad);

    protected override Spec[] Infer(Spec[] x, Attributes a) => x;
}
