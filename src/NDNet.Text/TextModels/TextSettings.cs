using NDNet.IO;

namespace NDNet.Text;

/// <summary>What turns a classifier's logits into its scores.</summary>
internal enum ScoreFunction
{
    Softmax,
    Sigmoid,

    /// <summary>For a regression.</summary>
    Identity,
}

/// <summary>All that a text model knows beside its layers and its tokenizer. Its file keeps every one of these.</summary>
internal sealed record TextSettings
{
    public Pooling Pooling { get; init; }

    public bool Normalize { get; init; } = true;

    public IReadOnlyList<string>? Labels { get; init; }

    public ScoreFunction Scores { get; init; }

    /// <summary>Null if only the model's own limit applies.</summary>
    public int? MaxLength { get; init; }

    /// <summary>Whether a text that is too long loses its start, and not its end.</summary>
    public bool KeepsEnd { get; init; }

    /// <summary>Whether a text first loses the white space at its two ends.</summary>
    public bool Trims { get; init; }

    public int PadId { get; init; }

    /// <summary>The ids after which nothing more is generated.</summary>
    public IReadOnlyList<int> EndIds { get; init; } = [];

    /// <summary>Whether the model gives logits for the next token, which look like a vector for each token. Null if unknown.</summary>
    public bool? IsLanguageModel { get; init; }

    /// <summary>The Jinja source that came with the model. It is recognised, and never run.</summary>
    public string? ChatTemplate { get; init; }

    /// <summary>What that source calls bos_token.</summary>
    public string? StartToken { get; init; }

    /// <summary>What a tokenizer alone suggests, by the usual names of its added tokens.</summary>
    public static TextSettings For(Tokenizer tokenizer)
    {
        ArgumentNullException.ThrowIfNull(tokenizer);
        return new()
        {
            PadId = IdsOf("[PAD]", "<pad>").FirstOrDefault(),
            EndIds = IdsOf("</s>", "<eos>", "<|endoftext|>", "<|end_of_text|>", "<|im_end|>", "<|eot_id|>"),
        };

        int[] IdsOf(params string[] tokens) => [.. tokens.Select(tokenizer.AddedIdOf).OfType<int>()];
    }

    /// <summary>With what a pretrained model's folder said; for another model, as they are.</summary>
    public TextSettings With(ModelDescription? model) => model is null ? this : this with
    {
        Labels = model.Labels is { } labels ? Checked(labels, "config.json's id2label") : null,
        Scores = model.ProblemType switch
        {
            "multi_label_classification" => ScoreFunction.Sigmoid,
            "regression" => ScoreFunction.Identity,
            _ => ScoreFunction.Softmax,
        },

        // The mask hides padding, so any id can stand in for one that the model has no embedding for.
        PadId = (model.PadId ?? PadId) is var padding && padding < model.Dimensions.Vocabulary ? padding : 0,
        EndIds = [.. model.EosIds.Union(EndIds)],
        IsLanguageModel = model.Kind == ModelKind.LanguageModel,
    };

    /// <summary>With the options that are not null.</summary>
    public TextSettings With(TextModelOptions options)
    {
        Require(Enum.IsDefined(options.Pooling ?? Pooling), $"TextModel: there is no pooling {options.Pooling}.");
        Require(options.MaxLength is null or > 0, $"TextModel: max_length must be positive, got {options.MaxLength}.");
        return this with
        {
            Pooling = options.Pooling ?? Pooling,
            Normalize = options.Normalize ?? Normalize,
            Labels = options.Labels is { } labels ? Checked(labels) : Labels,
            Scores = options.MultiLabel is not { } isMultiLabel ? Scores : isMultiLabel ? ScoreFunction.Sigmoid : ScoreFunction.Softmax,
            MaxLength = options.MaxLength ?? MaxLength,
        };
    }

    /// <summary>A copy that nobody can change.</summary>
    public static IReadOnlyList<string> Checked(IReadOnlyList<string> labels, string source = "labels")
    {
        Require(labels.Count > 0, $"TextModel: {source} must name at least one class.");
        var seen = new HashSet<string>();
        foreach (string label in labels)
        {
            Names.Checked(label, "TextModel: a label");
            Require(seen.Add(label), $"TextModel: {source} must name each class once, but {Names.Quote(label)} comes twice.");
        }

        return labels.ToList().AsReadOnly();
    }

    /// <summary>The first few, for a message.</summary>
    public static string Listed(IReadOnlyList<string> labels) =>
        string.Join(", ", labels.Take(10).Select(label => Names.Quote(label))) + (labels.Count > 10 ? ", …" : "");
}
