using NDNet.Autograd;
using NDNet.Kernels;
using NDNet.Layers;

namespace NDNet.Text;

/// <summary>Opens models that <c>transformers</c> saved: BERT, DistilBERT, RoBERTa, XLM-RoBERTa, GPT-2, Llama and Qwen2.</summary>
public static class PretrainedModel
{
    /// <summary>
    /// Loads a folder with config.json and safetensors, sharded or not, as a float32 model in evaluation mode. Its inputs are
    /// input_ids and, if wanted, attention_mask and token_type_ids, all of shape (batch, time). It gives logits, or the last hidden
    /// state if there is no head. Its parameters have the checkpoint's names, and saving it needs no example.
    /// </summary>
    /// <exception cref="IOException">The folder, its config.json or its safetensors are missing. Nothing is downloaded.</exception>
    /// <exception cref="InvalidDataException">The architecture or a setting is not supported, or a weight is missing.</exception>
    public static Layer Load(string folder) => Open(folder).Model;

    /// <summary>
    /// As <see cref="Load(string)"/> and then <see cref="Quantization.Quantize"/>, but a few rows at a time, so that the model is never in
    /// memory as float32.
    /// </summary>
    /// <param name="folder">The model's.</param>
    /// <param name="weights">The narrow form.</param>
    /// <param name="skip">As <see cref="QuantizeOptions.Skip"/>.</param>
    /// <inheritdoc cref="Load(string)" path="/exception"/>
    public static Layer Load(string folder, WeightFormat weights, params IReadOnlyList<string> skip) =>
        Open(folder, options: new() { Weights = weights, Skip = skip }).Model;

    /// <summary>As <see cref="Load(string)"/>, and says what was loaded.</summary>
    /// <param name="folder">The model's.</param>
    /// <param name="newLabels">
    /// If given, the model is a sequence classifier whose last layer is new, unless the checkpoint's is for just these labels. So is the
    /// hidden layer before it, if the checkpoint lacks one.
    /// </param>
    /// <param name="dropsHead">Without new labels, whether to load the base model alone, as sentence-transformers does.</param>
    /// <param name="options">Only the narrow form counts here, and what it skips.</param>
    internal static (Layer Model, ModelDescription Description) Open(
        string folder, IReadOnlyList<string>? newLabels = null, bool dropsHead = false, TextModelOptions? options = null)
    {
        ArgumentNullException.ThrowIfNull(folder);
        var config = ModelConfig.Read(ModelFolder.Config(folder));
        var blueprint = new Blueprint(config, ModelConfig.Read(Path.Join(folder, "generation_config.json")), newLabels, dropsHead);
        Layer model = blueprint.Build(prefix => new StoredWeights(folder, prefix, leavesMatrices: options?.Weights is not null));
        if (options?.Weights is { } weights)
        {
            ReadMatrices(model, Quantization.FormOf(weights), options.Skip);
        }

        if (blueprint.ReplacedLabels() is { } replaced)
        {
            Warnings.Warn($"{folder}: its head for {TextSettings.Listed(replaced)} is replaced by a new one, which must be trained.");
        }

        return (model, Describe(model)!);
    }

    /// <summary>What the folder said about a model; null for any layer that did not come from <see cref="Load(string)"/>.</summary>
    internal static ModelDescription? Describe(Layer model) => (model as TextNetwork)?.Origin?.Description;

    /// <summary>Reads those that are still in the files, the weights into a narrow form. A new head is not among them.</summary>
    private static void ReadMatrices(Layer model, NarrowForm form, IReadOnlyList<string> skip)
    {
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        var chosen = new WeightChoice(model, example: null).Without(skip).ToDictionary(weight => weight.Array);
        foreach (StateArray array in model.Inventory.Arrays)
        {
            if (array.Live is { Region.Lazy: UnreadMatrix unread } matrix)
            {
                array.Become(chosen.TryGetValue(array, out ChosenWeight? weight)
                    ? UnreadMatrix.Quantize(matrix, form, weight.IsTransposed, weight.Name)
                    : new(matrix.DType, unread.Expand(), matrix.Layout) { RequiresGrad = true });
            }
        }

        Inventory.Invalidate();
    }
}
