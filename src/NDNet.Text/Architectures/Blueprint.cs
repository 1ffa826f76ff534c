using System.Globalization;
using NDNet.Autograd;
using NDNet.Layers;

namespace NDNet.Text;

/// <summary>All that decides a pretrained model's layers, apart from their parameters.</summary>
/// <param name="Config">The contents of config.json.</param>
/// <param name="Generation">Those of generation_config.json.</param>
/// <param name="NewLabels">As for <see cref="PretrainedModel.Open"/>.</param>
/// <param name="DropsHead">The same.</param>
internal sealed record Blueprint(ModelConfig Config, ModelConfig Generation, IReadOnlyList<string>? NewLabels, bool DropsHead)
{
    private const int MostUnnamedLabels = 1 << 20;

    /// <summary>The heads of pretraining, and the pooler where no classifier has taken it.</summary>
    private static readonly string[] UnusedHeads = ["pooler", "cls", "lm_head", "vocab_transform", "vocab_layer_norm", "vocab_projector"];

    /// <summary>The model, in evaluation mode.</summary>
    /// <param name="open">Given the base model's prefix, it gives the tensors.</param>
    public TextNetwork Build(Func<string, TensorSource> open)
    {
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        var (architecture, kind) = Families.Identify(Config);
        var weights = new Weights(open(architecture.Prefix));
        bool hasNewHead = NeedsNewHead(kind);
        if (hasNewHead)
        {
            Require(NewLabels is [_, ..], $"A new head needs at least one label.");
            Require(architecture is EncoderArchitecture, $"Only BERT and its kin take a new head for labels, not a language model.");
            kind = ModelKind.SequenceClassifier;
            weights = weights with { NewDeviation = Config.Positive("initializer_range", 0.02) };
            weights.Source.Discard("classifier.weight", "classifier.bias", "classifier.out_proj");
        }
        else if (DropsHead && NewLabels is null)
        {
            kind = ModelKind.Encoder;
            weights.Source.Discard("classifier", "pre_classifier");
        }

        ModelDescription description = Describe(architecture, kind, hasNewHead);
        TextNetwork model = kind != ModelKind.Encoder ? architecture.WithHead(kind, weights, description.Labels?.Count ?? 0)
            : weights.Source.HasBasePrefix ? new Headless(architecture, weights)
            : architecture.Base(weights);
        weights.Source.Discard(UnusedHeads);
        weights.Source.WarnOfUnused();
        model.Origin = (this, description);
        model.Eval();
        return model;
    }

    /// <summary>Those of a trained head that the new labels displace; null if there is none.</summary>
    public string[]? ReplacedLabels() =>
        Families.Identify(Config).Kind is (ModelKind.SequenceClassifier or ModelKind.TokenClassifier) and var kind && NeedsNewHead(kind)
            ? Labels()
            : null;

    private static IEnumerable<string> Ids(int count) => Enumerable.Range(0, count).Select(id => id.ToString(CultureInfo.InvariantCulture));

    /// <summary>A head whose classes were never named is taken to be for any labels of that number.</summary>
    private static bool IsHeadFor(IReadOnlyList<string> labels, string[] stored) => stored.SequenceEqual(labels)
        || (stored.Length == labels.Count && stored.All(label => label.StartsWith("LABEL_", StringComparison.Ordinal)));

    private bool NeedsNewHead(ModelKind kind) =>
        NewLabels is not null && !(kind == ModelKind.SequenceClassifier && IsHeadFor(NewLabels, Labels()));

    private ModelDescription Describe(Architecture architecture, ModelKind kind, bool hasNewHead)
    {
        bool hasOwnClassifier = !hasNewHead && kind is ModelKind.SequenceClassifier or ModelKind.TokenClassifier;
        string? problem = hasOwnClassifier ? Config.Text("problem_type") : null;
        Config.Supports("problem_type", problem is null or "regression" or "single_label_classification" or "multi_label_classification");
        return new(
            kind,
            NewLabels ?? (hasOwnClassifier ? Labels() : null),
            architecture.Dimensions,
            Generation.Ids("pad_token_id") is [int padding, ..] ? padding : architecture.PadId,
            Generation.Ids("eos_token_id") is [_, ..] ends ? ends : architecture.EosIds,
            problem);
    }

    private string[] Labels()
    {
        if (Config.Section("id2label") is { } names)
        {
            return [.. Ids(names.Keys.Count()).Select(id => names.Text(id) ?? throw names.Lacks(id))];
        }

        int count = Config.Size("num_labels", 2);
        Config.Supports("num_labels", count <= MostUnnamedLabels);
        return [.. Ids(count).Select(id => $"LABEL_{id}")];
    }
}

/// <summary>A base model whose head is left out. It keeps the prefix, so that its parameters keep the checkpoint's names.</summary>
internal sealed class Headless(Architecture architecture, Weights weights)
    : TextNetwork(architecture.Dimensions, weights.Part(architecture.Prefix, architecture.Base))
{
    private readonly string _body = architecture.Prefix;

    protected override NDarray Compute(Tokens tokens) => Run(_body, tokens);
}
