using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class LayerNormOps
{
    public static readonly Op LayerNorm = new LayerNormOp();
    public static readonly Op LayerNormBackward = new LayerNormBackwardOp();
}

/// <summary>
/// Inputs: x, an optional weight, and with that an optional bias. Attributes: eps; and axis, the first of the trailing axes that
/// are normalized together. A second output holds each row's statistics.
/// </summary>
internal sealed class LayerNormOp() : Op("layer_norm", new Arity(1, 3))
{
    /// <summary>The shape of what is normalized together.</summary>
    public static Shape Unit(Shape x, Attributes a)
    {
        Shape unit = x[Axes.Resolve(a.Whole("axis"), x.Count)..];
        Require(unit.Size > 0, $"the normalized axes must not be empty, got {unit} of input {x}.");
        return unit;
    }

    /// <summary>A contiguous input, or a constant in place of one that was not given.</summary>
    public static Operand Optional(Emitter e, Operand[] x, int index, Shape unit, double absent) =>
        index < x.Length ? e.Arrange(x[index]) : e.Fill(e.Temp(new Spec(x[0].DType, unit)), absent);

    public override void Gradient(Backward b)
    {
        bool hasWeight = b.Inputs.Count > 1;
        if (!b.IsDifferentiated)
        {
            b.GiveAll(b.Grad.ApplyAll(
                LayerNormOps.LayerNormBackward, b.Attributes, hasWeight ? [b.X, b.Output(1), b.Input(1)] : [b.X, b.Output(1)]));
            return;
        }

        int[] axes = Axes.Range(b.X.Rank)[Axes.Resolve(b.Attributes.Whole("axis"), b.X.Rank)..];
        var standard = new Standardization(b.X, axes, b.Attributes.Real("eps"));
        b.Give(0, () => standard.InputGradient(hasWeight ? b.Grad * b.Input(1) : b.Grad));
        b.Give(1, () => b.Grad * standard.Result);
        b.Give(2, () => b.Grad);
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Shape unit = Unit(x[0].Shape, a);
        foreach (Spec parameter in x[1..])
        {
            Require(parameter.Shape == unit, $"expected a weight and a bias of shape {unit}, got {parameter.Shape}.");
        }

        Require(a.Real("eps") >= 0, $"eps must not be negative, got {a.Real("eps")}.");
        return [x[0], new(Common(x, Domain.Float), Shape.From([x[0].Shape.Size / unit.Size, 3]))];
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Shape unit = Unit(x[0].Shape, a);
        Operand input = e.Arrange(x[0]), weight = Optional(e, x, 1, unit, 1), bias = Optional(e, x, 2, unit, 0);
        Operand[] results = [e.Temp(y[0]), e.Temp(y[1])];
        e.Run(new LayerNormKernels<T>.Normalize(y[1].Shape[0], unit.Size, a.Real("eps")), [.. results, input, weight, bias]);
        return results;
    }
}

/// <summary>Inputs: y's gradient, x, the statistics, an optional weight. Outputs: the gradients of x, weight and bias.</summary>
internal sealed class LayerNormBackwardOp() : Op("layer_norm_backward", new Arity(3, 4), stored: false)
{
    public override int Results => 3;

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Shape shape = x[1].Shape, unit = LayerNormOp.Unit(shape, a);
        Require(
            x[0].Shape == shape && x[2].Shape == Shape.From([shape.Size / unit.Size, 3]) && (x.Length == 3 || x[3].Shape == unit),
            $"the inputs' shapes do not match.");
        var parameter = new Spec(Common(x, Domain.Float), unit);
        return [x[1], parameter, parameter];
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Shape unit = y[1].Shape;
        int rows = x[2].Shape[0];
        Spec chunks = y[1] with { Shape = Shape.From([Kernel.CeilDiv(rows, LayerNormKernels<T>.ChunkRows), unit.Size]) };
        Operand[] inputs = [.. x[..3].Select(input => e.Arrange(input)), LayerNormOp.Optional(e, x, 3, unit, 1)];
        Operand result = e.Temp(y[0]), weights = e.Temp(chunks), biases = e.Temp(chunks);
        e.Run(new LayerNormKernels<T>.Gradients(rows, unit.Size), [result, weights, biases, .. inputs]);
        return [result, e.Sum(weights, 0).View(unit), e.Sum(biases, 0).View(unit)];
    }
}
