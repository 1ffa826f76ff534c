using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>Finds softmax(scale·q·kᵀ + masks)·v. The one op gives zeros, and not NaN, for a query whose every key is at −∞.</summary>
internal static class AttentionPattern
{
    private const int MaxMasks = 4;

    /// <summary>Adding a number below this to a score gives just that number, so it may stand for putting it in the score's place.</summary>
    private const double Absorbing = -1e30;

    public static Tensor? Apply(Tensor y)
    {
        if (y.MadeBy(MatMulOps.MatMul) is not [var weights, var value] || y.Rank < 3)
        {
            return null;
        }

        Attributes? dropout = weights.MadeBy(DropoutOps.Dropout) is null ? null : weights.Producer!.Settings;
        weights = Unguarded(dropout is null ? weights : weights.Producer!.Inputs[0]);
        var masks = new List<Tensor>();
        if (weights.MadeBy(ActivationOps.Softmax) is not [var logits] || weights.Producer!.Settings.Whole("axis") != weights.Rank - 1
            || Unmasked(logits, masks) is not { } scores)
        {
            return null;
        }

        var (product, scale) = Patterns.Unscaled(scores);
        var (query, queryScale) = Patterns.Unscaled(product.Producer!.Inputs[0]);
        var (columns, keyScale) = Patterns.Unscaled(product.Producer.Inputs[1]);
        scale *= queryScale * keyScale;
        if (!double.IsFinite(scale) || !Array.TrueForAll([query, columns, value, logits], part => part.Rank == y.Rank))
        {
            return null;
        }

        Tensor key = Rows(columns);
        if (Unrepeated(key) is { } fewKeys && Unrepeated(value) is { } fewValues && fewKeys.Shape[1] == fewValues.Shape[1] && query.Shape[1] == key.Shape[1])
        {
            (key, value) = (fewKeys, fewValues);
        }

        Tensor? mask = masks.Count > 0 ? masks.Aggregate((sum, addend) => sum + addend) : null;
        return y.Builder.Emit(
            AttentionOps.Attention, [query.BroadcastTo([.. logits.Shape[..^1], query.Shape[^1]]), key, value, mask], y.DType, y.Shape,
            [("scale", scale), ("grouped", true), ("has_mask", mask is not null), .. dropout?.Items ?? []]);
    }

    /// <summary>PyTorch's exporters put zeros in the place of the NaN that a query which sees no key would give.</summary>
    private static Tensor Unguarded(Tensor weights) =>
        weights.MadeBy(ConversionOps.Where) is [var isNaN, { Number: 0 }, var plain] && isNaN.MadeBy(FloatOps.IsNaN)?[0] == plain ? plain : weights;

    /// <summary>The scaled product under any masks, which are collected as addends. Null if there is none.</summary>
    private static Tensor? Unmasked(Tensor logits, List<Tensor> masks, int depth = 0)
    {
        if (depth > MaxMasks || Patterns.Unscaled(logits).X.MadeBy(MatMulOps.MatMul) is not null)
        {
            return depth > MaxMasks ? null : logits;
        }

        (Tensor Inner, Func<Tensor> Addend)[] ways = logits.MadeBy(ConversionOps.Where) switch
        {
            [var keeps, var rest, { Number: < Absorbing } low] => [(rest, () => Tensor.Where(keeps, low.Like(0), low))],
            [var hides, { Number: < Absorbing } low, var rest] => [(rest, () => Tensor.Where(hides, low, low.Like(0)))],
            _ => [.. Patterns.Operands(logits, ArithmeticOps.Add).Select(pair => (pair.Item1, (Func<Tensor>)(() => pair.Item2)))],
        };
        foreach (var (rest, addend) in ways)
        {
            if (Unmasked(rest, masks, depth + 1) is { } scores)
            {
                masks.Add(addend());
                return scores;
            }
        }

        return null;
    }

    /// <summary>The keys, from their transpose. PyTorch's newer exporter merges the axes before the last two while it transposes.</summary>
    private static Tensor Rows(Tensor columns) =>
        columns.MadeBy(ViewOps.Reshape) is [{ Rank: 3 } merged] && merged.Swap(1, 2).MadeBy(ViewOps.Reshape) is [var key]
        && key.Shape.SequenceEqual([.. columns.Shape[..^2], merged.Shape[2], merged.Shape[1]]) && merged.Shape[1..].SequenceEqual(columns.Shape[^2..])
            ? key
            : columns.Swap(-1, -2);

    /// <summary>The heads that were each repeated for a group of query heads, if they were.</summary>
    private static Tensor? Unrepeated(Tensor heads) =>
        heads.Rank == 4 && heads.MadeBy(ViewOps.Reshape) is [{ Rank: 5 } repeated] && repeated.MadeBy(ViewOps.BroadcastTo) is [{ Rank: 5 } few]
        && few.Shape.SequenceEqual(repeated.With(2, 1))
        && heads.Shape.SequenceEqual([few.Shape[0], few.Shape[1] * repeated.Shape[2], .. few.Shape[3..]])
            ? few.Squeeze(2)
            : null;
}
