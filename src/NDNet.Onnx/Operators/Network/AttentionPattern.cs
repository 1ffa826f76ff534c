using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>Finds softmax(scale·q·kᵀ + masks)·v. The one op gives zeros, and not NaN, for a query whose every key is at −∞.</summary>
internal static class AttentionPattern
{
    private const int MaxMasks = 4;

    /// <summary>A score plus a number below this is just that number, so adding it may stand for putting it in the score's place.</summary>
    private const double Absorbing = -1e30;

    public static Tensor? Apply(Tensor y)
    {
        if (y.MadeBy(MatMulOps.MatMul) is not [var weights, var value] || y.Rank < 3)
        {
            return null;
        }

        Attributes? dropout = weights.MadeBy(DropoutOps.Dropout) is null ? null : weights.Producer!.Settings;
        weights = Unguarded(dropout is null ? weights : weights.Producer!.Inputs[0]);
        if (weights.MadeBy(ActivationOps.Softmax) is not [var logits] || weights.Producer!.Settings.Whole("axis") != weights.Rank - 1
            || Unmasked(logits, MaxMasks) is not ({ } scores, var mask))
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
        if (Unrepeated(key) is { } fewKeys && Unrepeated(value) is { } fewValues
            && fewKeys.Shape[1] == fewValues.Shape[1] && query.Shape[1] == key.Shape[1])
        {
            key = fewKeys;
            value = fewValues;
        }

        // The op's result has the batch and the heads of its queries.
        query = query.BroadcastTo([.. y.Shape[..^1], query.Shape[^1]]);
        return y.Builder.Emit(
            AttentionOps.Attention, [query, key, value, mask], y.DType, y.Shape,
            [("scale", scale), ("grouped", true), ("has_mask", mask is not null), .. dropout?.Items ?? []]);
    }

    /// <summary>PyTorch's exporters put zeros in the place of the NaN that a query which sees no key would give.</summary>
    private static Tensor Unguarded(Tensor weights) =>
        weights.MadeBy(ConversionOps.Where) is [var isNaN, { Number: 0 }, var plain] && isNaN.MadeBy(FloatOps.IsNaN)?[0] == plain
            ? plain
            : weights;

    /// <summary>The scaled product under some masks, and one addend that does the work of them all. Null if there is none.</summary>
    private static (Tensor Scores, Tensor? Addend)? Unmasked(Tensor logits, int masksLeft)
    {
        if (Patterns.Unscaled(logits).X.MadeBy(MatMulOps.MatMul) is not null)
        {
            return (logits, null);
        }

        if (masksLeft == 0)
        {
            return null;
        }

        // A mask that replaces a score replaces what earlier masks have added to it too.
        switch (logits.MadeBy(ConversionOps.Where))
        {
            case [var keeps, var rest, { Number: < Absorbing } low] when Unmasked(rest, masksLeft - 1) is { } inner:
                return (inner.Scores, Tensor.Where(keeps, inner.Addend ?? low.Like(0), low));
            case [var hides, { Number: < Absorbing } low, var rest] when Unmasked(rest, masksLeft - 1) is { } inner:
                return (inner.Scores, Tensor.Where(hides, low, inner.Addend ?? low.Like(0)));
        }

        foreach (var (rest, addend) in Patterns.Operands(logits, ArithmeticOps.Add))
        {
            if (Unmasked(rest, masksLeft - 1) is { } inner)
            {
                return (inner.Scores, inner.Addend is null ? addend : inner.Addend + addend);
            }
        }

        return null;
    }

    /// <summary>The keys, from their transpose. PyTorch's newer exporter merges the axes before the last two while it transposes.</summary>
    private static Tensor Rows(Tensor columns)
    {
        if (columns.MadeBy(ViewOps.Reshape) is [{ Rank: 3 } merged] && merged.Swap(1, 2).MadeBy(ViewOps.Reshape) is [var key]
            && key.Shape.SequenceEqual([.. columns.Shape[..^2], merged.Shape[2], merged.Shape[1]])
            && merged.Shape.AsSpan(1).SequenceEqual(columns.Shape.AsSpan(^2)))
        {
            return key;
        }

        return columns.Swap(-1, -2);
    }

    /// <summary>The heads that were each repeated for a group of query heads, if they were.</summary>
    private static Tensor? Unrepeated(Tensor heads) =>
        heads.Rank == 4 && heads.MadeBy(ViewOps.Reshape) is [{ Rank: 5 } repeated]
        && repeated.MadeBy(ViewOps.BroadcastTo) is [{ Rank: 5 } few] && few.Shape.SequenceEqual(repeated.With(2, 1))
        && heads.Shape.SequenceEqual([few.Shape[0], few.Shape[1] * repeated.Shape[2], .. few.Shape[3..]])
            ? few.Squeeze(2)
            : null;
}
