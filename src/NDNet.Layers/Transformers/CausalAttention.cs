using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>
/// The part of a decoder's self-attention that has no parameters, for architectures that bring their own projections. Each token
/// attends to itself and to those before it. Given a predictor's state, these include the tokens of earlier calls.
/// </summary>
/// <example>
/// <code>
/// _attend = AddLayer("attend", new CausalAttention(maxLength));       // adds nothing to the state dict
///
/// NDarray positions = CausalAttention.Positions(x, maxLength);        // for rotary, or for a table of positions
/// NDarray q = ND.RotaryEmbedding(CausalAttention.SplitHeads(_query.Forward(x), heads), positions);
/// NDarray k = ND.RotaryEmbedding(CausalAttention.SplitHeads(_key.Forward(x), keyHeads), positions);
/// NDarray v = CausalAttention.SplitHeads(_value.Forward(x), keyHeads);
/// return _output.Forward(CausalAttention.MergeHeads(_attend.Attend(q, k, v, mask)));
/// </code>
/// </example>
internal sealed class CausalAttention : Layer
{
    private readonly double? _scale;

    /// <param name="maxLength">The most tokens that a sequence may have. No memory is taken for them in advance.</param>
    /// <param name="dropout">The probability of dropping an attention weight, in training.</param>
    /// <param name="scale">The factor on the scores; by default 1 / √(head size).</param>
    public CausalAttention(int maxLength, double dropout = 0, double? scale = null)
    {
        Require(maxLength > 0, $"max_length must be positive, got {maxLength}.");
        Require(dropout is >= 0 and <= 1, $"The attention's dropout must be from 0 to 1, got {dropout}.");
        MaxLength = maxLength;
        Dropout = dropout;
        _scale = scale;
        Memory.IsCached = true;
    }

    public int MaxLength { get; }

    public double Dropout { get; }

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings => $"max_length={MaxLength}, dropout={Dropout}";

    /// <summary>
    /// The positions of a call's tokens, as int64 (batch, time): 0, 1, 2 and so on, after any that a predictor's state has seen. As
    /// in Hugging Face's forward, a padding mask does not shift them. A model may ask once, or in each layer: a plan computes them once.
    /// </summary>
    /// <param name="x">Ids or features, of shape (batch, time, …). Only the shape and the device count.</param>
    /// <param name="maxLength">The most tokens that a sequence may have.</param>
    public static NDarray Positions(NDarray x, int maxLength)
    {
        NDarray positions = ND.Arange(x.Shape[1]).Beside(x).BroadcastTo(x.Shape[..2]);
        return NDarray.Apply(CacheOps.TokenPositions, CacheOps.Mark(timeAxis: 1, maxLength), positions.Value);
    }

    /// <summary>From (batch, time, heads · size) to (batch, heads, time, size).</summary>
    public static NDarray SplitHeads(NDarray x, int heads) => x.Reshape(x.Shape[0], x.Shape[1], heads, x.Shape[2] / heads).SwapAxes(1, 2);

    /// <summary>From (batch, heads, time, size) to (batch, time, heads · size).</summary>
    public static NDarray MergeHeads(NDarray x) => x.SwapAxes(1, 2).Flatten(2);

    /// <summary>The attended values, of shape (batch, heads, time, size).</summary>
    /// <param name="query">Of shape (batch, heads, time, size).</param>
    /// <param name="key">Of shape (batch, key heads, time, size), already rotated. The key heads divide the heads.</param>
    /// <param name="value">As the keys.</param>
    /// <param name="mask">
    /// Hugging Face's attention_mask for this call's tokens: (batch, time) of any dtype, and zero for padding, which no token attends to.
    /// </param>
    public NDarray Attend(NDarray query, NDarray key, NDarray value, NDarray? mask = null) =>
        mask is null ? Forward(query, key, value) : Forward(query, key, value, mask);

    internal override IReadOnlyList<string> InputNames(string method) => ["query", "key", "value", "attention_mask"];

    protected override IReadOnlyList<NDarray> Compute(IReadOnlyList<NDarray> inputs)
    {
        Require(
            inputs is [{ Rank: 4 } q, { Rank: 4 } k, { Rank: 4 }, ..] and { Count: <= 4 } && q.Shape[2] == k.Shape[2],
            $"{Kind}: expected queries, keys and values of shape (batch, heads, time, size), and perhaps a mask.");
        NDarray query = inputs[0], key = Cached(inputs[1], timeAxis: 2), value = Cached(inputs[2], timeAxis: 2);
        NDarray? mask = inputs.Count == 4 ? Cached(KeyMask(inputs[3], key), timeAxis: 3) : null;
        var options = new AttentionOptions
        {
            AttnMask = mask,
            IsCausal = true,
            EnableGqa = true,
            Scale = _scale,
            DropoutP = Dropout,
            Training = Training,
        };
        return [ND.ScaledDotProductAttention(query, key, value, options)];
    }

    /// <summary>As bools of shape (batch, 1, 1, time).</summary>
    private static NDarray KeyMask(NDarray mask, NDarray key)
    {
        Shape expected = [key.Shape[0], key.Shape[2]];
        Require(
            mask.Shape == expected,
            $"attention_mask must have the shape {expected}, an entry for each of this call's tokens, got {mask.Shape}.");
        return mask.Beside(key).AsType(DType.Bool).ExpandDims(new[] { 1, 2 });
    }

    private NDarray Cached(NDarray x, int timeAxis) => NDarray.Apply(CacheOps.KvCache, CacheOps.Mark(timeAxis, MaxLength), x.Value);
}
