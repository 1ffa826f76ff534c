using NDNet.Layers;

namespace NDNet.Text;

/// <summary>A family of models, with the settings of one configuration. Making one refuses what is not supported.</summary>
/// <param name="config">The contents of config.json.</param>
/// <param name="prefix">The name of the base model under a head, as "bert".</param>
internal abstract class Architecture(ModelConfig config, string prefix)
{
    public string Prefix => prefix;

    public abstract Dimensions Dimensions { get; }

    /// <summary>How each class of transformers ends, and what it is loaded as. The first is for a configuration that names none.</summary>
    public abstract (string Suffix, ModelKind Kind)[] Classes { get; }

    public int? PadId { get; protected init; }

    public int[] EosIds { get; protected init; } = [];

    /// <summary>The model without a head.</summary>
    public abstract TextNetwork Base(Weights weights);

    /// <summary>The model with a head of a kind that <see cref="Classes"/> lists.</summary>
    /// <param name="kind">Which head.</param>
    /// <param name="weights">The whole checkpoint.</param>
    /// <param name="labels">A classifier's number of outputs.</param>
    public abstract TextNetwork WithHead(ModelKind kind, Weights weights, int labels);

    /// <summary>Which of a setting's two names counts: the one that all architectures share, if it is there.</summary>
    protected string Named(string common, string own) => config.Has(common) ? common : own;

    protected Func<NDarray, NDarray> ReadActivation(string name, string absent) => Activation.Named((config.Text(name) ?? absent) switch
    {
        "gelu" or "gelu_python" => "gelu",
        "gelu_new" or "gelu_fast" or "gelu_pytorch_tanh" => "gelu_tanh",
        "silu" or "swish" => "silu",
        "relu" => "relu",
        "tanh" => "tanh",
        _ => throw config.Unsupported(name),
    }).Apply;

    /// <summary>For an embedding whose row of padding gets no gradient, and so must exist.</summary>
    protected int? ReadPadId(int vocabulary, params int[] absent) => config.Ids("pad_token_id", absent) switch
    {
        [] => null,
        [int id] when id < vocabulary => id,
        _ => throw config.Wrong("pad_token_id", "an id in the vocabulary"),
    };
}
