using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class TrigonometricOps
{
    public static readonly ElementwiseOp Sin = new CircularOp<Functions.Sin>("sin", SinGradient);

    public static readonly ElementwiseOp Cos = new CircularOp<Functions.Cos>("cos", b => -b.Grad * b.X.Apply(Sin));

    public static readonly ElementwiseOp Tan = new CircularOp<Functions.Tan>("tan", b => b.Grad * (b.Y * b.Y + 1));

    public static readonly ElementwiseOp Asin = new UnaryOp<Functions.Asin>(
        "asin", Domain.Float, b => b.Grad / OneLessSquare(b.X).Apply(ArithmeticOps.Sqrt));

    public static readonly ElementwiseOp Acos = new UnaryOp<Functions.Acos>(
        "acos", Domain.Float, b => -b.Grad / OneLessSquare(b.X).Apply(ArithmeticOps.Sqrt));

    public static readonly ElementwiseOp Atan = new UnaryOp<Functions.Atan>(
        "atan", Domain.Float, b => b.Grad / (b.X * b.X + 1));

    public static readonly ElementwiseOp Sinh = new UnaryOp<Functions.Sinh>("sinh", Domain.Float, SinhGradient);

    public static readonly ElementwiseOp Cosh = new UnaryOp<Functions.Cosh>("cosh", Domain.Float, b => b.Grad * b.X.Apply(Sinh));

    public static readonly ElementwiseOp Tanh = new UnaryOp<Functions.Tanh>("tanh", Domain.Float, b => b.Grad * (1 - b.Y * b.Y));

    public static readonly ElementwiseOp Asinh = new UnaryOp<Functions.Asinh>("asinh", Domain.Float, AsinhGradient);

    public static readonly ElementwiseOp Acosh = new UnaryOp<Functions.Acosh>(
        "acosh", Domain.Float, b => b.Grad / ((b.X - 1).Apply(ArithmeticOps.Sqrt) * (b.X + 1).Apply(ArithmeticOps.Sqrt)));

    public static readonly ElementwiseOp Atanh = new UnaryOp<Functions.Atanh>(
        "atanh", Domain.Float, b => b.Grad / OneLessSquare(b.X));

    public static readonly ElementwiseOp Atan2 = new BinaryOp<Functions.Atan2>(
        "atan2", Domain.Float, [b => b.Grad * OverSquaredRadius(b, 1), b => -b.Grad * OverSquaredRadius(b, 0)]);

    public static readonly ElementwiseOp Hypot = new BinaryOp<Functions.Hypot>(
        "hypot", Domain.Float, [b => b.Grad * OverRadius(b.X, b.Y), b => b.Grad * OverRadius(b.Input(1), b.Y)]);

    private static Term SinGradient(Backward b) => b.Grad * b.X.Apply(Cos);

    private static Term SinhGradient(Backward b) => b.Grad * b.X.Apply(Cosh);

    private static Term AsinhGradient(Backward b) => b.Grad / b.X.Apply(Hypot, b.X.Constant(1));

    /// <summary>1 − x², without cancellation near ±1.</summary>
    private static Term OneLessSquare(Term x) => (1 - x) * (x + 1);

    /// <summary>Zero at the origin, as the slope of |x| is.</summary>
    private static Term OverRadius(Term x, Term radius) => (x / radius).Where(radius.Apply(ComparisonOps.NotEqual, radius.Constant(0)));

    private static Term OverSquaredRadius(Backward b, int input)
    {
        Term radius = b.X.Apply(Hypot, b.Input(1));
        return OverRadius(b.Input(input) / radius, radius);
    }
}

internal sealed class CircularOp<TFunction>(string name, Func<Backward, Term> gradient)
    : ElementwiseOp(name, 1, Domain.Float, [gradient])
    where TFunction : ICircular
{
    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) => y[0].DType == DType.Float32
        ? [e.Map(RowLoops.Unary<float, Functions.Widened<TFunction>>(), y[0], x)]
        : [e.Map(RowLoops.ScalarUnary<double, TFunction>(), y[0], x)];
}
