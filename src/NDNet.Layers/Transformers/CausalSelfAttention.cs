using static NDNet.Layers.RecurrentOptions;

namespace NDNet.Layers;

/// <summary>The settings of a <see cref="CausalSelfAttention"/>.</summary>
public sealed record CausalSelfAttentionOptions
{
    /// <summary>The number of key and value heads, which must divide that of the heads; by default as many.</summary>
    public int? NumKvHeads { get; init; }

    /// <summary>Whether queries and keys turn with their positions, half-split as in <see cref="ND.RotaryEmbedding"/>.</summary>
    public bool Rotary { get; init; }

    /// <summary>The <see cref="RotaryOptions.Base"/> of that.</summary>
    public double RotaryBase { get; init; } = 10_000;

    /// <summary>Whether the four projections have biases.</summary>
    public bool Bias { get; init; } = true;

    /// <summary>The probability of dropping an attention weight, in training.</summary>
    public double Dropout { get; init; }
}

/// <summary>
/// Self-attention in which each token sees itself and those before it, from (batch, time, features) to the same shape. It trains on
/// whole sequences. Given a predictor's <see cref="StreamState"/>, it keeps its keys and values there, and each call goes on from them.
/// </summary>
/// <remarks>
/// Its <see cref="Dense"/> sublayers are <c>q_proj</c>, <c>k_proj</c>, <c>v_proj</c> and <c>out_proj</c>. A second input,
/// <c>attention_mask</c> of shape (batch, time), hides the tokens where it is zero. Padding at the end of a row needs none.
/// </remarks>
public sealed class CausalSelfAttention : Layer
{
    private readonly CausalSelfAttentionOptions _options;

    /// <param name="embedDim">The number of features.</param>
    /// <param name="numHeads">The number of heads, which share the features equally.</param>
    /// <param name="maxLength">The most tokens that a sequence may have. No memory is taken for them in advance.</param>
    /// <param name="options">Grouped heads, rotary positions, biases and dropout.</param>
    public CausalSelfAttention(int embedDim, int numHeads, int maxLength, CausalSelfAttentionOptions? options = null)
    {
        _options = options ?? new();
        EmbedDim = embedDim;
        NumHeads = numHeads;
        MaxLength = maxLength;
        Validate();
        int keyFeatures = embedDim / numHeads * NumKvHeads;
        AddLayer("q_proj", new Dense(embedDim, embedDim, Bias));
        AddLayer("k_proj", new Dense(embedDim, keyFeatures, Bias));
        AddLayer("v_proj", new Dense(embedDim, keyFeatures, Bias));
        AddLayer("attend", new CausalAttention(maxLength, Dropout));
        AddLayer("out_proj", new Dense(embedDim, embedDim, Bias));
    }

    /// <summary>The number of features.</summary>
    public int EmbedDim { get; }

    /// <summary>The number of query heads.</summary>
    public int NumHeads { get; }

    /// <summary>The most tokens that a sequence may have.</summary>
    public int MaxLength { get; }

    /// <summary>The number of key and value heads.</summary>
    public int NumKvHeads => _options.NumKvHeads ?? NumHeads;

    /// <inheritdoc cref="CausalSelfAttentionOptions.Rotary"/>
    public bool Rotary => _options.Rotary;

    /// <summary>The base of the rotary frequencies.</summary>
    public double RotaryBase => _options.RotaryBase;

    /// <inheritdoc cref="CausalSelfAttentionOptions.Bias"/>
    public bool Bias => _options.Bias;

    /// <inheritdoc cref="CausalSelfAttentionOptions.Dropout"/>
    public double Dropout => _options.Dropout;

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings => $"{EmbedDim}, {NumHeads}, max_length={MaxLength}{OtherSettings}";

    private string OtherSettings => Changed("num_kv_heads", NumKvHeads, NumHeads) + Changed("rotary", Rotary, false)
        + Changed("rotary_base", RotaryBase, 10_000) + Changed("bias", Bias, true) + Changed("dropout", Dropout, 0);

    private RotaryOptions Rotation => new() { Base = RotaryBase };

    internal override IReadOnlyList<string> InputNames(string method) => ["x", "attention_mask"];

    /// <inheritdoc/>
    protected override IReadOnlyList<NDarray> Compute(IReadOnlyList<NDarray> inputs)
    {
        Require(inputs.Count is 1 or 2, $"{Kind}: expected x and perhaps an attention_mask, got {inputs.Count} inputs.");
        NDarray x = inputs[0];
        Require(x.Rank == 3 && x.Shape[2] == EmbedDim, $"{Kind}: expected input of shape (batch, time, {EmbedDim}), got {x.Shape}.");
        Require(x.Shape[1] <= MaxLength, $"{Kind}: max_length is {MaxLength}, but the input has {x.Shape[1]} tokens.");
        NDarray query = Heads("q_proj", NumHeads), key = Heads("k_proj", NumKvHeads), value = Heads("v_proj", NumKvHeads);
        if (Rotary)
        {
            NDarray positions = CausalAttention.Positions(x, MaxLength);
            query = ND.RotaryEmbedding(query, positions, Rotation);
            key = ND.RotaryEmbedding(key, positions, Rotation);
        }

        NDarray attended = Sublayer("attend").Forward([query, key, value, .. inputs.Skip(1)]);
        return [Sublayer("out_proj").Forward(CausalAttention.MergeHeads(attended))];

        NDarray Heads(string projection, int count) => CausalAttention.SplitHeads(Sublayer(projection).Forward(x), count);
    }

    private void Validate()
    {
        Require(
            EmbedDim > 0 && NumHeads > 0 && MaxLength > 0,
            $"{Kind}: embed_dim, num_heads and max_length must be positive, got {EmbedDim}, {NumHeads} and {MaxLength}.");
        Require(EmbedDim % NumHeads == 0, $"{Kind}: num_heads must divide embed_dim, got {NumHeads} and {EmbedDim}.");
        Require(
            NumKvHeads > 0 && NumHeads % NumKvHeads == 0,
            $"{Kind}: num_kv_heads must divide num_heads, got {NumKvHeads} and {NumHeads}.");
        Require(Dropout is >= 0 and <= 1, $"{Kind}: dropout must be from 0 to 1, got {Dropout}.");
        if (Rotary)
        {
            _ = Rotation.WidthOf(EmbedDim / NumHeads, Kind);
        }
    }
}
