using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class ArithmeticOps
{
    public static readonly ElementwiseOp Add = new BinaryOp<Functions.Add>("add", Domain.Number, [b => b.Grad, b => b.Grad]);

    public static readonly ElementwiseOp Subtract = new BinaryOp<Functions.Subtract>(
        "subtract", Domain.Number, [b => b.Grad, b => -b.Grad]);

    public static readonly ElementwiseOp Multiply = new BinaryOp<Functions.Multiply>(
        "multiply", Domain.All, [b => b.Grad * b.Input(1), b => b.Grad * b.X]);

    public static readonly ElementwiseOp Divide = new BinaryOp<Functions.Divide>(
        "divide", Domain.Float, [b => b.Grad / b.Input(1), b => -b.Grad * (b.X / b.Input(1) / b.Input(1))]);

    public static readonly ElementwiseOp Pow = new PowOp([PowBaseGradient, PowExponentGradient]);

    public static readonly ElementwiseOp Maximum = new BinaryOp<Functions.Maximum>(
        "maximum", Domain.All, [b => IfLarger(b.Grad, b.X, b.Input(1)), b => IfLarger(b.Grad, b.Input(1), b.X)]);

    public static readonly ElementwiseOp Minimum = new BinaryOp<Functions.Minimum>(
        "minimum", Domain.All, [b => IfLarger(b.Grad, b.Input(1), b.X), b => IfLarger(b.Grad, b.X, b.Input(1))]);

    public static readonly ElementwiseOp Clip = new ClipOp();

    public static readonly ElementwiseOp FloorDivide = new TwoFormOp<Functions.FloorDivide>("floor_divide", [Flat, Flat]);

    public static readonly ElementwiseOp Remainder = new TwoFormOp<Functions.Remainder>(
        "remainder", [b => b.Grad, b => -b.Grad * b.X.Apply(FloorDivide, b.Input(1))]);

    public static readonly ElementwiseOp Positive = new UnaryOp<Functions.Positive>("positive", Domain.Number, b => b.Grad);

    public static readonly ElementwiseOp Negative = new UnaryOp<Functions.Negative>("negative", Domain.Number, b => -b.Grad);

    public static readonly ElementwiseOp Square = new UnaryOp<Functions.Square>("square", Domain.Number, b => b.Grad * (b.X * 2));

    public static readonly ElementwiseOp Sign = new UnaryOp<Functions.Sign>("sign", Domain.Number, Flat);

    public static readonly ElementwiseOp Abs = new UnaryOp<Functions.Abs>("abs", Domain.All, b => b.Grad * b.X.Apply(Sign));

    public static readonly ElementwiseOp Sqrt = new UnaryOp<Functions.Sqrt>("sqrt", Domain.Float, b => b.Grad / (b.Y * 2));

    public static readonly ElementwiseOp ScaledAdd = new ScaledOp<Functions.Add>(
        "scaled_add", [b => b.Grad * b.Input(2), b => b.Grad * b.Input(3), b => b.Grad * b.X, b => b.Grad * b.Input(1)]);

    public static readonly ElementwiseOp ScaledSubtract = new ScaledOp<Functions.Subtract>(
        "scaled_subtract", [b => b.Grad * b.Input(2), b => b.Grad * -b.Input(3), b => b.Grad * b.X, b => -b.Grad * b.Input(1)]);

    public static readonly ElementwiseOp ScaledMultiply = new ScaledOp<Functions.Multiply>(
        "scaled_multiply", [b => TimesOthers(b, 0), b => TimesOthers(b, 1), b => TimesOthers(b, 2), b => TimesOthers(b, 3)]);

    /// <summary>The gradient of a function that moves only in steps.</summary>
    public static Term Flat(Backward b) => b.Grad.Constant(0).BroadcastTo(b.Grad.Shape);

    /// <summary>Where the exponent is zero, the formula would give 0·∞ for a slope that is zero.</summary>
    private static Term PowBaseGradient(Backward b) =>
        (b.Grad * b.Input(1) * b.X.Apply(Pow, b.Input(1) - 1)).Where(b.Input(1).Apply(ComparisonOps.NotEqual, b.X.Constant(0)));

    /// <summary>The same holds where the base is zero.</summary>
    private static Term PowExponentGradient(Backward b) =>
        (b.Grad * b.Y * b.X.Apply(ExponentialOps.Log)).Where(b.X.Apply(ComparisonOps.NotEqual, b.X.Constant(0)));

    /// <summary>The gradient where a is the larger, and half of it at a tie, as in PyTorch.</summary>
    private static Term IfLarger(Term gradient, Term a, Term b)
    {
        Term unlessSmaller = a.Apply(ComparisonOps.Equal, b).Apply(ConversionOps.Where, gradient * 0.5, gradient);
        return a.Apply(ComparisonOps.Less, b).Apply(ConversionOps.Where, gradient.Constant(0), unlessSmaller);
    }

    private static Term TimesOthers(Backward b, int input) =>
        Enumerable.Range(0, b.Inputs.Count).Where(other => other != input)
            .Aggregate(b.Grad, (product, other) => product * b.Input(other));
}

internal sealed class PowOp(Func<Backward, Term>[] gradients) : TwoFormOp<Functions.Power>("pow", gradients)
{
    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [e.NumberIn(x[1])?.Real == 2 ? e.Apply(ArithmeticOps.Square, x[0]) : e.Map(RowLoops.Power<T>(), y[0], x)];

    // The exponents are checked in a pass of their own, so that a refusal leaves a destination as it was.
    protected override Operand[] LowerInteger<T>(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        base.LowerInteger<T>(e, [x[0], e.Map(RowLoops.Unary<T, Functions.WholeExponent>(), x[1].Spec, x[1])], y, a);
}

/// <summary>Inputs: x and its lower and upper bounds. On a bound, the gradient goes to x, as in PyTorch.</summary>
internal sealed class ClipOp() : ElementwiseOp("clip", 3, Domain.All,
[
    b => b.Grad.Where(b.Input(1).Apply(ComparisonOps.LessEqual, b.X)
        .Apply(BitwiseOps.BitwiseAnd, b.X.Apply(ComparisonOps.LessEqual, b.Input(2)))),
    b => b.Grad.Where(b.X.Apply(ComparisonOps.Less, b.Input(1))
        .Apply(BitwiseOps.BitwiseAnd, b.Input(1).Apply(ComparisonOps.LessEqual, b.Input(2)))),
    b => b.Grad.Where(b.Input(2).Apply(ComparisonOps.Less, b.X.Apply(ArithmeticOps.Maximum, b.Input(1)))),
])
{
    protected override Operand[] LowerNumber<T>(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [e.Map(RowLoops.Clip<T>(), y[0], x)];
}
