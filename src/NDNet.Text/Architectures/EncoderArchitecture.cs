using NDNet.Layers;
using static NDNet.Layers.CausalAttention;

namespace NDNet.Text;

/// <summary>What BERT and its kin share: their heads, and attention in both directions.</summary>
internal abstract class EncoderArchitecture : Architecture
{
    protected EncoderArchitecture(ModelConfig config, string prefix)
        : base(config, prefix)
    {
        config.SupportsNone("is_decoder", "add_cross_attention");
        config.Supports("position_embedding_type", config.Text("position_embedding_type") is null or "absolute");
    }

    public override (string Suffix, ModelKind Kind)[] Classes =>
    [
        ("Model", ModelKind.Encoder), ("ForMaskedLM", ModelKind.Encoder), ("ForPreTraining", ModelKind.Encoder),
        ("ForSequenceClassification", ModelKind.SequenceClassifier), ("ForTokenClassification", ModelKind.TokenClassifier),
    ];

    /// <summary>The rate of the dropout before a token classifier.</summary>
    protected abstract double HeadDropout { get; }

    public override TextNetwork WithHead(ModelKind kind, Weights weights, int labels) => kind == ModelKind.TokenClassifier
        ? new TokenClassifier(this, weights, labels)
        : SequenceClassifier(weights, labels);

    /// <summary>For queries, keys and values of shape (batch, time, width). The one op does the work of the dropout layer too.</summary>
    protected static NDarray Attend(NDarray query, NDarray key, NDarray value, int heads, NDarray? mask, Layer dropout)
    {
        var options = new AttentionOptions { AttnMask = mask, DropoutP = (dropout as Dropout)?.P ?? 0, Training = dropout.Training };
        return MergeHeads(
            ND.ScaledDotProductAttention(SplitHeads(query, heads), SplitHeads(key, heads), SplitHeads(value, heads), options));
    }

    protected abstract TextNetwork SequenceClassifier(Weights weights, int labels);

    /// <summary>The base model under a head, which may be new where the base model never is.</summary>
    protected Part Body(Weights weights) => (weights with { NewDeviation = null }).Part(Prefix, Base);

    private sealed class TokenClassifier(EncoderArchitecture model, Weights weights, int labels) : TextNetwork(
        model.Dimensions,
        model.Body(weights),
        Dropout("dropout", model.HeadDropout),
        weights.Dense("classifier", model.Dimensions.Width, labels))
    {
        private readonly string _body = model.Prefix;

        protected override NDarray Compute(Tokens tokens) => Run("classifier", Run("dropout", Run(_body, tokens)));
    }
}
