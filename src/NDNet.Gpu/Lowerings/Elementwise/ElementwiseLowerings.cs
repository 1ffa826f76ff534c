using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>The formula of each elementwise op. Integers compute in u64, which wraps where a signed type would be undefined.</summary>
internal static class ElementwiseLowerings
{
    private const string Floats = "floats.cl", Integers = "integers.cl", Extremes = "extremes.cl";

    /// <summary>The ops that every compiler has as a function of the same name.</summary>
    private static readonly Op[] BuiltIn =
    [
        ArithmeticOps.Sqrt, ExponentialOps.Exp, ExponentialOps.Log, ExponentialOps.ExpM1, ExponentialOps.Log1P, ExponentialOps.Log2,
        ExponentialOps.Log10, TrigonometricOps.Sin, TrigonometricOps.Cos, TrigonometricOps.Tan, TrigonometricOps.Asin,
        TrigonometricOps.Acos, TrigonometricOps.Atan, TrigonometricOps.Sinh, TrigonometricOps.Cosh, TrigonometricOps.Tanh,
        TrigonometricOps.Asinh, TrigonometricOps.Acosh, TrigonometricOps.Atanh, TrigonometricOps.Atan2, TrigonometricOps.Hypot,
        FloatOps.CopySign, FloatOps.NextAfter, ActivationOps.Erf,
    ];

    /// <summary>An op, its formula for floats, and that for integers and bools if it differs.</summary>
    private static readonly (Op Op, Formula Real, Formula? Whole)[] Formulas =
    [
        (ArithmeticOps.Add, "$0 + $1", "(u64)$0 + (u64)$1"),
        (ArithmeticOps.Subtract, "$0 - $1", "(u64)$0 - (u64)$1"),
        (ArithmeticOps.Multiply, "$0 * $1", "(u64)$0 * (u64)$1"),
        (ArithmeticOps.Divide, "$0 / $1", null),
        (ArithmeticOps.Maximum, new("maximum($0, $1)", Extremes), null),
        (ArithmeticOps.Minimum, new("minimum($0, $1)", Extremes), null),
        (ArithmeticOps.Clip, new("minimum(maximum($0, $1), $2)", Extremes), null),
        (ArithmeticOps.FloorDivide, new("real_quotient($0, $1)", Floats), new("whole_quotient($0, $1)", Integers)),
        (ArithmeticOps.Remainder, new("real_remainder($0, $1)", Floats), new("whole_remainder($0, $1)", Integers)),
        (ArithmeticOps.Positive, "$0", null),
        (ArithmeticOps.Negative, "-$0", "0 - (u64)$0"),
        (ArithmeticOps.Square, "$0 * $0", "(u64)$0 * (u64)$0"),
        (ArithmeticOps.Sign, "$0 != $0 ? $0 : (T)(($0 > 0) - ($0 < 0))", null),
        (ArithmeticOps.Abs, "fabs($0)", "$0 < 0 ? magnitude_i64($0) : (u64)$0"),
        (ArithmeticOps.ScaledAdd, "$2 * $0 + $3 * $1", "(u64)$2 * (u64)$0 + (u64)$3 * (u64)$1"),
        (ArithmeticOps.ScaledSubtract, "$2 * $0 - $3 * $1", "(u64)$2 * (u64)$0 - (u64)$3 * (u64)$1"),
        (ArithmeticOps.ScaledMultiply, "($2 * $0) * ($3 * $1)", "(u64)$2 * (u64)$0 * (u64)$3 * (u64)$1"),
        (ComparisonOps.Equal, "$0 == $1", null),
        (ComparisonOps.NotEqual, "$0 != $1", null),
        (ComparisonOps.Less, "$0 < $1", null),
        (ComparisonOps.LessEqual, "$0 <= $1", null),
        (ExponentialOps.LogAddExp, new("log_add_exp($0, $1)", Floats), null),
        (BitwiseOps.BitwiseAnd, "$0 & $1", null),
        (BitwiseOps.BitwiseOr, "$0 | $1", null),
        (BitwiseOps.BitwiseXor, "$0 ^ $1", null),
        (BitwiseOps.BitwiseInvert, "~$0", null),
        (BitwiseOps.BitwiseLeftShift, new("shift_left($0, $1)", Integers), null),
        (BitwiseOps.BitwiseRightShift, new("shift_right($0, $1)", Integers), null),
        (FloatOps.Ceil, "ceil($0)", "$0"),
        (FloatOps.Floor, "floor($0)", "$0"),
        (FloatOps.Trunc, "trunc($0)", "$0"),
        (FloatOps.Round, "rint($0)", "$0"),
        (FloatOps.IsNaN, "$0 != $0", null),
        (FloatOps.IsInf, "isinf($0) != 0", "0"),
        (FloatOps.IsFinite, "isfinite($0) != 0", "1"),
        (FloatOps.SignBit, "signbit($0) != 0", "$0 < 0"),
        (ActivationOps.Relu, "$0 < 0 ? (T)0 : $0", null),
        (ActivationOps.ReluBackward, "$1 <= 0 ? (T)0 : $0", null),
    ];

    public static void AddTo(LoweringTable table)
    {
        foreach (Op op in BuiltIn)
        {
            Formula call = op.Inputs.Most == 1 ? $"{op.Name}($0)" : $"{op.Name}($0, $1)";
            table.Add(op, (e, x, y, _) => [e.Map(call, y[0], x)]);
        }

        foreach (var (op, real, whole) in Formulas)
        {
            table.Add(op, (e, x, y, _) => [e.Map(x[0].DType.IsFloat() ? real : whole ?? real, y[0], x)]);
        }

        table.AddForAnyDevice(ConversionOps.Where, (e, x, y, _) => [e.Map("$0 ? $1 : $2", y[0], x)]);
        table.Add(ArithmeticOps.Pow, (e, x, y, _) => [Power(e, x[0], x[1], y[0])]);
        table.Add(LikelihoodOps.BinaryCrossEntropy, BinaryCrossEntropy);
    }

    private static Operand Power(GpuEmitter e, Operand x, Operand exponent, Spec result)
    {
        if (x.DType.IsFloat())
        {
            return e.NumberIn(exponent)?.Real == 2
                ? e.Apply(ArithmeticOps.Square, x)
                : e.Map(new Formula("real_power($0, $1)", Floats), result, x, exponent);
        }

        var check = new Formula("whole_exponent($0, $check)", Integers) { Refusal = new(_ => Functions.WholeExponent.Refusal()) };
        return e.Map(new Formula("whole_power($0, $1)", Integers), result, x, e.Map(check, exponent.Spec, exponent));
    }

    private static Operand[] BinaryCrossEntropy(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand floor = e.Constant(y[0].DType, Functions.BinaryCrossEntropy.LeastLog);
        var loss = new Formula("binary_cross_entropy($0, $1, $2)", Floats);
        return [e.Map(loss, y[0], Probabilities(x[0], isTarget: false), Probabilities(x[1], isTarget: true), floor)];

        Operand Probabilities(Operand p, bool isTarget)
        {
            var outside = Refusal.OfReal(wrong => p.DType == DType.Float32
                ? Functions.BinaryCrossEntropy.Refusal((float)wrong, isTarget)
                : Functions.BinaryCrossEntropy.Refusal(wrong, isTarget));
            return e.Map(new Formula("probability($0, $check)", Floats) { Refusal = outside }, p.Spec, p);
        }
    }
}
