using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>Elementwise ops. They broadcast, and convert no dtype. On known elements they record nothing.</summary>
internal sealed partial class Tensor
{
    /// <summary>Results past this may have saturated where the op itself would wrap round.</summary>
    private const long MaxCoefficient = 1L << 62;

    public static Tensor operator -(Tensor x) => x.Map(ArithmeticOps.Negative);

    /// <summary>Of bools, or of the bits of integers.</summary>
    public static Tensor operator !(Tensor x) =>
        x.DType == DType.Bool ? x.Map(ComparisonOps.Equal, x.Like(0)) : x.Map(BitwiseOps.BitwiseInvert);

    public static Tensor operator +(Tensor a, Tensor b) => a.Map(ArithmeticOps.Add, b);

    public static Tensor operator -(Tensor a, Tensor b) => a.Map(ArithmeticOps.Subtract, b);

    public static Tensor operator *(Tensor a, Tensor b) => a.Map(ArithmeticOps.Multiply, b);

    /// <summary>Of floats.</summary>
    public static Tensor operator /(Tensor a, Tensor b) => a.Map(ArithmeticOps.Divide, b);

    public static Tensor operator &(Tensor a, Tensor b) => a.Map(BitwiseOps.BitwiseAnd, b);

    public static Tensor operator |(Tensor a, Tensor b) => a.Map(BitwiseOps.BitwiseOr, b);

    public static Tensor operator <(Tensor a, Tensor b) => a.Map(ComparisonOps.Less, b);

    public static Tensor operator >(Tensor a, Tensor b) => b < a;

    public static Tensor operator <=(Tensor a, Tensor b) => a.Map(ComparisonOps.LessEqual, b);

    public static Tensor operator >=(Tensor a, Tensor b) => b <= a;

    public static Tensor operator +(Tensor a, double b) => a + a.Like(b);

    public static Tensor operator -(Tensor a, double b) => a - a.Like(b);

    public static Tensor operator -(double a, Tensor b) => b.Like(a) - b;

    public static Tensor operator *(Tensor a, double b) => a * a.Like(b);

    public static Tensor operator /(Tensor a, double b) => a / a.Like(b);

    public static Tensor Where(Tensor condition, Tensor chosen, Tensor other) =>
        Elementwise(ConversionOps.Where, [condition, chosen, other], chosen.DType);

    /// <summary>A number in this tensor's dtype.</summary>
    public Tensor Like(double value) => Builder.Scalar(value, DType);

    /// <inheritdoc cref="Like"/>
    public Tensor LikeInteger(Expr value) => Builder.Integer(value).Cast(DType);

    public Tensor Cast(DType dtype) => dtype == DType ? this : Elementwise(ConversionOps.AsType, [this], dtype, ("dtype", dtype));

    public Tensor Clip(Tensor low, Tensor high) => Map(ArithmeticOps.Clip, low, high);

    /// <summary>Applies an op of one input whose result has that input's shape.</summary>
    public Tensor Map(Op op, params (string, object?)[] settings) => Elementwise(op, [this], ResultType(op), settings);

    /// <summary>Applies an elementwise op of two inputs or more.</summary>
    public Tensor Map(Op op, Tensor second, params Tensor[] others) => Elementwise(op, [this, second, .. others], ResultType(op));

    private DType ResultType(Op op) =>
        op.Name is "equal" or "not_equal" or "less" or "less_equal" or "isnan" or "isinf" or "isfinite" or "signbit" ? DType.Bool : DType;

    private static Tensor Elementwise(Op op, Tensor[] inputs, DType dtype, params (string, object?)[] settings)
    {
        GraphBuilder builder = inputs[0].Builder;
        Expr[] shape = builder.Broadcast(Array.ConvertAll(inputs, input => input.Shape));
        return Fold(op, inputs, dtype, shape) ?? builder.Emit(op, inputs, dtype, shape, settings);
    }

    private static Tensor? Fold(Op op, Tensor[] inputs, DType dtype, Expr[] lengths)
    {
        if (!HoldsExprs(dtype) || Array.Exists(inputs, input => input.Elements is null) || SmallShape(lengths) is not { } shape)
        {
            return null;
        }

        // The op names what is wrong with mixed dtypes.
        Tensor[] values = op == ConversionOps.Where && inputs[0].DType == DType.Bool ? inputs[1..] : inputs;
        if (Array.Exists(values, input => input.DType != values[0].DType))
        {
            return null;
        }

        Expr[][] operands = Array.ConvertAll(inputs, input => input.BroadcastTo(lengths).Elements!);
        var results = new Expr[shape.Size];
        for (int i = 0; i < results.Length; i++)
        {
            Expr[] x = Array.ConvertAll(operands, operand => operand[i]);
            Expr? result = FoldElement(op, x, values[0].DType, dtype);
            if (result is null || !IsExact(result, op, dtype))
            {
                return null;
            }

            results[i] = result;
        }

        return inputs[0].Builder.FromElements(dtype, shape, results);
    }

    private static Expr? FoldElement(Op op, Expr[] x, DType from, DType to)
    {
        if (op == ConversionOps.AsType)
        {
            return to == DType.Bool ? Expr.Not(Expr.Equal(x[0], 0)) : x[0];
        }

        if (op == ConversionOps.Where)
        {
            return Expr.Select(x[0], x[1], x[2]);
        }

        return from == DType.Bool ? FoldBools(op.Name, x) : FoldIntegers(op.Name, x);
    }

    /// <summary>Whether a formula is short enough, and has not saturated where the op would wrap round.</summary>
    private static bool IsExact(Expr result, Op op, DType dtype)
    {
        if (result.Size > Expr.MaxSize)
        {
            return false;
        }

        if (dtype == DType.Int32)
        {
            return Array.TrueForAll(result.Terms, term => term.Coefficient is >= int.MinValue and <= int.MaxValue);
        }

        bool onlyChooses = op == ConversionOps.Where || op == ConversionOps.AsType || op.Name is "minimum" or "maximum" or "clip";
        return onlyChooses || Array.TrueForAll(result.Terms, term => term.Coefficient is > -MaxCoefficient and < MaxCoefficient);
    }

    private static Expr? FoldBools(string op, Expr[] x) => op switch
    {
        "bitwise_and" => Expr.Min(x[0], x[1]),
        "bitwise_or" => Expr.Max(x[0], x[1]),
        "bitwise_xor" or "not_equal" => Expr.Not(Expr.Equal(x[0], x[1])),
        "equal" => x[1] == 0 ? Expr.Not(x[0]) : Expr.Equal(x[0], x[1]),
        _ => null,
    };

    private static Expr? FoldIntegers(string op, Expr[] x) => op switch
    {
        "negative" => -x[0],
        "abs" => Expr.Max(x[0], -x[0]),
        "add" => x[0] + x[1],
        "subtract" => x[0] - x[1],
        "multiply" => x[0] * x[1],
        "floor_divide" when x[1] != 0 => Expr.FloorDiv(x[0], x[1]),
        "remainder" when x[1] != 0 => Expr.Mod(x[0], x[1]),
        "minimum" => Expr.Min(x[0], x[1]),
        "maximum" => Expr.Max(x[0], x[1]),
        "clip" => Expr.Min(Expr.Max(x[0], x[1]), x[2]),
        "equal" => Expr.Equal(x[0], x[1]),
        "not_equal" => Expr.Not(Expr.Equal(x[0], x[1])),
        "less" => Expr.Less(x[0], x[1]),
        "less_equal" => Expr.Not(Expr.Less(x[1], x[0])),
        _ => null,
    };
}
