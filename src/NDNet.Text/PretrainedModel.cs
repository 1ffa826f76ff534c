using System.Globalization;
using NDNet.Autograd;
using NDNet.Layers;

namespace NDNet.Text;

/// <summary>Opens models that Hugging Face's <c>transformers</c> saved: BERT, DistilBERT, RoBERTa, XLM-RoBERTa, GPT-2, Llama and Qwen2.</summary>
public static class PretrainedModel
{
    /// <summary>The heads of pretraining, and the pooler where no classifier has taken it.</summary>
    private static readonly string[] UnusedHeads = ["pooler", "cls", "lm_head", "vocab_transform", "vocab_layer_norm", "vocab_projector"];

    /// <summary>
    /// Loads a folder with config.json and safetensors, sharded or not, as a float32 model in evaluation mode. Its inputs are
    /// input_ids and, if wanted, attention_mask and token_type_ids, all of shape (batch, time). It gives logits, or the last hidden
    /// state if there is no head. Its parameters have the checkpoint's names, and saving it needs no example.
    /// </summary>
    /// <exception cref="IOException">The folder, its config.json or its safetensors are missing. Nothing is downloaded.</exception>
    /// <exception cref="InvalidDataException">The architecture or a setting is not supported, or a weight is missing.</exception>
    public static Layer Load(string folder) => Open(folder).Model;

    /// <summary>As <see cref="Load"/>, and says what was loaded.</summary>
    /// <param name="folder">The model's.</param>
    /// <param name="newLabels">
    /// If given, the model is a sequence classifier whose last layer is new, whatever head the checkpoint has. So is the hidden layer
    /// before it, if the checkpoint lacks one.
    /// </param>
    /// <param name="dropsHead">Without new labels, whether to load the base model alone, as sentence-transformers does.</param>
    internal static (Layer Model, ModelDescription Description) Open(
        string folder, IReadOnlyList<string>? newLabels = null, bool dropsHead = false)
    {
        ArgumentNullException.ThrowIfNull(folder);
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        var config = ModelConfig.Read(ModelFolder.Config(folder));
        var (architecture, kind) = Families.Identify(config);
        var weights = new Weights(new(folder, architecture.Prefix));
        if (newLabels is not null)
        {
            Require(newLabels.Count > 0, $"A new head needs at least one label.");
            Require(architecture is EncoderArchitecture, $"{folder}: only BERT and its kin take a new classification head, and this is a language model.");
            kind = ModelKind.SequenceClassifier;
            weights = weights with { NewDeviation = config.Positive("initializer_range", 0.02) };
            weights.Stored.Discard("classifier.weight", "classifier.bias", "classifier.out_proj");
        }
        else if (dropsHead)
        {
            kind = ModelKind.Encoder;
            weights.Stored.Discard("classifier", "pre_classifier");
        }

        ModelDescription description = Describe(folder, config, architecture, kind, newLabels);
        TextNetwork model = kind != ModelKind.Encoder ? architecture.WithHead(kind, weights, description.Labels?.Count ?? 0)
            : weights.Stored.HasBasePrefix ? new Headless(architecture, weights)
            : architecture.Base(weights);
        weights.Stored.Discard(UnusedHeads);
        weights.Stored.WarnOfUnused();
        model.Description = description;
        return (model.Eval(), description);
    }

    /// <summary>What the folder said about a model; null for any layer that did not come from <see cref="Load"/>.</summary>
    internal static ModelDescription? Describe(Layer model) => (model as TextNetwork)?.Description;

    private static ModelDescription Describe(
        string folder, ModelConfig config, Architecture architecture, ModelKind kind, IReadOnlyList<string>? newLabels)
    {
        var generation = ModelConfig.Read(Path.Join(folder, "generation_config.json"));
        bool isClassifier = kind is ModelKind.SequenceClassifier or ModelKind.TokenClassifier;
        string? problem = isClassifier && newLabels is null ? config.Text("problem_type") : null;
        config.Supports("problem_type", problem is null or "regression" or "single_label_classification" or "multi_label_classification");
        return new(
            kind,
            newLabels ?? (isClassifier ? Labels(config) : null),
            architecture.Dimensions.MaxLength,
            generation.Ids("pad_token_id") is [int padding, ..] ? padding : architecture.PadId,
            generation.Ids("eos_token_id") is [_, ..] ends ? ends : architecture.EosIds,
            problem,
            architecture.Dimensions.HasTokenTypes);
    }

    private static string[] Labels(ModelConfig config)
    {
        const int MostUnnamed = 1 << 20;
        if (config.Section("id2label") is not { } names)
        {
            int count = config.Size("num_labels", 2);
            config.Supports("num_labels", count <= MostUnnamed);
            return [.. Ids(count).Select(id => $"LABEL_{id}")];
        }

        return [.. Ids(names.Keys.Count()).Select(id => names.Text(id) ?? throw names.Lacks(id))];

        static IEnumerable<string> Ids(int count) => Enumerable.Range(0, count).Select(id => id.ToString(CultureInfo.InvariantCulture));
    }

    /// <summary>A base model whose head is left out. It keeps the prefix, so that its parameters keep the checkpoint's names.</summary>
    private sealed class Headless(Architecture architecture, Weights weights)
        : TextNetwork(architecture.Dimensions, weights.Part(architecture.Prefix, architecture.Base))
    {
        private readonly string _body = architecture.Prefix;

        protected override NDarray Compute(Tokens tokens) => Run(_body, tokens);
    }
}
