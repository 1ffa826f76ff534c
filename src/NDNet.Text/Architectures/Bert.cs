namespace NDNet.Text;

/// <summary>BERT: learned positions and token types, and a LayerNorm after each residual sum.</summary>
internal class Bert : EncoderArchitecture
{
    private readonly int _vocabulary, _types, _layers, _heads, _innerWidth;
    private readonly double _eps, _dropout, _attentionDropout;
    private readonly Func<NDarray, NDarray> _activation;

    public Bert(ModelConfig config)
        : this(config, "bert", vocabulary: 30522, padId: 0)
    {
    }

    protected Bert(ModelConfig config, string prefix, int vocabulary, int padId)
        : base(config, prefix)
    {
        _vocabulary = config.Size("vocab_size", vocabulary);
        Width = config.Size("hidden_size", 768);
        Positions = config.Size("max_position_embeddings", 512);
        _types = config.Size("type_vocab_size", 2);
        _layers = config.Size("num_hidden_layers", 12);
        _heads = config.Divisor("num_attention_heads", 12, Width);
        _innerWidth = config.Size("intermediate_size", 3072);
        _activation = ReadActivation("hidden_act", "gelu");
        _eps = config.NotNegative("layer_norm_eps", 1e-12);
        _dropout = config.Probability("hidden_dropout_prob", 0.1);
        _attentionDropout = config.Probability("attention_probs_dropout_prob", 0.1);
        HeadDropout = config.Probability("classifier_dropout", _dropout);
        PadId = ReadPadId(_vocabulary, padId);
    }

    public override Dimensions Dimensions => new(_vocabulary, Width, Positions, HasTokenTypes: true);

    protected override double HeadDropout { get; }

    protected int Width { get; }

    protected int Positions { get; }

    /// <summary>The position whose row gets no gradient.</summary>
    protected virtual int? PaddingPosition => null;

    public override TextNetwork Base(Weights weights) => new BertModel(this, weights);

    protected virtual NDarray PositionIds(NDarray ids) => ND.Arange(ids.Shape[1]).Beside(ids);

    protected override TextNetwork SequenceClassifier(Weights weights, int labels)
    {
        // The pooler lies in the base model, but only this head uses it.
        Part body = Body(weights);
        body.Layer.Set("pooler", new BertPooler(this, weights[Prefix]["pooler"]));
        return new BertForSequenceClassification(this, body, weights, labels);
    }

    private sealed class BertForSequenceClassification(Bert bert, Part body, Weights weights, int labels) : TextNetwork(
        bert.Dimensions, body, Dropout("dropout", bert.HeadDropout), weights.Dense("classifier", bert.Width, labels))
    {
        protected override NDarray Compute(Tokens tokens) => Run("classifier", Run("dropout", Run("bert.pooler", Run("bert", tokens))));
    }

    private sealed class BertPooler(Bert bert, Weights weights) : Block(weights.Dense("dense", bert.Width, bert.Width))
    {
        protected override NDarray Compute(NDarray x) => Run("dense", x.At(.., 0)).Tanh();
    }

    private sealed class BertModel(Bert bert, Weights weights) : TextNetwork(
        bert.Dimensions,
        weights.Part("embeddings", own => new BertEmbeddings(bert, own)),
        weights.Part("encoder", own => new BertEncoder(bert, own)))
    {
        protected override NDarray Compute(Tokens tokens) => Run("encoder", Run("embeddings", tokens.Ids, tokens.Types), tokens.KeyMask);
    }

    private sealed class BertEmbeddings(Bert bert, Weights weights) : Block(
        weights.Embedding("word_embeddings", bert._vocabulary, bert.Width, bert.PadId),
        weights.Embedding("position_embeddings", bert.Positions, bert.Width, bert.PaddingPosition),
        weights.Embedding("token_type_embeddings", bert._types, bert.Width),
        weights.LayerNorm("LayerNorm", bert.Width, bert._eps),
        Dropout("dropout", bert._dropout))
    {
        private readonly Bert _bert = bert;

        internal override IReadOnlyList<string> InputNames(string method) => ["input_ids", "token_type_ids"];

        protected override IReadOnlyList<NDarray> Compute(IReadOnlyList<NDarray> inputs)
        {
            Require(inputs is [{ Rank: 2 }] or [{ Rank: 2 }, _], $"{Kind}: expected input_ids (batch, time), and perhaps token_type_ids.");
            NDarray ids = inputs[0], types = inputs.ElementAtOrDefault(1) ?? ND.Zeros([1], DType.Int64).Beside(ids);
            NDarray sum = Run("word_embeddings", ids) + Run("token_type_embeddings", types)
                + Run("position_embeddings", _bert.PositionIds(ids));
            return [Run("dropout", Run("LayerNorm", sum))];
        }
    }

    private sealed class BertEncoder(Bert bert, Weights weights)
        : MaskedBlock(weights.List("layer", bert._layers, (own, _) => new BertLayer(bert, own)))
    {
        protected override NDarray Compute(NDarray x, NDarray? mask) => RunEach("layer", x, mask);
    }

    private sealed class BertLayer(Bert bert, Weights weights) : MaskedBlock(
        weights.Part("attention", own => new BertAttention(bert, own)),
        weights.Part("intermediate", own => new BertIntermediate(bert, own)),
        weights.Part("output", own => new BertOutput(bert, own, bert._innerWidth)))
    {
        protected override NDarray Compute(NDarray x, NDarray? mask)
        {
            NDarray attended = Run("attention", x, mask);
            return Run("output", Run("intermediate", attended), attended);
        }
    }

    private sealed class BertAttention(Bert bert, Weights weights) : MaskedBlock(
        weights.Part("self", own => new BertSelfAttention(bert, own)),
        weights.Part("output", own => new BertOutput(bert, own, bert.Width)))
    {
        protected override NDarray Compute(NDarray x, NDarray? mask) => Run("output", Run("self", x, mask), x);
    }

    private sealed class BertSelfAttention(Bert bert, Weights weights) : MaskedBlock(
        weights.Dense("query", bert.Width, bert.Width),
        weights.Dense("key", bert.Width, bert.Width),
        weights.Dense("value", bert.Width, bert.Width),
        Dropout("dropout", bert._attentionDropout))
    {
        private readonly int _heads = bert._heads;

        protected override NDarray Compute(NDarray x, NDarray? mask) =>
            Attend(Run("query", x), Run("key", x), Run("value", x), _heads, mask, Descend("dropout"));
    }

    private sealed class BertIntermediate(Bert bert, Weights weights) : Block(weights.Dense("dense", bert.Width, bert._innerWidth))
    {
        private readonly Func<NDarray, NDarray> _activation = bert._activation;

        protected override NDarray Compute(NDarray x) => _activation(Run("dense", x));
    }

    private sealed class BertOutput(Bert bert, Weights weights, int inputs) : Block(
        weights.Dense("dense", inputs, bert.Width),
        weights.LayerNorm("LayerNorm", bert.Width, bert._eps),
        Dropout("dropout", bert._dropout))
    {
        protected override IReadOnlyList<NDarray> Compute(IReadOnlyList<NDarray> inputs)
        {
            Require(inputs.Count == 2, $"{Kind}: expected hidden states and a residual, got {inputs.Count} inputs.");
            return [Run("LayerNorm", Run("dropout", Run("dense", inputs[0])) + inputs[1])];
        }
    }
}
