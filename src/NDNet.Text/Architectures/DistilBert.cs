namespace NDNet.Text;

/// <summary>DistilBERT: BERT's blocks under other names, with no token types and no dropout after attention.</summary>
internal sealed class DistilBert : EncoderArchitecture
{
    private const double Eps = 1e-12;

    private readonly int _vocabulary, _width, _positions, _layers, _heads, _innerWidth;
    private readonly double _dropout, _attentionDropout, _classifierDropout;
    private readonly Func<NDarray, NDarray> _activation;

    public DistilBert(ModelConfig config)
        : base(config, "distilbert")
    {
        _vocabulary = config.Size("vocab_size", 30522);
        _width = config.Size(Named("hidden_size", "dim"), 768);
        _positions = config.Size("max_position_embeddings", 512);
        _layers = config.Size(Named("num_hidden_layers", "n_layers"), 6);
        _heads = config.Divisor(Named("num_attention_heads", "n_heads"), 12, _width);
        _innerWidth = config.Size("hidden_dim", 3072);
        _activation = ReadActivation("activation", "gelu");
        _dropout = config.Probability("dropout", 0.1);
        _attentionDropout = config.Probability("attention_dropout", 0.1);
        _classifierDropout = config.Probability("seq_classif_dropout", 0.2);
        PadId = ReadPadId(_vocabulary, 0);
    }

    public override Dimensions Dimensions => new(_vocabulary, _width, _positions);

    protected override double HeadDropout => _dropout;

    public override TextNetwork Base(Weights weights) => new DistilBertModel(this, weights);

    protected override TextNetwork SequenceClassifier(Weights weights, int labels) =>
        new DistilBertForSequenceClassification(this, weights, labels);

    private sealed class DistilBertForSequenceClassification(DistilBert bert, Weights weights, int labels) : TextNetwork(
        bert.Dimensions,
        bert.Body(weights),
        weights.Dense("pre_classifier", bert._width, bert._width),
        weights.Dense("classifier", bert._width, labels),
        Dropout("dropout", bert._classifierDropout))
    {
        protected override NDarray Compute(Tokens tokens) =>
            Run("classifier", Run("dropout", Run("pre_classifier", Run("distilbert", tokens).At(.., 0)).Relu()));
    }

    /// <summary>Like the original, it takes token types and ignores them, since BERT's tokenizer makes them.</summary>
    private sealed class DistilBertModel(DistilBert bert, Weights weights) : TextNetwork(
        bert.Dimensions,
        weights.Part("embeddings", own => new Embeddings(bert, own)),
        weights.Part("transformer", own => new Transformer(bert, own)))
    {
        protected override NDarray Compute(Tokens tokens) => Run("transformer", Run("embeddings", tokens.Ids), tokens.KeyMask);
    }

    private sealed class Embeddings(DistilBert bert, Weights weights) : Block(
        weights.Embedding("word_embeddings", bert._vocabulary, bert._width, bert.PadId),
        weights.Embedding("position_embeddings", bert._positions, bert._width),
        weights.LayerNorm("LayerNorm", bert._width, Eps),
        Dropout("dropout", bert._dropout))
    {
        protected override NDarray Compute(NDarray x)
        {
            Require(x.Rank == 2, $"{Kind}: expected input_ids of shape (batch, time), got {x.Shape}.");
            NDarray sum = Run("word_embeddings", x) + Run("position_embeddings", ND.Arange(x.Shape[1]).Beside(x));
            return Run("dropout", Run("LayerNorm", sum));
        }
    }

    private sealed class Transformer(DistilBert bert, Weights weights)
        : MaskedBlock(weights.List("layer", bert._layers, (own, _) => new TransformerBlock(bert, own)))
    {
        protected override NDarray Compute(NDarray x, NDarray? mask) => RunEach("layer", x, mask);
    }

    private sealed class TransformerBlock(DistilBert bert, Weights weights) : MaskedBlock(
        weights.Part("attention", own => new DistilBertSelfAttention(bert, own)),
        weights.LayerNorm("sa_layer_norm", bert._width, Eps),
        weights.Part("ffn", own => new FeedForward(bert, own)),
        weights.LayerNorm("output_layer_norm", bert._width, Eps))
    {
        protected override NDarray Compute(NDarray x, NDarray? mask)
        {
            NDarray attended = Run("sa_layer_norm", Run("attention", x, mask) + x);
            return Run("output_layer_norm", Run("ffn", attended) + attended);
        }
    }

    private sealed class DistilBertSelfAttention(DistilBert bert, Weights weights) : MaskedBlock(
        weights.Dense("q_lin", bert._width, bert._width),
        weights.Dense("k_lin", bert._width, bert._width),
        weights.Dense("v_lin", bert._width, bert._width),
        weights.Dense("out_lin", bert._width, bert._width),
        Dropout("dropout", bert._attentionDropout))
    {
        private readonly int _heads = bert._heads;

        protected override NDarray Compute(NDarray x, NDarray? mask) =>
            Run("out_lin", Attend(Run("q_lin", x), Run("k_lin", x), Run("v_lin", x), _heads, mask, Descend("dropout")));
    }

    private sealed class FeedForward(DistilBert bert, Weights weights) : Block(
        weights.Dense("lin1", bert._width, bert._innerWidth),
        weights.Dense("lin2", bert._innerWidth, bert._width),
        Dropout("dropout", bert._dropout))
    {
        private readonly Func<NDarray, NDarray> _activation = bert._activation;

        protected override NDarray Compute(NDarray x) => Run("dropout", Run("lin2", _activation(Run("lin1", x))));
    }
}
