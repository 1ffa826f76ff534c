using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Arithmetic, functions, logic and casts.</summary>
internal static class ElementwiseOperators
{
    public static void AddTo(OperatorTable table)
    {
        AddArithmetic(table);
        AddFunctions(table);
        AddLogic(table);
        table.Add("Identity", 1, n => n.Value(0));
        table.Add("Cast", 1, n => Cast(n, ResultType.Of(n, "to")), ResultType.Lacks("to"));
        table.Add("CastLike", 2, n => Cast(n, n[1].DType));
    }

    private static void AddArithmetic(OperatorTable table)
    {
        table.Add("Add", 2, n => n[0] + Second(n));
        table.Add("Sub", 2, n => n[0] - Second(n));
        table.Add("Mul", 2, n => n[0] * Second(n));
        table.Add("Div", 2, n => n[0].DType.IsFloat() ? n[0] / Second(n) : TruncatedQuotient(n[0], Second(n)));
        table.Add("Mod", 2, n => n.Flag("fmod") ? TruncatedRemainder(n[0], n[1]) : n[0].Map(ArithmeticOps.Remainder, n[1]));
        table.Add("Pow", 2, n => Pow(n[0], Second(n)));
        table.Add("Neg", 1, n => -n[0]);
        table.Add("Reciprocal", 1, n => n[0].Like(1) / n[0]);
        table.Add("Clip", 3, Clip);
        table.Add("Sum", OperatorTable.Any, n => Combine(n, ArithmeticOps.Add));
        table.Add("Mean", OperatorTable.Any, n => Combine(n, ArithmeticOps.Add) / n.Node.Inputs.Length);
        table.Add("Max", OperatorTable.Any, n => Combine(n, ArithmeticOps.Maximum));
        table.Add("Min", OperatorTable.Any, n => Combine(n, ArithmeticOps.Minimum));
    }

    private static void AddFunctions(OperatorTable table)
    {
        (string Name, Op Op)[] functions =
        [
            ("Abs", ArithmeticOps.Abs), ("Sign", ArithmeticOps.Sign), ("Sqrt", ArithmeticOps.Sqrt),
            ("Ceil", FloatOps.Ceil), ("Floor", FloatOps.Floor), ("Round", FloatOps.Round), ("IsNaN", FloatOps.IsNaN),
            ("Exp", ExponentialOps.Exp), ("Log", ExponentialOps.Log), ("Erf", ActivationOps.Erf),
            ("Sin", TrigonometricOps.Sin), ("Cos", TrigonometricOps.Cos), ("Tan", TrigonometricOps.Tan),
            ("Asin", TrigonometricOps.Asin), ("Acos", TrigonometricOps.Acos), ("Atan", TrigonometricOps.Atan),
            ("Sinh", TrigonometricOps.Sinh), ("Cosh", TrigonometricOps.Cosh),
            ("Asinh", TrigonometricOps.Asinh), ("Acosh", TrigonometricOps.Acosh), ("Atanh", TrigonometricOps.Atanh),
        ];
        foreach (var (name, op) in functions)
        {
            table.Add(name, 1, n => n[0].Map(op));
        }
    }

    private static void AddLogic(OperatorTable table)
    {
        table.Add("Equal", 2, n => n[0].Map(ComparisonOps.Equal, Second(n)));
        table.Add("Less", 2, n => n[0] < Second(n));
        table.Add("Greater", 2, n => n[0] > Second(n));
        table.Add("LessOrEqual", 2, n => n[0] <= n[1]);
        table.Add("GreaterOrEqual", 2, n => n[0] >= n[1]);
        table.Add("IsInf", 1, IsInf);
        table.Add("Where", 3, n => Tensor.Where(n[0], n[1], n[2]));
        table.Add("BitShift", 2, BitShift);
        foreach (string prefix in (string[])["", "Bitwise"])
        {
            table.Add(prefix + "Not", 1, n => !n[0]);
            table.Add(prefix + "And", 2, n => n[0] & Second(n));
            table.Add(prefix + "Or", 2, n => n[0] | Second(n));
            table.Add(prefix + "Xor", 2, n => n[0].Map(BitwiseOps.BitwiseXor, Second(n)));
        }
    }

    /// <summary>The second operand. Before opset 7, an attribute may say at which of the first one's axes it starts.</summary>
    private static Tensor Second(Use n)
    {
        Tensor second = n[1];
        if (n.Opset >= 7)
        {
            return second;
        }

        n.Ignore("axis");
        if (!n.Flag("broadcast") || n.Attribute("axis") is null)
        {
            return second;
        }

        int axis = n.Axis(n[0], 0);
        Require(axis + second.Rank <= n[0].Rank, $"{second.Rank} axes from axis {axis} on do not fit in {n[0].Rank}.");
        return second.Aligned(axis, n[0].Rank);
    }

    private static Tensor Combine(Use n, Op op) => n.Tensors().Aggregate((total, next) => total.Map(op, next));

    private static Tensor Cast(Use n, DType? dtype)
    {
        // These concern only the types of eight bits or fewer.
        n.Ignore("saturate", "round_mode");
        return n[0].Cast(dtype ?? throw Errors.Value($"the attribute 'to' is required."));
    }

    /// <summary>Of integers, rounded towards zero.</summary>
    private static Tensor TruncatedQuotient(Tensor a, Tensor b)
    {
        if (a.DType.IsUnsigned() || (a.IsNeverNegative && b.IsNeverNegative))
        {
            return a.Map(ArithmeticOps.FloorDivide, b);
        }

        Tensor zero = a.Like(0);
        if (b.IsNeverNegative && a.Elements is { } lengths && Array.TrueForAll(lengths, length => length.Constant is null))
        {
            // The bounds on a length mostly settle the second term, and so keep the formula short.
            return Down(a) - Down(-a);
        }

        Tensor floor = a.Map(ArithmeticOps.FloorDivide, b);
        return floor + ((floor < zero) & (floor * b).Map(ComparisonOps.NotEqual, a)).Cast(a.DType);

        Tensor Down(Tensor x) => x.Map(ArithmeticOps.Maximum, zero).Map(ArithmeticOps.FloorDivide, b);
    }

    /// <summary>The remainder that has a's sign, as in C.</summary>
    private static Tensor TruncatedRemainder(Tensor a, Tensor b) => a.DType.IsFloat()
        ? a.Map(ArithmeticOps.Abs).Map(ArithmeticOps.Remainder, b.Map(ArithmeticOps.Abs)).Map(FloatOps.CopySign, a)
        : a - (TruncatedQuotient(a, b) * b);

    /// <summary>The result has the base's dtype, whatever the exponent's.</summary>
    private static Tensor Pow(Tensor x, Tensor exponent)
    {
        if (!x.DType.IsFloat() && exponent.DType.IsFloat())
        {
            return Pow(x.Cast(DType.Float64), exponent).Cast(x.DType);
        }

        Tensor power = exponent.Cast(x.DType);
        if (!x.DType.IsSigned() || exponent.IsNeverNegative)
        {
            return x.Map(ArithmeticOps.Pow, power);
        }

        // A negative power of an integer is a fraction, which is cut to 0, unless the integer is 1 or −1.
        Tensor isFraction = (power < x.Like(0)) & x.Map(ArithmeticOps.Abs).Map(ComparisonOps.NotEqual, x.Like(1));
        return Tensor.Where(isFraction, x.Like(0), x.Map(ArithmeticOps.Pow, power.Map(ArithmeticOps.Abs)));
    }

    /// <summary>A bound that is left out lets infinities pass, as in ONNX's function for it. Before opset 11 it is an attribute.</summary>
    private static Tensor Clip(Use n)
    {
        Tensor x = n[0];
        var (lowest, highest) = Scalar.Range(x.DType);
        return x.Clip(Bound(1, "min", lowest), Bound(2, "max", highest));

        Tensor Bound(int index, string attribute, Scalar missing) => n.Has(index) ? n[index].Reshape()
            : n.Opset < 11 && n.Attribute(attribute) is not null ? x.Like(n.Float(attribute, 0))
            : n.Builder.Filled([], x.DType, missing);
    }

    private static Tensor IsInf(Use n)
    {
        Tensor x = n[0];
        return (n.Flag("detect_negative", true), n.Flag("detect_positive", true)) switch
        {
            (true, true) => x.Map(FloatOps.IsInf),
            (true, false) => x.Map(ComparisonOps.Equal, x.Like(double.NegativeInfinity)),
            (false, true) => x.Map(ComparisonOps.Equal, x.Like(double.PositiveInfinity)),
            _ => n.Builder.Filled(x.Shape, DType.Bool, false),
        };
    }

    private static Tensor BitShift(Use n) =>
        n[0].Map(n.Choice("direction", "RIGHT", "LEFT") == "LEFT" ? BitwiseOps.BitwiseLeftShift : BitwiseOps.BitwiseRightShift, n[1]);
}
