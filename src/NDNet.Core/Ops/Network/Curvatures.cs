using NDNet.Kernels;

namespace NDNet.Ops;

/// <summary>An activation's second derivative at x, for its two settings.</summary>
internal delegate Term Curvature(Term x, double a, double b);

/// <summary>The second derivatives of the activations. They are made of plain ops, which have all further derivatives.</summary>
internal static class Curvatures
{
    /// <summary>Every curve here is straight long before this, and a power that overflowed would turn its 0 into NaN.</summary>
    private const double Reach = 1e4;

    public static Term Elu(Term x, double a, double b)
    {
        Term isCurved = x.Apply(ComparisonOps.LessEqual, x.Constant(0));
        return (x.Where(isCurved).Apply(ExponentialOps.Exp) * (a * b)).Where(isCurved);
    }

    public static Term Gelu(Term x)
    {
        Term square = Bounded(x).Apply(ArithmeticOps.Square);
        return (square * -0.5).Apply(ExponentialOps.Exp) * (2 - square) / Math.Sqrt(2 * Math.PI);
    }

    /// <summary>Of x·σ(u), for u = x·(linear + cubic·x²).</summary>
    public static Term GeluTanh(Term x)
    {
        x = Bounded(x);
        Term cubic = x.Apply(ArithmeticOps.Square) * Functions.GeluCubic, slope = cubic * 3 + Functions.GeluLinear;
        var (gate, rest) = Logistic(x * (cubic + Functions.GeluLinear));
        return gate * rest * (slope * 2 + cubic * 6 + x * (rest - gate) * slope * slope);
    }

    public static Term Silu(Term x)
    {
        x = Bounded(x);
        var (gate, rest) = Logistic(x);
        return gate * rest * (x * (rest - gate) + 2);
    }

    public static Term HardSwish(Term x) =>
        x.Constant(1.0 / 3).Where(x.Apply(ArithmeticOps.Abs).Apply(ComparisonOps.Less, x.Constant(3)));

    public static Term Softplus(Term x, double a, double b)
    {
        Term scaled = x * a;
        var (gate, rest) = Logistic(scaled);
        return (gate * rest * a).Where(scaled.Apply(ComparisonOps.LessEqual, x.Constant(b)));
    }

    private static Term Bounded(Term x) => x.Apply(ArithmeticOps.Clip, x.Constant(-Reach), x.Constant(Reach));

    /// <summary>σ(x), and 1 − σ(x) without its cancellation.</summary>
    private static (Term Gate, Term Complement) Logistic(Term x) => (x.Apply(ActivationOps.Sigmoid), (-x).Apply(ActivationOps.Sigmoid));
}
