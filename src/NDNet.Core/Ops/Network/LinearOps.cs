using NDNet.Storage;

namespace NDNet.Ops;

internal static class LinearOps
{
    public static readonly Op Linear = new LinearOp(relu: false);
}

/// <summary>x·Wᵀ + b, for x of shape (…, in), W of shape (out, in) and an optional b of shape (out,).</summary>
internal sealed class LinearOp(bool relu) : Op("linear", new Arity(2, 3), stored: !relu), ITakesRelu
{
    public Op? WithRelu { get; } = relu ? null : new LinearOp(relu: true);

    public override void Gradient(Backward b)
    {
        Term g = MatMulOp.AsMatrix(relu ? b.Grad.Apply(ActivationOps.ReluBackward, b.Y) : b.Grad);
        b.Give(0, () => g.MatMul(b.Input(1)).Reshape(b.Inputs[0].Shape));
        b.Give(1, () => g.Transposed().MatMul(MatMulOp.AsMatrix(b.X)));
        b.Give(2, () => g);
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var (input, weight) = (x[0].Shape, x[1].Shape);
        Require(weight.Count == 2, $"expected a weight of shape (out, in), got {weight}.");
        Require(input.Count > 0 && input[^1] == weight[1], $"expected input of shape (..., {weight[1]}), got {input}.");
        RequireBias(x, weight[0]);
        return [new(Common(x, Domain.Float), input.With(input.Count - 1, weight[0]))];
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand rows = e.Reshape(x[0], [Shape.Length(x[0].Shape[..^1].Size), x[0].Shape[^1]]);
        return [Products.Affine<T>(e, rows, x[1].Permute(1, 0), x.Length > 2 ? x[2] : null, relu: relu).View(y[0].Shape)];
    }
}
