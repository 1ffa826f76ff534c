using NDNet.Layers;

namespace NDNet.Text;

/// <summary>How the vectors of a text's tokens become one vector. Padding never counts.</summary>
public enum Pooling
{
    /// <summary>Their mean.</summary>
    Mean,

    /// <summary>That of the first token, which is BERT's [CLS].</summary>
    Cls,

    /// <summary>The largest value of each feature.</summary>
    Max,

    /// <summary>That of the last token, which in a decoder has seen all the others.</summary>
    Last,
}

/// <summary>The settings of a <see cref="TextModel"/>. One from a folder or a file keeps its own wherever one is null.</summary>
public sealed record TextModelOptions
{
    /// <summary>For a model that gives a vector for each token; by default the mean.</summary>
    public Pooling? Pooling { get; init; }

    /// <summary>Whether embeddings are scaled to length 1, as they are by default.</summary>
    public bool? Normalize { get; init; }

    /// <summary>The names of a classifier's classes, in the order of its outputs.</summary>
    public IReadOnlyList<string>? Labels { get; init; }

    /// <summary>Whether a text may have any number of the labels, so that each gets a sigmoid in place of the softmax.</summary>
    public bool? MultiLabel { get; init; }

    /// <summary>The most tokens of a text, special ones included; by default the most that the model is known to take.</summary>
    public int? MaxLength { get; init; }

    /// <summary>
    /// The narrow form to <see cref="Quantization.Quantize">quantize</see> the model to. A folder's is then never in memory as float32,
    /// and a new head for <see cref="Labels"/> stays float32, so that it can train.
    /// </summary>
    public WeightFormat? Weights { get; init; }

    /// <summary>With <see cref="Weights"/>: what to leave as it is, as in <see cref="QuantizeOptions.Skip"/>.</summary>
    public IReadOnlyList<string> Skip { get; init; } = [];

    /// <summary>Where the model runs. It is not saved.</summary>
    public Device Device { get; init; } = Device.Cpu;

    /// <summary>Overrides <see cref="ND.Threads"/> for each call. A busy server does best with 1. It is not saved.</summary>
    public int? Threads { get; init; }
}
