using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>The two losses over classes.</summary>
internal static class LossOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("NegativeLogLikelihoodLoss", 3, n => NegativeLogLikelihood(n, n[0]));
        table.AddSeveral("SoftmaxCrossEntropyLoss", 3, n =>
        {
            Tensor scores = n[0].Map(ActivationOps.LogSoftmax, ("axis", 1));
            return [NegativeLogLikelihood(n, scores), scores];
        });
    }

    private static Tensor NegativeLogLikelihood(Use n, Tensor scores)
    {
        Require(scores.Rank >= 2 && n[1].Rank == scores.Rank - 1, $"expected scores of shape (N, C, ...) and labels of shape (N, ...).");
        Tensor labels = n[1].Cast(DType.Int64);
        Tensor counts = n.Attribute("ignore_index") is null
            ? n.Builder.Full(labels.Shape, DType.Bool, true)
            : labels.Map(ComparisonOps.NotEqual, labels.LikeInteger(n.Int("ignore_index")));
        labels = Tensor.Where(counts, labels, labels.Like(0)).Map(LabelOps.ClassLabels, ("classes", scores.Shape[1]));
        Tensor weights = n.Has(2) ? counts.Cast(scores.DType) * n[2].Take(0, labels) : counts.Cast(scores.DType);
        Tensor picked = scores.TakeAlong(1, labels.ExpandDims(1)).Squeeze(1);
        Tensor losses = Tensor.Where(counts, -picked * weights, scores.Like(0));
        return n.Choice("reduction", "mean", "sum", "none") switch
        {
            "mean" => Total(losses) / Total(weights),
            "sum" => Total(losses),
            _ => losses,
        };

        static Tensor Total(Tensor x) => x.Reduce(ReductionOps.Sum, [.. Enumerable.Range(0, x.Rank)], keepDims: false);
    }
}
