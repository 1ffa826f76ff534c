using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>
/// A linear op or a convolution, with the batch normalization after it, in evaluation mode, worked into its weight and bias.
/// Inputs: those of the product, then the normalization's weight, bias, mean and variance. Attributes: those of both.
/// </summary>
internal sealed class FoldedNormOp(Op product) : Op(product.Name, new Arity(6, 7), stored: false)
{
    public Op Product => product;

    protected override Spec[] Infer(Spec[] x, Attributes a) => product.Check(x[..^4], a);

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand[] folded = e.Once<Operand[]>("folded norm", a, x.AsSpan(1), () =>
        {
            int channels = x[1].Shape[0];
            Operand table = BatchNormOp.Coefficients<T>(e, new(1, channels), [.. x[^4..].Select(vector => e.Arrange(vector))], a);
            Operand[] rows = [.. Enumerable.Range(0, 3).Select(row => table.Slice(0, row, 1).View([channels]))];
            Operand centred = x.Length == 7 ? e.Apply(ArithmeticOps.Subtract, x[2], rows[0]) : e.Apply(ArithmeticOps.Negative, rows[0]);
            return
            [
                e.Apply(ArithmeticOps.Multiply, x[1], rows[1].View([channels, .. Enumerable.Repeat(1, x[1].Rank - 1)])),
                e.Apply(ArithmeticOps.Add, e.Apply(ArithmeticOps.Multiply, centred, rows[1]), rows[2]),
            ];
        });
        return product.Lower(e, [x[0], .. folded], y, a);
    }
}
