using NDNet.Storage;

namespace NDNet.Ops;

internal static class NormOps
{
    public static readonly Op L2Norm = new L2NormOp();
}

/// <summary>
/// The root of a sum of squares. Attributes: those of a reduction. Where the plain sum overflows or loses digits, the elements are
/// first scaled by a power of two, which changes no other result.
/// </summary>
internal sealed class L2NormOp() : Op("l2_norm", 1)
{
    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var (shift, least) = y[0].DType == DType.Float32 ? (90, -80) : (600, -900);
        Operand plain = SumOfSquares(x[0]);
        Operand isSmall = e.Apply(ComparisonOps.Less, plain, PowerOfTwo(least));
        Operand scale = e.Apply(ConversionOps.Where, isSmall, PowerOfTwo(shift), PowerOfTwo(0));
        scale = e.Apply(ConversionOps.Where, e.Apply(FloatOps.IsInf, plain), PowerOfTwo(-shift), scale);
        Operand root = e.Apply(ArithmeticOps.Sqrt, SumOfSquares(e.Apply(ArithmeticOps.Multiply, x[0], scale)));
        return [e.Apply(ArithmeticOps.Divide, root, scale).View(y[0].Shape)];

        Operand SumOfSquares(Operand values) =>
            e.Apply(ReductionOps.Sum, a.With("keepdims", true), e.Apply(ArithmeticOps.Square, values));

        Operand PowerOfTwo(int exponent) => e.Constant(y[0].DType, Math.ScaleB(1, exponent));
    }

    /// <summary>At zero the norm has no slope, and gets a gradient of zero, as in PyTorch.</summary>
    public override void Gradient(Backward b) => b.Give(0, () =>
    {
        Term isZero = b.Y.Apply(ComparisonOps.Equal, b.Y.Constant(0));
        Term divisor = isZero.Apply(ConversionOps.Where, b.Y.Constant(double.PositiveInfinity), b.Y);
        return b.X / ReductionAxes.Spread(b, divisor) * ReductionAxes.Spread(b, b.Grad);
    });

    protected override Spec[] Infer(Spec[] x, Attributes a) => [new(Common(x, Domain.Float), new ReductionAxes(x[0].Shape, a).Result)];
}
