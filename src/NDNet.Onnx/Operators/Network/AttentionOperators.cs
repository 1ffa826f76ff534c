using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>Attention and RotaryEmbedding.</summary>
internal static class AttentionOperators
{
    private const int Mask = 3, PastKey = 4, PastValue = 5, KeyLengths = 6;

    public static void AddTo(OperatorTable table)
    {
        table.AddSeveral("Attention", 7, Attention);
        table.Add("RotaryEmbedding", 4, RotaryEmbedding);
    }

    /// <summary>An array as (batch, heads, length, features).</summary>
    private static Tensor Heads(Use n, Tensor x, string attribute)
    {
        long heads = n.Int(attribute, 0);
        Require(x.Rank == 4 || (x.Rank == 3 && heads > 0), $"expected 4 axes, or 3 and the attribute {attribute}, got {x.Rank} axes.");
        return x.Rank == 4 ? x : x.Reshape(x.Shape[0], x.Shape[1], heads, Expr.FloorDiv(x.Shape[2], heads)).Swap(1, 2);
    }

    private static Tensor WithRankOf(Tensor input, Tensor heads) => input.Rank == 4 ? heads : heads.Swap(1, 2).Flatten(2, 3);

    private static GraphValue?[] Attention(Use n)
    {
        n.Ignore("softmax_precision", "qk_matmul_output_mode");
        Tensor query = Heads(n, n[0], "q_num_heads"), key = Heads(n, n[1], "kv_num_heads"), value = Heads(n, n[2], "kv_num_heads");
        Tensor? offset = null;
        if (n.Has(PastKey) || n.Has(PastValue))
        {
            key = Tensor.Concat([n[PastKey], key], 2);
            value = Tensor.Concat([n[PastValue], value], 2);
            offset = n.Builder.Integer(n[PastKey].Shape[2]);
        }

        bool causal = n.Flag("is_causal");
        double? scale = n.Attribute("scale") is null ? null : n.Float("scale", 0);
        Tensor? mask = MaskOf(n, query.DType, key.Shape[2]), lengths = n.Optional(KeyLengths), values = value.Cast(query.DType);
        if (n.Float("softcap", 0) == 0 && !n.Wants(3))
        {
            Expr[] batch = n.Builder.Broadcast(query.Shape[..1], key.Shape[..1], value.Shape[..1]);
            Tensor fused = n.Builder.Emit(
                AttentionOps.Attention, [query, key, values, mask, lengths, offset], query.DType,
                [.. batch, query.Shape[1], query.Shape[2], value.Shape[3]],
                ("causal", causal), ("grouped", true), ("scale", scale), ("has_mask", mask is not null),
                ("has_key_lengths", lengths is not null), ("has_query_offsets", offset is not null));
            return [WithRankOf(n[0], fused), key, value];
        }

        Tensor scores = query.MatMul(RepeatHeads(key, query).Swap(2, 3));
        scores = scale is { } factor ? scores * factor : scores / scores.LikeInteger(query.Shape[3]).Map(ArithmeticOps.Sqrt);
        Tensor keys = n.Builder.Range(key.Shape[2]), queries = n.Builder.Range(query.Shape[2]).ExpandDims(1);
        Tensor? isEarlier = causal ? keys <= queries + (offset ?? keys.Like(0)) : null;
        Tensor? isWithin = lengths is null ? null : keys < lengths.ExpandDims(1, 2, 3);
        Tensor[] stages = SpelledOut(scores, new[] { mask, isEarlier, isWithin }.OfType<Tensor>(), n.Float("softcap", 0));
        long shown = n.Int("qk_matmul_output_mode", 0);
        Require(shown is >= 0 and <= 3, $"qk_matmul_output_mode must be from 0 to 3, got {shown}.");
        return [WithRankOf(n[0], stages[3].MatMul(RepeatHeads(values, query))), key, value, stages[shown]];
    }

    /// <summary>Since opset 24, a mask that is too short hides the keys after it.</summary>
    private static Tensor? MaskOf(Use n, DType dtype, Expr keys)
    {
        if (n.Optional(Mask) is not { } given)
        {
            return null;
        }

        Tensor mask = given.DType == DType.Bool ? given : given.Cast(dtype);
        if (n.Opset < 24 || mask.Rank == 0 || mask.Shape[^1] == keys)
        {
            return mask;
        }

        object hidden = mask.DType == DType.Bool ? false : double.NegativeInfinity;
        return Tensor.Concat([mask, n.Builder.Full(mask.With(mask.Rank - 1, keys - mask.Shape[^1]), mask.DType, hidden)], -1);
    }

    private static Tensor RepeatHeads(Tensor x, Tensor query) => x.Shape[1] == query.Shape[1] ? x
        : x.ExpandDims(2).BroadcastTo([.. x.Shape[..2], Expr.FloorDiv(query.Shape[1], x.Shape[1]), .. x.Shape[2..]]).Flatten(1, 2);

    /// <summary>The scores, then masked, then capped, then as weights. A hidden key stays hidden under the cap.</summary>
    private static Tensor[] SpelledOut(Tensor scores, IEnumerable<Tensor> masks, double cap)
    {
        Tensor never = scores.Like(double.NegativeInfinity);
        Tensor masked = masks.Aggregate(scores, (sum, mask) => mask.DType == DType.Bool ? Tensor.Where(mask, sum, never) : sum + mask);
        Tensor capped = cap > 0 ? (masked / cap).Map(TrigonometricOps.Tanh) * cap : masked;
        Tensor seen = masked > never, seesAny = seen.Reduce(ReductionOps.Any, [3], keepDims: true);
        Tensor logits = Tensor.Where(seesAny, Tensor.Where(masked.Map(ComparisonOps.Equal, never), never, capped), scores.Like(0));
        return [scores, masked, capped, logits.Map(ActivationOps.Softmax, ("axis", 3)) * seesAny.Cast(scores.DType)];
    }

    private static Tensor RotaryEmbedding(Use n)
    {
        Tensor x = Heads(n, n[0], "num_heads");
        Expr width = n.Int("rotary_embedding_dim", 0) is var part and > 0 ? part : x.Shape[3], half = Expr.FloorDiv(width, 2);
        Tensor cos = Angles(n[1]), sin = Angles(n[2]);
        bool interleaved = n.Flag("interleaved");
        Tensor first = interleaved ? x.Slice(3, 0, width, 2) : x.Slice(3, 0, half);
        Tensor second = interleaved ? x.Slice(3, 1, width, 2) : x.Slice(3, half, width);
        Tensor[] halves = [(cos * first) - (sin * second), (sin * first) + (cos * second)];
        Tensor rotated = interleaved
            ? Tensor.Concat(Array.ConvertAll(halves, each => each.ExpandDims(4)), 4).Flatten(3, 4)
            : Tensor.Concat(halves, 3);
        return WithRankOf(n[0], width == x.Shape[3] ? rotated : Tensor.Concat([rotated, x.Slice(3, width, null)], 3));

        Tensor Angles(Tensor cache)
        {
            Require(cache.Rank == (n.Has(3) ? 2 : 3), $"the caches must have 2 axes with position_ids, and 3 without.");
            return (n.Has(3) ? cache.Take(0, n[3]) : cache).ExpandDims(1);
        }
    }
}
