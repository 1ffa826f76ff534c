namespace NDNet.Layers;

/// <summary>Transformer layers that run in turn with the same masks, under <c>layers</c>, and perhaps a last <c>norm</c>.</summary>
public abstract class StackedTransformer : AttentionLayer
{
    private readonly AttentionSignature _ofLayers;

    private protected StackedTransformer(AttentionSignature signature, AttentionSignature ofLayers, IEnumerable<Layer> layers, Layer? norm)
        : base(signature)
    {
        _ofLayers = ofLayers;
        AddLayer("layers", new Sequential(layers));
        Require(NumLayers > 0, $"{Kind}: there must be at least one layer.");
        Set("norm", norm);
    }

    /// <summary>How many layers are stacked.</summary>
    public int NumLayers => Sublayer("layers").Members.Children.Count;

    private protected override NDarray Attend(NDarray[] sequences, AttentionMasks[] masks)
    {
        NDarray x = sequences[0];
        foreach (var (_, layer) in Sublayer("layers").Members.Children)
        {
            x = _ofLayers.Call(layer, [x, .. sequences[1..]], masks);
        }

        return Members.Child("norm")?.Forward(x) ?? x;
    }

    private protected static Layer[] Copies(TransformerLayer layer, int count, string stack) =>
        (layer ?? throw new ArgumentNullException(nameof(layer))).Copies(count, stack);
}

/// <summary>A stack of <see cref="TransformerEncoderLayer"/>s, from (batch, time, features) to the same shape.</summary>
/// <param name="layers">Any layers that take an encoder layer's arguments.</param>
/// <param name="norm">Applied to the last one's output.</param>
public sealed class TransformerEncoder(IEnumerable<Layer> layers, Layer? norm = null)
    : StackedTransformer(AttentionSignature.Encoder, AttentionSignature.EncoderLayer, layers, norm)
{
    /// <summary>Stacks copies of a layer, which all start from its weights, as in PyTorch.</summary>
    public TransformerEncoder(TransformerEncoderLayer encoderLayer, int numLayers, Layer? norm = null)
        : this(Copies(encoderLayer, numLayers, nameof(TransformerEncoder)), norm)
    {
    }

    /// <summary>Runs the layers with masks.</summary>
    public NDarray Forward(NDarray src, AttentionMasks masks) => Names.Call(this, [src], masks);
}

/// <summary>A stack of <see cref="TransformerDecoderLayer"/>s, which all attend to the same memory.</summary>
/// <param name="layers">Any layers that take a decoder layer's arguments.</param>
/// <param name="norm">Applied to the last one's output.</param>
public sealed class TransformerDecoder(IEnumerable<Layer> layers, Layer? norm = null)
    : StackedTransformer(AttentionSignature.Decoder, AttentionSignature.Decoder, layers, norm)
{
    /// <summary>Stacks copies of a layer, which all start from its weights, as in PyTorch.</summary>
    public TransformerDecoder(TransformerDecoderLayer decoderLayer, int numLayers, Layer? norm = null)
        : this(Copies(decoderLayer, numLayers, nameof(TransformerDecoder)), norm)
    {
    }

    /// <summary>Runs the layers with masks for the target's keys, and perhaps for the memory's.</summary>
    public NDarray Forward(NDarray tgt, NDarray memory, AttentionMasks tgtMasks, AttentionMasks? memoryMasks = null) =>
        Names.Call(this, [tgt, memory], tgtMasks, memoryMasks ?? AttentionMasks.None);
}
