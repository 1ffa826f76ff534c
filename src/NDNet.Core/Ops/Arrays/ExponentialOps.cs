using NDNet.Kernels;

namespace NDNet.Ops;

internal static class ExponentialOps
{
    public static readonly ElementwiseOp Exp = new UnaryOp<Functions.Exp>("exp", Domain.Float, b => b.Grad * b.Y);

    public static readonly ElementwiseOp Log = new UnaryOp<Functions.Log>("log", Domain.Float, b => b.Grad / b.X);

    public static readonly ElementwiseOp ExpM1 = new UnaryOp<Functions.ExpM1>(
        "expm1", Domain.Float, b => b.Grad * b.X.Apply(Exp));

    public static readonly ElementwiseOp Log1P = new UnaryOp<Functions.Log1P>("log1p", Domain.Float, b => b.Grad / (b.X + 1));

    public static readonly ElementwiseOp Log2 = new UnaryOp<Functions.Log2>(
        "log2", Domain.Float, b => b.Grad / b.X / Math.Log(2));

    public static readonly ElementwiseOp Log10 = new UnaryOp<Functions.Log10>(
        "log10", Domain.Float, b => b.Grad / b.X / Math.Log(10));

    public static readonly ElementwiseOp LogAddExp = new BinaryOp<Functions.LogAddExp>(
        "logaddexp", Domain.Float, [b => b.Grad * ShareOfSum(b.X, b.Input(1)), b => b.Grad * ShareOfSum(b.Input(1), b.X)]);

    /// <summary>eᵃ / (eᵃ + eᵇ); a half for equal infinities too.</summary>
    private static Term ShareOfSum(Term a, Term b)
    {
        Term gap = a - b, isInfiniteTie = a.Apply(ComparisonOps.Equal, b) * gap.Apply(FloatOps.IsNaN);
        return isInfiniteTie.Apply(ConversionOps.Where, gap.Constant(0), gap).Apply(ActivationOps.Sigmoid);
    }
}
