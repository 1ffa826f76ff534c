using NDNet.Autograd;
using static NDNet.Layers.RecurrentOptions;

namespace NDNet.Layers;

/// <summary>The settings of a <see cref="MultiheadAttention"/>.</summary>
public sealed record MultiheadAttentionOptions
{
    /// <summary>The probability of dropping an attention weight, in training.</summary>
    public double Dropout { get; init; }

    /// <summary>Whether the projections have biases.</summary>
    public bool Bias { get; init; } = true;

    /// <summary>Whether a learned key and value are appended to each row's.</summary>
    public bool AddBiasKv { get; init; }

    /// <summary>Whether a key and a value of zeros are appended to each row's.</summary>
    public bool AddZeroAttn { get; init; }

    /// <summary>The keys' number of features; by default, the queries'.</summary>
    public int? KDim { get; init; }

    /// <summary>The values' number of features; by default, the queries'.</summary>
    public int? VDim { get; init; }
}

/// <summary>
/// Projects queries, keys and values, computes softmax(q·kᵀ / √d)·v in each head, and projects the joined heads. It has PyTorch's
/// parameters, and gives the output alone. Without a key it attends to the query itself, and without a value the key serves.
/// </summary>
public sealed class MultiheadAttention : AttentionLayer
{
    private static readonly string[] SeparateWeights = ["q_proj_weight", "k_proj_weight", "v_proj_weight"];

    /// <param name="embedDim">The number of features of the queries and the output.</param>
    /// <param name="numHeads">The number of heads, which share those equally.</param>
    /// <param name="options">Dropout, biases, and other sizes for keys and values.</param>
    public MultiheadAttention(int embedDim, int numHeads, MultiheadAttentionOptions? options = null)
        : base(AttentionSignature.Attention)
    {
        CheckHeads("embed_dim", embedDim, "num_heads", numHeads);
        EmbedDim = embedDim;
        NumHeads = numHeads;
        Configure(Settled(options ?? new()));
        using OpContext.Scope eager = Recorder.Use(null);
        if (IsPacked)
        {
            Init.GlorotUniform(AddZeros("in_proj_weight", [3 * embedDim, embedDim]));
        }
        else
        {
            foreach (var (name, features) in SeparateWeights.Zip(InputFeatures))
            {
                Init.GlorotUniform(AddZeros(name, [embedDim, features]));
            }
        }

        Dense output = AddLayer("out_proj", new Dense(embedDim, embedDim, Options.Bias));
        if (output.Bias is { } bias)
        {
            AddZeros("in_proj_bias", [3 * embedDim]);
            Init.Constant(bias, 0);
        }

        if (Options.AddBiasKv)
        {
            Init.GlorotNormal(AddZeros("bias_k", [1, 1, embedDim]));
            Init.GlorotNormal(AddZeros("bias_v", [1, 1, embedDim]));
        }
    }

    /// <summary>The number of features of the queries and the output.</summary>
    public int EmbedDim { get; }

    /// <summary>The number of heads.</summary>
    public int NumHeads { get; }

    /// <summary>The settings. Those on which the parameters depend cannot change.</summary>
    public MultiheadAttentionOptions Options
    {
        get => Configuration<MultiheadAttentionOptions>();
        set
        {
            MultiheadAttentionOptions next = Settled(value);
            FixedSetting.Keep(Kind, "bias", Options.Bias, next.Bias);
            FixedSetting.Keep(Kind, "add_bias_kv", Options.AddBiasKv, next.AddBiasKv);
            FixedSetting.Keep(Kind, "kdim", Options.KDim, next.KDim);
            FixedSetting.Keep(Kind, "vdim", Options.VDim, next.VDim);
            Configure(next);
        }
    }

    internal override FormattableString Settings => $"{EmbedDim}, {NumHeads}{OtherSettings}";

    private string OtherSettings => Changed("dropout", Options.Dropout, 0) + Changed("bias", Options.Bias, true)
        + Changed("add_bias_kv", Options.AddBiasKv, false) + Changed("add_zero_attn", Options.AddZeroAttn, false)
        + Changed("kdim", InputFeatures[1], EmbedDim) + Changed("vdim", InputFeatures[2], EmbedDim);

    private int[] InputFeatures => [EmbedDim, Options.KDim ?? EmbedDim, Options.VDim ?? EmbedDim];

    /// <summary>Whether the three projections' weights are stacked in one parameter.</summary>
    private bool IsPacked => Array.TrueForAll(InputFeatures, features => features == EmbedDim);

    /// <summary>Self-attention over x, of shape (batch, time, features).</summary>
    public NDarray Forward(NDarray x, AttentionMasks masks) => Names.Call(this, [x], masks);

    /// <summary>Attention from (batch, queries, features) to keys and values of shape (batch, keys, features).</summary>
    public NDarray Forward(NDarray query, NDarray key, NDarray value, AttentionMasks masks) =>
        Names.Call(this, [query, key, value], masks);

    private protected override NDarray Attend(NDarray[] sequences, AttentionMasks[] masks)
    {
        CheckSequences(sequences);
        NDarray[] projected = Project(sequences);
        if (sequences[0].Rank == 3)
        {
            return Mix(projected, masks[0]);
        }

        AttentionMasks batched = masks[0].KeyPaddingMask is { Rank: 1 } row
            ? masks[0] with { KeyPaddingMask = row.ExpandDims(0) }
            : masks[0];
        return Mix(Array.ConvertAll(projected, x => x.ExpandDims(0)), batched).Squeeze(0);
    }

    private NDarray[] Project(NDarray[] sequences)
    {
        NDarray? bias = Members.State("in_proj_bias");
        if (IsPacked && Array.TrueForAll(sequences, x => x.Value == sequences[0].Value))
        {
            return ND.Linear(sequences[0], State("in_proj_weight"), bias).Split(3, -1);
        }

        NDarray[] weights = IsPacked ? State("in_proj_weight").Split(3) : Array.ConvertAll(SeparateWeights, State);
        NDarray[]? biases = bias?.Split(3);
        return [.. sequences.Select((x, i) => ND.Linear(x, weights[i], biases?[i]))];
    }

    private NDarray Mix(NDarray[] projected, AttentionMasks masks)
    {
        var (query, key, value) = (projected[0], projected[1], projected[2]);
        int extraKeys = (Options.AddBiasKv ? 1 : 0) + (Options.AddZeroAttn ? 1 : 0);
        AttentionOptions options = masks.ToOptions(Kind, [query.Shape[0], NumHeads, query.Shape[1], key.Shape[1]], key, extraKeys);
        NDarray heads = ND.ScaledDotProductAttention(
            CausalAttention.SplitHeads(query, NumHeads),
            CausalAttention.SplitHeads(Extended(key, "bias_k"), NumHeads),
            CausalAttention.SplitHeads(Extended(value, "bias_v"), NumHeads),
            options with { DropoutP = Options.Dropout, Training = Training });
        return Sublayer("out_proj").Forward(CausalAttention.MergeHeads(heads));
    }

    /// <summary>Keys or values, with the learned one and the zeros that the options ask for.</summary>
    private NDarray Extended(NDarray x, string learned)
    {
        x = Options.AddBiasKv ? ND.Concat([x, State(learned).BroadcastTo([x.Shape[0], 1, EmbedDim])], 1) : x;
        return Options.AddZeroAttn ? x.Pad([(0, 0), (0, 1), (0, 0)]) : x;
    }

    private void CheckSequences(NDarray[] sequences)
    {
        for (int i = 0; i < sequences.Length; i++)
        {
            CheckSequence($"a {Names.Inputs[i]}", sequences[i], InputFeatures[i]);
        }

        var (query, key, value) = (sequences[0].Shape, sequences[1].Shape, sequences[2].Shape);
        Require(
            query[..^2] == key[..^2] && key[..^1] == value[..^1],
            $"{Kind}: the inputs must have one batch size, which comes first, and the key and the value one length, "
            + $"got shapes {query}, {key} and {value}.");
    }

    private MultiheadAttentionOptions Settled(MultiheadAttentionOptions options)
    {
        ArgumentNullException.ThrowIfNull(options);
        Require(options.Dropout is >= 0 and <= 1, $"{Kind}: dropout must be from 0 to 1, got {options.Dropout}.");
        options = options with { KDim = options.KDim ?? EmbedDim, VDim = options.VDim ?? EmbedDim };
        Require(options is { KDim: > 0, VDim: > 0 }, $"{Kind}: kdim and vdim must be positive, got {options.KDim} and {options.VDim}.");
        return options;
    }

    private NDarray AddZeros(string name, Shape shape) => AddParameter(name, ND.Zeros(shape, DType.Float32));
}
