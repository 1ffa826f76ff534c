using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>Operators that draw random numbers. They come from NDNet's generator, so a node's own seed plays no part.</summary>
internal static class RandomOperators
{
    public static void AddTo(OperatorTable table)
    {
        Add("RandomUniform", 0, n => Uniform(n, ShapeAttribute(n), DType.Float32));
        Add("RandomUniformLike", 1, n => Uniform(n, n[0].Shape, n[0].DType));
        Add("RandomNormal", 0, n => Normal(n, ShapeAttribute(n), DType.Float32));
        Add("RandomNormalLike", 1, n => Normal(n, n[0].Shape, n[0].DType));
        Add("Bernoulli", 1, n => (Draw(n, RandomOps.RandomUniform, n[0].Shape, n[0].DType) < n[0]).Cast(TypeOf(n, n[0].DType)));
        Add("Multinomial", 1, Multinomial);

        void Add(string name, int inputs, Func<Use, GraphValue> translate) => table.Add(name, inputs, translate, ResultType.Lacks("dtype"));
    }

    private static DType TypeOf(Use n, DType missing) => ResultType.Of(n, "dtype") ?? missing;

    private static Expr[] ShapeAttribute(Use n) => n.Setting(0, "shape") ?? throw Errors.Value($"the attribute 'shape' is required.");

    private static Tensor Draw(Use n, Op op, Expr[] shape, DType dtype)
    {
        n.Ignore("seed");
        return n.Builder.Emit(op, [], dtype, shape, ("shape", shape), ("dtype", dtype));
    }

    private static Tensor Uniform(Use n, Expr[] shape, DType dtype)
    {
        double low = n.Float("low", 0), high = n.Float("high", 1);
        return (Draw(n, RandomOps.RandomUniform, shape, TypeOf(n, dtype)) * (high - low)) + low;
    }

    private static Tensor Normal(Use n, Expr[] shape, DType dtype) =>
        (Draw(n, RandomOps.RandomNormal, shape, TypeOf(n, dtype)) * n.Float("scale", 1)) + n.Float("mean", 0);

    /// <summary>Row i's cumulative probabilities are moved to run from i to i + 1, so that one search serves all the rows.</summary>
    private static Tensor Multinomial(Use n)
    {
        Tensor logits = n[0].Cast(DType.Float64);
        Require(logits.Rank == 2, $"expected logits of shape (batch, classes), got {logits.Rank} axes.");
        logits = Tensor.Where(logits.Map(FloatOps.IsFinite), logits, logits.Like(double.MinValue));
        Tensor totals = logits.Map(ActivationOps.Softmax, ("axis", 1)).Map(ScanOps.CumulativeSum, ("axis", 1));
        Tensor rows = n.Builder.Positions(logits.Shape[0], 0, 2), offsets = rows.Cast(DType.Float64);
        Tensor edges = (totals / totals.Select(1, -1).ExpandDims(1)) + offsets;
        Tensor draws = Draw(n, RandomOps.RandomUniform, [logits.Shape[0], n.Int("sample_size", 1)], DType.Float64) + offsets;

        // The sum may have been rounded up to the start of the next row.
        draws = draws.Map(ArithmeticOps.Minimum, (offsets + 1).Map(FloatOps.NextAfter, offsets));
        return (edges.Flatten().SearchSorted(draws, right: true) - (rows * rows.LikeInteger(logits.Shape[1]))).Cast(TypeOf(n, DType.Int32));
    }
}
