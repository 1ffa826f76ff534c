using static NDNet.Layers.RecurrentOptions;

namespace NDNet.Layers;

/// <summary>The settings of a <see cref="TransformerEncoderLayer"/> or a <see cref="TransformerDecoderLayer"/>.</summary>
public sealed record TransformerLayerOptions
{
    /// <summary>The width of the feed-forward network's hidden layer.</summary>
    public int DimFeedforward { get; init; } = 2048;

    /// <summary>The probability with which each of the dropouts starts, those of the attention weights included.</summary>
    public double Dropout { get; init; } = 0.1;

    /// <summary>The name of the feed-forward network's activation, such as "gelu".</summary>
    public string Activation { get; init; } = "relu";

    /// <summary>The eps with which the layer norms start.</summary>
    public double LayerNormEps { get; init; } = 1e-5;

    /// <summary>True computes x + block(norm(x)), and false norm(x + block(x)).</summary>
    public bool NormFirst { get; init; }

    /// <summary>Whether the dense layers and the norms have biases.</summary>
    public bool Bias { get; init; } = true;
}

/// <summary>Attention and then a feed-forward network, each with a residual connection and a layer norm, as in PyTorch.</summary>
public abstract class TransformerLayer : AttentionLayer
{
    private static readonly string[] Attentions = ["self_attn", "multihead_attn"];
    private static readonly (string Norm, string Dropout)[] Blocks = [("norm1", "dropout1"), ("norm2", "dropout2"), ("norm3", "dropout3")];

    private protected TransformerLayer(AttentionSignature signature, int dModel, int nhead, TransformerLayerOptions? options)
        : base(signature)
    {
        options ??= new();
        CheckHeads("d_model", dModel, "nhead", nhead);
        Validate(options);
        Configure(options);
        DModel = dModel;
        Nhead = nhead;
        int attentions = signature.Masks.Length;
        foreach (string name in Attentions[..attentions])
        {
            AddLayer(name, new MultiheadAttention(dModel, nhead, new() { Dropout = options.Dropout, Bias = options.Bias }));
        }

        AddLayer("linear1", new Dense(dModel, options.DimFeedforward, options.Bias));
        AddLayer("dropout", new Dropout(options.Dropout));
        AddLayer("linear2", new Dense(options.DimFeedforward, dModel, options.Bias));
        var blocks = Blocks[..(attentions + 1)];
        Array.ForEach(blocks, block => AddLayer(block.Norm, new LayerNorm([dModel], options.LayerNormEps, bias: options.Bias)));
        Array.ForEach(blocks, block => AddLayer(block.Dropout, new Dropout(options.Dropout)));
    }

    /// <summary>The number of features.</summary>
    public int DModel { get; }

    /// <summary>The number of heads.</summary>
    public int Nhead { get; }

    /// <summary>The settings. Only the activation and the place of the norms can change here: the rest belongs to the sublayers.</summary>
    public TransformerLayerOptions Options
    {
        get => Configuration<TransformerLayerOptions>();
        set
        {
            Validate(value);
            FixedSetting.Keep(Kind, "dim_feedforward", Options.DimFeedforward, value.DimFeedforward);
            FixedSetting.Keep(Kind, "dropout", Options.Dropout, value.Dropout);
            FixedSetting.Keep(Kind, "layer_norm_eps", Options.LayerNormEps, value.LayerNormEps);
            FixedSetting.Keep(Kind, "bias", Options.Bias, value.Bias);
            Configure(value);
        }
    }

    internal override FormattableString Settings =>
        $"{DModel}, {Nhead}{Changed("activation", Options.Activation, "relu")}{Changed("norm_first", Options.NormFirst, false)}";

    /// <summary>So many layers with weights of their own, which start as this one's.</summary>
    internal Layer[] Copies(int count, string stack)
    {
        Require(count is > 0 and <= 1024, $"{stack}: num_layers must be from 1 to 1024, got {count}.");
        IReadOnlyDictionary<string, NDarray> state = StateDict();
        return [.. Enumerable.Range(0, count).Select(_ => Copy(state, stack))];
    }

    /// <summary>A new layer with the same settings.</summary>
    private protected abstract TransformerLayer Fresh();

    private protected override NDarray Attend(NDarray[] sequences, AttentionMasks[] masks)
    {
        for (int i = 0; i < sequences.Length; i++)
        {
            CheckSequence(Names.Inputs[i], sequences[i], DModel);
        }

        NDarray x = Residual(0, sequences[0], input => Attention(0, input, input, masks[0]));
        if (sequences is [_, var memory])
        {
            x = Residual(1, x, input => Attention(1, input, memory, masks[1]));
        }

        return Residual(masks.Length, x, FeedForward);
    }

    private NDarray Residual(int block, NDarray x, Func<NDarray, NDarray> compute)
    {
        Layer norm = Sublayer(Blocks[block].Norm), dropout = Sublayer(Blocks[block].Dropout);
        return Options.NormFirst ? x + dropout.Forward(compute(norm.Forward(x))) : norm.Forward(x + dropout.Forward(compute(x)));
    }

    private NDarray Attention(int index, NDarray x, NDarray source, AttentionMasks masks)
    {
        // Saving tells a call's inputs apart, so only a lone one keeps self-attention's three projections in one product.
        Layer attention = Sublayer(Attentions[index]);
        NDarray[] sequences = attention is MultiheadAttention && index == 0 ? [x] : [x, source, source];
        return AttentionSignature.Attention.Call(attention, sequences, masks);
    }

    /// <summary>Python can give a layer as the activation, as PyTorch allows.</summary>
    private NDarray FeedForward(NDarray x)
    {
        NDarray hidden = Sublayer("linear1").Forward(x);
        hidden = Members.Child("activation")?.Forward(hidden) ?? Activation.Named(Options.Activation).Apply(hidden);
        return Sublayer("linear2").Forward(Sublayer("dropout").Forward(hidden));
    }

    private TransformerLayer Copy(IReadOnlyDictionary<string, NDarray> state, string stack)
    {
        TransformerLayer copy = Fresh();
        Require(
            Inventory.IsBuiltIn && copy.ToString() == ToString()
                && copy.Inventory.Arrays.Length == Inventory.Arrays.Length && copy.NamedLayers().Count == NamedLayers().Count,
            $"{stack}: the {Kind} has changed since it was made, so it cannot be copied. Make each layer yourself, and pass them all.");
        _ = copy.AsType(Inventory.FloatType ?? DType.Float32).LoadStateDict(state);

        // Both settings reach inwards, and parents come first.
        foreach (var (mine, theirs) in NamedLayers().Values.Zip(copy.NamedLayers().Values))
        {
            theirs.Train(mine.OwnTraining).Trainable = mine.Trainable;
        }

        foreach (var (mine, theirs) in Parameters().Zip(copy.Parameters()))
        {
            theirs.RequiresGrad = mine.RequiresGrad;
        }

        return copy;
    }

    private void Validate(TransformerLayerOptions options)
    {
        ArgumentNullException.ThrowIfNull(options);
        Require(options.DimFeedforward > 0, $"{Kind}: dim_feedforward must be positive, got {options.DimFeedforward}.");
        Require(options.Dropout is >= 0 and <= 1, $"{Kind}: dropout must be from 0 to 1, got {options.Dropout}.");
        Require(options.LayerNormEps >= 0, $"{Kind}: layer_norm_eps must not be negative, got {options.LayerNormEps}.");
        _ = Activation.Named(options.Activation ?? "");
    }
}

/// <summary>Self-attention and a feed-forward network, from (batch, time, features) to the same shape.</summary>
/// <param name="dModel">The number of features.</param>
/// <param name="nhead">The number of heads, which share them equally.</param>
/// <param name="options">The hidden width, dropout, the activation and the norms.</param>
public sealed class TransformerEncoderLayer(int dModel, int nhead, TransformerLayerOptions? options = null)
    : TransformerLayer(AttentionSignature.EncoderLayer, dModel, nhead, options)
{
    /// <summary>Runs the layer with masks.</summary>
    public NDarray Forward(NDarray src, AttentionMasks masks) => Names.Call(this, [src], masks);

    private protected override TransformerLayer Fresh() => new TransformerEncoderLayer(DModel, Nhead, Options);
}

/// <summary>Self-attention over a target, attention to an encoder's output, and a feed-forward network.</summary>
/// <param name="dModel">The number of features, of the target and of the memory.</param>
/// <param name="nhead">The number of heads, which share them equally.</param>
/// <param name="options">The hidden width, dropout, the activation and the norms.</param>
public sealed class TransformerDecoderLayer(int dModel, int nhead, TransformerLayerOptions? options = null)
    : TransformerLayer(AttentionSignature.Decoder, dModel, nhead, options)
{
    /// <summary>Runs the layer with masks for the target's keys, and perhaps for the memory's.</summary>
    public NDarray Forward(NDarray tgt, NDarray memory, AttentionMasks tgtMasks, AttentionMasks? memoryMasks = null) =>
        Names.Call(this, [tgt, memory], tgtMasks, memoryMasks ?? AttentionMasks.None);

    private protected override TransformerLayer Fresh() => new TransformerDecoderLayer(DModel, Nhead, Options);
}
