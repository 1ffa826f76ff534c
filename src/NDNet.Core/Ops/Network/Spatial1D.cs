using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>
/// Takes (N, C, L) signals as images of height 1. The ops on them have the attributes of <see cref="Windows"/>, for one axis.
/// They are ops of their own so that a ReLU fuses with them, and so that their results are not views.
/// </summary>
internal static class Spatial1D
{
    public static Shape Lifted(this Shape shape) => shape is [var n, var c, var length] ? [n, c, 1, length] : shape;

    public static Term Lifted(this Term x) => x.Reshape(x.Shape.Lifted());

    public static Attributes Lifted(this Attributes a)
    {
        foreach (string name in ((string[])["kernel", "stride", "dilation"]).Where(a.Has))
        {
            a = a.With(name, new[] { 1, a.Sizes(name, 1, 1)[0] });
        }

        return a.Flag("same") ? a : a.With("padding", new[] { 0, a.List("padding")[0], 0, a.List("padding")[1] });
    }

    public static int Outputs(Shape signals, int size, Attributes a)
    {
        Require(signals is [_, _, > 0], $"expected input of shape (N, C, L) with L at least 1, got {signals}.");
        return Windows.Along(signals, 0, size, a).Output;
    }

    public static Operand[] Lower(Op op, Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [.. op.Lower(
            e, Array.ConvertAll(x, input => input.View(input.Shape.Lifted())),
            Array.ConvertAll(y, output => output with { Shape = output.Shape.Lifted() }), a.Lifted())
            .Select((output, index) => output.View(y[index].Shape))];
}

/// <summary>As <see cref="Conv2DOp"/>, with a weight of shape (out, in/groups, k).</summary>
internal sealed class Conv1DOp(bool relu) : Op("conv1d", new Arity(2, 3), stored: !relu), ITakesRelu
{
    public Op? WithRelu { get; } = relu ? null : new Conv1DOp(relu: true);

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        Spatial1D.Lower(relu ? ((ITakesRelu)ConvolutionOps.Conv2D).WithRelu! : ConvolutionOps.Conv2D, e, x, y, a);

    public override void Gradient(Backward b)
    {
        Term g = (relu ? b.Grad.Apply(ActivationOps.ReluBackward, b.Y) : b.Grad).Lifted();
        b.Give(2, () => g.Sum([0, 2, 3]));
        b.Give(1, () => Through(ConvolutionOps.Conv2DWeightBackward, b.X, b.Inputs[1].Shape));
        b.Give(0, () => Through(ConvolutionOps.Conv2DInputBackward, b.Input(1), b.Inputs[0].Shape));

        Term Through(Op op, Term other, Shape shape) =>
            g.Apply(op, b.Attributes.Lifted().With("shape", shape.Lifted()), other.Lifted()).Reshape(shape);
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var (signals, weight, groups) = (x[0].Shape, x[1].Shape, a.Whole("groups"));
        Require(weight.Count == 3 && weight.Size > 0, $"expected a weight of shape (out, in/groups, k), got {weight}.");
        Require(groups > 0 && weight[0] % groups == 0, $"{weight[0]} output channels cannot be split into {groups} groups.");
        Require(
            signals.Count == 3 && signals[1] == weight[1] * groups,
            $"expected input of shape (N, {weight[1] * groups}, L), got {signals}.");
        RequireBias(x, weight[0]);
        return [new(Common(x, Domain.Float), [signals[0], weight[0], Spatial1D.Outputs(signals, weight[2], a)])];
    }
}

/// <summary>As <see cref="MaxPool2DOp"/>.</summary>
internal sealed class MaxPool1DOp() : Op("max_pool1d", 1)
{
    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) => Spatial1D.Lower(PoolingOps.MaxPool2D, e, x, y, a);

    public override void Gradient(Backward b) => b.Give(0, () => b.Grad.Lifted()
        .Apply(PoolingOps.MaxPool2DBackward, b.Attributes.Lifted().With("shape", b.Inputs[0].Shape.Lifted()), b.Output(1).Lifted())
        .Reshape(b.Inputs[0].Shape));

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        int size = a.Sizes("kernel", 1, 1)[0], outputs = Spatial1D.Outputs(x[0].Shape, size, a);
        MaxPool2DOp.CheckCells(size);
        var result = new Spec(Common(x, Domain.Float), x[0].Shape.With(2, outputs));
        return [result, result];
    }
}
