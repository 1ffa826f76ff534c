using NDNet.Layers;

namespace NDNet.Text;

/// <summary>Puts a text model together from a Hugging Face folder.</summary>
internal static class TextModelFolder
{
    /// <param name="folder">It holds a model and its tokenizer, or lists their place in modules.json.</param>
    /// <param name="labels">If given, the model is a classifier of these.</param>
    public static (Layer Model, Tokenizer Tokenizer, TextSettings Settings) Load(string folder, IReadOnlyList<string>? labels)
    {
        SentenceModules? modules = SentenceModules.Read(folder);
        string root = modules?.Transformer ?? folder;
        var (tokenizer, settings) = TokenizerConfig.Load(root, lowercases: modules?.Lowercases ?? false);
        var (model, description) = PretrainedModel.Open(root, labels, dropsHead: modules is not null);
        settings = settings.With(description) with
        {
            MaxLength = Math.Min(modules?.MaxLength ?? settings.MaxLength ?? int.MaxValue, description.MaxLength),
        };
        if (modules is null || labels is not null)
        {
            return (model, tokenizer, settings);
        }

        // Dense modules have weights, so they belong to the model that is trained and saved.
        return (
            modules.DenseFolders is [] ? model : new PooledModel(model, modules.Pooling, modules.LoadDenseLayers()).Eval(),
            tokenizer,
            settings with { Pooling = modules.Pooling, Normalize = modules.Normalizes });
    }
}
