using NDNet.Layers;

namespace NDNet.Text;

/// <summary>What the language models share: a head that turns hidden states into the logits of the next token.</summary>
internal abstract class DecoderArchitecture : Architecture
{
    private const string HeadWeight = "lm_head.weight";

    private readonly bool _isTied;

    protected DecoderArchitecture(ModelConfig config, string prefix, int vocabulary, bool isTied)
        : base(config, prefix)
    {
        Vocabulary = config.Size("vocab_size", vocabulary);
        _isTied = config.Flag("tie_word_embeddings", isTied);
    }

    protected int Vocabulary { get; }

    /// <summary>What the base model calls its embedding of tokens.</summary>
    protected abstract string TokenEmbedding { get; }

    public override TextNetwork WithHead(ModelKind kind, Weights weights, int labels)
    {
        string table = $"{Prefix}.{TokenEmbedding}.weight";
        if (_isTied)
        {
            // A tied weight is stored under either of its names, or under both.
            weights.Source.Rename(HeadWeight, table);
        }

        Part body = weights.Part(Prefix, Base);
        StateArray embedding = body.Layer.Descend(TokenEmbedding).Members.State("weight")!;
        StateArray head = _isTied && !weights.Source.Has(HeadWeight) ? embedding : weights.Take(HeadWeight, embedding.Shape);
        if (_isTied && !ReferenceEquals(head, embedding))
        {
            if (UnreadMatrix.AreEqual(head.Live, embedding.Live))
            {
                head = embedding;
            }
            else
            {
                Warnings.Warn($"config.json ties '{HeadWeight}' to '{table}', but their values differ. They are kept apart.");
            }
        }

        return new LanguageModel(Dimensions, body, new("lm_head", new Dense(head, bias: null)));
    }

    private sealed class LanguageModel(Dimensions dimensions, Part body, Part head) : TextNetwork(dimensions, body, head)
    {
        private readonly string _body = body.Name;

        protected override NDarray Compute(Tokens tokens) => Run("lm_head", Run(_body, tokens));
    }
}
