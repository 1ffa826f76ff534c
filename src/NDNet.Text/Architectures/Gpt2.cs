using NDNet.Layers;

namespace NDNet.Text;

/// <summary>GPT-2: learned positions, a LayerNorm before each branch, and one projection for queries, keys and values.</summary>
internal sealed class Gpt2 : DecoderArchitecture
{
    private readonly int _width, _positions, _layers, _heads, _innerWidth;
    private readonly double _eps, _embeddingDropout, _attentionDropout, _residualDropout, _scale;
    private readonly bool _scalesByDepth;
    private readonly Func<NDarray, NDarray> _activation;

    public Gpt2(ModelConfig config)
        : base(config, "transformer", vocabulary: 50257, isTied: true)
    {
        config.SupportsNone("add_cross_attention");
        _width = config.Size(Named("hidden_size", "n_embd"), 768);
        _positions = config.Size(Named("max_position_embeddings", "n_positions"), 1024);
        _layers = config.Size(Named("num_hidden_layers", "n_layer"), 12);
        _heads = config.Divisor(Named("num_attention_heads", "n_head"), 12, _width);
        _innerWidth = config.Size("n_inner", 4 * _width);
        _activation = ReadActivation("activation_function", "gelu_new");
        _eps = config.NotNegative("layer_norm_epsilon", 1e-5);
        _embeddingDropout = config.Probability("embd_pdrop", 0.1);
        _attentionDropout = config.Probability("attn_pdrop", 0.1);
        _residualDropout = config.Probability("resid_pdrop", 0.1);
        _scale = config.Flag("scale_attn_weights", true) ? 1 / Math.Sqrt(_width / _heads) : 1;
        _scalesByDepth = config.Flag("scale_attn_by_inverse_layer_idx", false);
        PadId = config.Ids("pad_token_id") is [int padding, ..] ? padding : null;
        EosIds = config.Ids("eos_token_id", 50256);
    }

    public override Dimensions Dimensions => new(Vocabulary, _width, _positions, IsCausal: true);

    public override (string Suffix, ModelKind Kind)[] Classes => [("LMHeadModel", ModelKind.LanguageModel), ("Model", ModelKind.Encoder)];

    protected override string TokenEmbedding => "wte";

    public override TextNetwork Base(Weights weights) => new GPT2Model(this, weights);

    private static Part Projection(Weights weights, string name, int inputs, int outputs) =>
        weights.Part(name, own => new TransposedDense(own.Take("weight", [inputs, outputs]), own.Take("bias", [outputs])));

    private sealed class GPT2Model(Gpt2 gpt, Weights weights) : TextNetwork(
        gpt.Dimensions,
        weights.Embedding("wte", gpt.Vocabulary, gpt._width),
        weights.Embedding("wpe", gpt._positions, gpt._width),
        Dropout("drop", gpt._embeddingDropout),
        weights.List("h", gpt._layers, (own, index) => new GPT2Block(gpt, own, index)),
        weights.LayerNorm("ln_f", gpt._width, gpt._eps))
    {
        protected override NDarray Compute(Tokens tokens)
        {
            NDarray x = Run("wte", tokens.Ids) + Run("wpe", CausalAttention.Positions(tokens.Ids, Dimensions.MaxLength));

            // Token types have no table of their own.
            x = tokens.Types is null ? x : x + Run("wte", tokens.Types);
            return Run("ln_f", RunEach("h", Run("drop", x), tokens.Mask));
        }
    }

    private sealed class GPT2Block(Gpt2 gpt, Weights weights, int index) : MaskedBlock(
        weights.LayerNorm("ln_1", gpt._width, gpt._eps),
        weights.Part("attn", own => new GPT2Attention(gpt, own, gpt._scalesByDepth ? gpt._scale / (index + 1) : gpt._scale)),
        weights.LayerNorm("ln_2", gpt._width, gpt._eps),
        weights.Part("mlp", own => new GPT2MLP(gpt, own)))
    {
        protected override NDarray Compute(NDarray x, NDarray? mask)
        {
            NDarray attended = x + Run("attn", Run("ln_1", x), mask);
            return attended + Run("mlp", Run("ln_2", attended));
        }
    }

    private sealed class GPT2Attention(Gpt2 gpt, Weights weights, double scale) : MaskedBlock(
        Projection(weights, "c_attn", gpt._width, 3 * gpt._width),
        new("attend", new CausalAttention(gpt._positions, gpt._attentionDropout, scale)),
        Projection(weights, "c_proj", gpt._width, gpt._width),
        Dropout("resid_dropout", gpt._residualDropout))
    {
        private readonly int _heads = gpt._heads;

        protected override NDarray Compute(NDarray x, NDarray? mask)
        {
            NDarray[] parts = Array.ConvertAll(Run("c_attn", x).Split(3, axis: 2), part => CausalAttention.SplitHeads(part, _heads));
            return Run("resid_dropout", Run("c_proj", CausalAttention.MergeHeads(Run("attend", [.. parts, mask]))));
        }
    }

    private sealed class GPT2MLP(Gpt2 gpt, Weights weights) : Block(
        Projection(weights, "c_fc", gpt._width, gpt._innerWidth),
        Projection(weights, "c_proj", gpt._innerWidth, gpt._width),
        Dropout("dropout", gpt._residualDropout))
    {
        private readonly Func<NDarray, NDarray> _activation = gpt._activation;

        protected override NDarray Compute(NDarray x) => Run("dropout", Run("c_proj", _activation(Run("c_fc", x))));
    }

    /// <summary>y = x·W + b, with W of shape (in, out) as GPT-2's checkpoints hold it.</summary>
    private sealed class TransposedDense : Block
    {
        public TransposedDense(StateArray weight, StateArray bias)
        {
            Set("weight", weight);
            Set("bias", bias);
        }

        internal override FormattableString Settings => $"{State("weight").Shape[0]}, {State("weight").Shape[1]}";

        protected override NDarray Compute(NDarray x) => ND.Linear(x, State("weight").Transpose(), Members.State("bias"));
    }
}
