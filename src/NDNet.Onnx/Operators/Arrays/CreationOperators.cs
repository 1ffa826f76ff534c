using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Operators that make an array from a few numbers.</summary>
internal static class CreationOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("ConstantOfShape", 1, ConstantOfShape);
        table.Add("EyeLike", 1, EyeLike, ResultType.Lacks("dtype"));
        table.Add("Range", 3, Range);
    }

    /// <summary>For the last two axes, the diagonal on which each element lies: 0 for the main one, and more above it.</summary>
    public static Tensor Diagonals(Tensor x) => x.Builder.Range(x.Shape[^1]) - x.Builder.Positions(x.Shape[^2], 0, 2);

    private static Tensor ConstantOfShape(Use n)
    {
        NDarray? value = n.Constant("value");
        Require(value is null || value.Size == 1, $"the value must have one element, got {value!.Size}.");
        return n.Builder.Filled(n[0].Items(), value?.DType ?? DType.Float32, value is null ? 0.0 : value.Value.Item());
    }

    private static Tensor EyeLike(Use n)
    {
        Tensor x = n[0];
        Require(x.Rank == 2, $"expected two axes, got {x.Rank}.");
        return Diagonals(x).Map(ComparisonOps.Equal, n.Builder.Integer(n.Int("k", 0))).Cast(ResultType.Of(n, "dtype") ?? x.DType);
    }

    private static Tensor Range(Use n)
    {
        Tensor start = n[0].Reshape(), limit = n[1].Reshape(), delta = n[2].Reshape();
        Require(limit.DType == start.DType && delta.DType == start.DType, $"start, limit and delta must have one dtype.");
        Require(delta.Elements is not [var step] || step != 0, $"delta cannot be zero.");
        if (WholeNumber(start) is { } first && WholeNumber(limit) is { } end && WholeNumber(delta) is { } stride)
        {
            Tensor values = n.Builder.Range(Expr.Max(Expr.CeilDiv(end - first, stride), 0));
            values = stride == 1 ? values : values * n.Builder.Integer(stride);
            return (first == 0 ? values : values + n.Builder.Integer(first)).Cast(start.DType);
        }

        Tensor wideDelta = delta.Cast(DType.Float64), ratio = ((limit - start).Cast(DType.Float64) / wideDelta).Map(FloatOps.Ceil);
        n.Builder.Check(ratio.Map(FloatOps.IsFinite).Items()[0], "start, limit and delta must be finite, and delta not zero.");
        Tensor places = n.Builder.Range(Expr.Max(ratio.Cast(DType.Int64).Items()[0], 0)).Cast(DType.Float64);
        return ((places * wideDelta) + start.Cast(DType.Float64)).Cast(start.DType);
    }

    /// <summary>Null for a float that is not known to be whole, as a length is that an exporter has cast.</summary>
    private static Expr? WholeNumber(Tensor scalar) => !scalar.DType.IsFloat() ? scalar.Items()[0]
        : scalar.MadeBy(ConversionOps.AsType) is [{ DType: DType.Int64 or DType.Int32, Filler: Expr length }] ? length
        : scalar.Number is { } number && double.IsInteger(number) && Math.Abs(number) <= 1 << 24 ? (long)number
        : (Expr?)null;
}
