using NDNet.Layers;

namespace NDNet.Text;

/// <summary>Puts a text model together from a Hugging Face folder.</summary>
internal static class TextModelFolder
{
    /// <param name="folder">It holds a model and its tokenizer, or lists their place in modules.json.</param>
    /// <param name="options">Only the labels, the pooling and the narrow form count here, since they decide the layers.</param>
    public static (Layer Model, Tokenizer Tokenizer, TextSettings Settings) Load(string folder, TextModelOptions options)
    {
        IReadOnlyList<string>? labels = options.Labels is null ? null : TextSettings.Checked(options.Labels);
        SentenceModules? modules = SentenceModules.Read(folder);
        string root = modules?.Transformer ?? folder;
        var (tokenizer, settings) = TokenizerConfig.Load(root, lowercases: modules?.Lowercases ?? false);
        var (model, description) = PretrainedModel.Open(root, labels, dropsHead: modules is not null, options);
        settings = settings.With(description) with
        {
            MaxLength = Math.Min(modules?.MaxLength ?? settings.MaxLength ?? int.MaxValue, description.Dimensions.MaxLength),
            Trims = modules?.Trims ?? false,
        };
        if (description.Kind == ModelKind.SequenceClassifier)
        {
            Require(
                options.Pooling is null or Pooling.Cls,
                $"TextModel: the head of a folder's model reads the first token, so its pooling is cls. For a head on another pooling, "
                    + $"load the folder without labels, save it, and load that file with them.");
            return (model, tokenizer, settings with { Pooling = Pooling.Cls });
        }

        if (modules is null)
        {
            return (model, tokenizer, settings);
        }

        // Dense modules have weights, so they belong to the model that is trained and saved, and so does the pooling before them.
        Pooling pooling = options.Pooling ?? modules.Pooling;
        return (
            modules.DenseFolders is [] ? model : new PooledModel(model, pooling, modules.LoadDenseLayers()).Eval(),
            tokenizer,
            settings with { Pooling = pooling, Normalize = modules.Normalizes });
    }
}
