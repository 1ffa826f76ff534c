using NDNet.Layers;

namespace NDNet.Text;

/// <summary>Llama: rotary positions, grouped heads, an RMSNorm before each branch, and a gated feed-forward layer.</summary>
internal class Llama : DecoderArchitecture
{
    private readonly int _width, _heads, _keyHeads, _headSize, _innerWidth;
    private readonly double _eps, _attentionDropout;
    private readonly Biases _biases;
    private readonly RotaryScaling _rotary;
    private readonly Func<NDarray, NDarray> _activation;

    public Llama(ModelConfig config)
        : this(config, new(32000, 11008, 2048), ReadBiases(config)) => EosIds = config.Ids("eos_token_id", 2);

    protected Llama(ModelConfig config, Defaults defaults, Biases biases)
        : base(config, "model", defaults.Vocabulary, isTied: false)
    {
        _width = config.Size("hidden_size", 4096);
        LayerCount = config.Size("num_hidden_layers", 32);
        _heads = config.Has("head_dim") ? config.Size("num_attention_heads", 32) : config.Divisor("num_attention_heads", 32, _width);
        _keyHeads = config.Divisor("num_key_value_heads", _heads, _heads);
        _headSize = config.Size("head_dim", _width / _heads);
        config.Supports(
            "head_dim", _headSize % 2 == 0 && (long)_heads * _headSize <= 1 << 20, "It must be even, and of a real model's size.");
        _innerWidth = config.Size("intermediate_size", defaults.InnerWidth);
        _activation = ReadActivation("hidden_act", "silu");
        _eps = config.NotNegative("rms_norm_eps", 1e-6);
        _attentionDropout = config.Probability("attention_dropout", 0);
        _biases = biases;
        PadId = ReadPadId(Vocabulary);
        _rotary = RotaryScaling.Read(config, _headSize, config.Size("max_position_embeddings", defaults.Positions));
    }

    public override Dimensions Dimensions => new(Vocabulary, _width, _rotary.MaxLength, IsCausal: true);

    public override (string Suffix, ModelKind Kind)[] Classes => [("ForCausalLM", ModelKind.LanguageModel), ("Model", ModelKind.Encoder)];

    protected override string TokenEmbedding => "embed_tokens";

    protected int LayerCount { get; }

    public override TextNetwork Base(Weights weights) => new LlamaModel(this, weights);

    private static Biases ReadBiases(ModelConfig config) =>
        new(config.Flag("attention_bias", false), config.Flag("attention_bias", false), config.Flag("mlp_bias", false));

    /// <summary>The sizes for a configuration that leaves them out.</summary>
    protected readonly record struct Defaults(int Vocabulary, int InnerWidth, int Positions);

    /// <summary>Which projections have biases.</summary>
    protected readonly record struct Biases(bool QueryKeyValue, bool Output, bool FeedForward);

    /// <summary>Like the original, it takes token types and ignores them, since some of its tokenizers make them.</summary>
    private sealed class LlamaModel(Llama llama, Weights weights) : TextNetwork(
        llama.Dimensions,
        weights.Embedding("embed_tokens", llama.Vocabulary, llama._width, llama.PadId),
        weights.List("layers", llama.LayerCount, (own, _) => new LlamaDecoderLayer(llama, own)),
        weights.RmsNorm("norm", llama._width, llama._eps))
    {
        protected override NDarray Compute(Tokens tokens) => Run("norm", RunEach("layers", Run("embed_tokens", tokens.Ids), tokens.Mask));
    }

    private sealed class LlamaDecoderLayer(Llama llama, Weights weights) : MaskedBlock(
        weights.Part("self_attn", own => new LlamaAttention(llama, own)),
        weights.Part("mlp", own => new LlamaMLP(llama, own)),
        weights.RmsNorm("input_layernorm", llama._width, llama._eps),
        weights.RmsNorm("post_attention_layernorm", llama._width, llama._eps))
    {
        protected override NDarray Compute(NDarray x, NDarray? mask)
        {
            NDarray attended = x + Run("self_attn", Run("input_layernorm", x), mask);
            return attended + Run("mlp", Run("post_attention_layernorm", attended));
        }
    }

    private sealed class LlamaAttention(Llama llama, Weights weights) : MaskedBlock(
        weights.Dense("q_proj", llama._width, llama._heads * llama._headSize, llama._biases.QueryKeyValue),
        weights.Dense("k_proj", llama._width, llama._keyHeads * llama._headSize, llama._biases.QueryKeyValue),
        weights.Dense("v_proj", llama._width, llama._keyHeads * llama._headSize, llama._biases.QueryKeyValue),
        new("attend", new CausalAttention(llama._rotary.MaxLength, llama._attentionDropout)),
        weights.Dense("o_proj", llama._heads * llama._headSize, llama._width, llama._biases.Output))
    {
        private readonly Llama _llama = llama;

        protected override NDarray Compute(NDarray x, NDarray? mask)
        {
            NDarray positions = CausalAttention.Positions(x, _llama._rotary.MaxLength);
            NDarray query = ND.RotaryEmbedding(Heads("q_proj", _llama._heads), positions, _llama._rotary.Options);
            NDarray key = ND.RotaryEmbedding(Heads("k_proj", _llama._keyHeads), positions, _llama._rotary.Options);
            return Run("o_proj", CausalAttention.MergeHeads(Run("attend", query, key, Heads("v_proj", _llama._keyHeads), mask)));

            NDarray Heads(string projection, int count) => CausalAttention.SplitHeads(Run(projection, x), count);
        }
    }

    private sealed class LlamaMLP(Llama llama, Weights weights) : Block(
        weights.Dense("gate_proj", llama._width, llama._innerWidth, llama._biases.FeedForward),
        weights.Dense("up_proj", llama._width, llama._innerWidth, llama._biases.FeedForward),
        weights.Dense("down_proj", llama._innerWidth, llama._width, llama._biases.FeedForward))
    {
        private readonly Func<NDarray, NDarray> _activation = llama._activation;

        protected override NDarray Compute(NDarray x) => Run("down_proj", _activation(Run("gate_proj", x)) * Run("up_proj", x));
    }
}
