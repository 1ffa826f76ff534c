using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>The normalizations.</summary>
internal static class NormalizationOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("batch_norm", 6, HeldBatchNorm);
        table.AddSeveral("BatchNormalization", 5, BatchNorm);
        table.AddSeveral("LayerNormalization", 3, LayerNorm);
        table.Add("InstanceNormalization", 3, n => ScaledAndShifted(n, Standardized(n[0], 2, Epsilon(n))));
        table.Add("GroupNormalization", 3, GroupNorm);
        table.Add("RMSNormalization", 2, RmsNorm);
        table.Add("LpNormalization", 1, LpNorm);
        table.Add("MeanVarianceNormalization", 1, MeanVarianceNorm);
    }

    /// <summary>Lines an array up with the axes of x from its channels on.</summary>
    public static Tensor PerChannel(Tensor values, Tensor x) =>
        values.ExpandDims([.. Enumerable.Range(values.Rank, Math.Max(x.Rank - 1 - values.Rank, 0))]);

    /// <summary>Over an axis and all after it.</summary>
    public static Tensor Standardized(Tensor x, int axis, double epsilon, Tensor? weight = null, Tensor? bias = null) =>
        x.Builder.Emit(LayerNormOps.LayerNorm, [x, weight, bias], x.DType, x.Shape, ("axis", axis), ("eps", epsilon));

    private static double Epsilon(Use n)
    {
        n.Ignore("stash_type");
        return n.Float("epsilon", 1e-5f);
    }

    private static int[] From(int axis, Tensor x) => [.. Enumerable.Range(axis, Math.Max(x.Rank - axis, 0))];

    private static Tensor Variance(Tensor x, int[] axes, bool keepDims) =>
        (x - x.Reduce(ReductionOps.Mean, axes, keepDims: true)).Map(ArithmeticOps.Square).Reduce(ReductionOps.Mean, axes, keepDims);

    private static Tensor ScaledAndShifted(Use n, Tensor y) => (y * PerChannel(n[1], y)) + PerChannel(n[2], y);

    /// <summary>Has the running statistics as buffers, and a count of batches, and follows its layer's mode.</summary>
    private static Tensor HeldBatchNorm(Use n)
    {
        n.Ignore("training_mode", "is_test", "spatial");

        // ONNX weighs the old statistics, and stores 0.9 as a float32.
        double momentum = Math.Round(1 - n.Float("momentum", 0.9f), 7);
        Tensor x = n[0].Cast(n[1].DType);
        return n.Builder.Emit(
            BatchNormOps.BatchNorm, [x, .. n.Tensors(1)], x.DType, x.Shape,
            ("training", Use.TrainingUnfrozen), ("eps", Epsilon(n)), ("momentum", momentum)).Cast(n[0].DType);
    }

    /// <summary>For statistics that the model takes or gives, rather than holds. With spatial = 0 they have more than one axis.</summary>
    private static GraphValue[] BatchNorm(Use n)
    {
        n.Ignore("is_test", "spatial");
        Tensor x = n[0];
        Tensor[] running = [n[3].Cast(x.DType), n[4].Cast(x.DType)], used = running;
        double keep = n.Float("momentum", 0.9f);
        if (n.Flag("training_mode") || (n.Opset < 14 && n.Node.Outputs.Length > 1))
        {
            int[] axes = [0, .. From(1 + n[1].Rank, x)];
            used = [x.Reduce(ReductionOps.Mean, axes, keepDims: false), Variance(x, axes, keepDims: false)];
            running = [.. running.Zip(used, (old, current) => (old * keep) + (current * (1 - keep)))];
        }

        Tensor factor = n[1].Cast(x.DType) / (used[1] + Epsilon(n)).Map(ArithmeticOps.Sqrt);
        Tensor y = ((x - PerChannel(used[0], x)) * PerChannel(factor, x)) + PerChannel(n[2].Cast(x.DType), x);
        return [y, .. running.Concat(used).Select(statistic => statistic.Cast(n[3].DType))];
    }

    private static GraphValue[] LayerNorm(Use n)
    {
        Tensor x = n[0];
        int axis = n.Axis(x, -1);
        Tensor y;
        if (Array.TrueForAll(n.Tensors(1), parameter => parameter.Shape.SequenceEqual(x.Shape.AsSpan(axis))))
        {
            y = Standardized(x, axis, Epsilon(n), n[1], n.Optional(2));
        }
        else
        {
            y = Standardized(x, axis, Epsilon(n)) * n[1];
            y = n.Has(2) ? y + n[2] : y;
        }

        if (!n.Wants(1) && !n.Wants(2))
        {
            return [y];
        }

        Tensor deviation = (Variance(x, From(axis, x), keepDims: true) + Epsilon(n)).Map(ArithmeticOps.Sqrt);
        Tensor mean = x.Reduce(ReductionOps.Mean, From(axis, x), keepDims: true);
        return [y, mean.Cast(DType.Float32), (x.Like(1) / deviation).Cast(DType.Float32)];
    }

    /// <summary>Before opset 21, the scale and the bias have an element for each group, and not for each channel.</summary>
    private static Tensor GroupNorm(Use n)
    {
        Tensor x = n[0];
        long count = n.Int("num_groups");
        Require(x.Rank >= 2 && count > 0, $"expected input of shape (N, C, ...) and at least one group.");
        Tensor groups = Standardized(x.Reshape([x.Shape[0], count, Expr.FloorDiv(x.Shape[1], count), .. x.Shape[2..]]), 2, Epsilon(n));
        return n.Opset < 21 ? ScaledAndShifted(n, groups).Reshape(x.Shape) : ScaledAndShifted(n, groups.Reshape(x.Shape));
    }

    private static Tensor RmsNorm(Use n)
    {
        Tensor x = n[0], power = x.Map(ArithmeticOps.Square).Reduce(ReductionOps.Mean, From(n.Axis(x, -1), x), keepDims: true);
        return (x * (x.Like(1) / (power + Epsilon(n)).Map(ArithmeticOps.Sqrt))).Cast(n[1].DType) * n[1];
    }

    private static Tensor LpNorm(Use n)
    {
        long p = n.Int("p", 2);
        Require(p is 1 or 2, $"p must be 1 or 2, got {p}.");
        Tensor x = n[0];
        Tensor total = x.Map(p == 1 ? ArithmeticOps.Abs : ArithmeticOps.Square).Reduce(ReductionOps.Sum, [n.Axis(x, -1)], keepDims: true);
        total = Tensor.Where(total.Map(ComparisonOps.Equal, x.Like(0)), x.Like(1), total);
        return x / (p == 1 ? total : total.Map(ArithmeticOps.Sqrt));
    }

    private static Tensor MeanVarianceNorm(Use n)
    {
        Tensor x = n[0];
        int[] axes = n.Fixed(1, "axes") ?? [0, 2, 3];
        return (x - x.Reduce(ReductionOps.Mean, axes, keepDims: true)) / (Variance(x, axes, keepDims: true).Map(ArithmeticOps.Sqrt) + 1e-9);
    }
}
