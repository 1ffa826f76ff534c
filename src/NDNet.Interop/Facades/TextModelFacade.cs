using NDNet.Layers;
using NDNet.Text;

namespace NDNet.Interop;

/// <summary>Text models. Long calls go a step at a time, so that Python can take Ctrl-C between two.</summary>
internal static class TextModelFacade
{
    public static TextModel New(Layer model, Tokenizer tokenizer, TextModelOptions options) => new(model, tokenizer, options);

    public static TextModel Load(string path, TextModelOptions options) => TextModel.Load(path, options);

    public static void Save(TextModel text, string path) => text.Save(path);

    public static (Layer, Tokenizer) Parts(TextModel text) => (text.Model, text.Tokenizer);

    public static void SetModel(TextModel text, Layer model) => text.Model = model;

    public static (IReadOnlyList<string>?, string, bool, int?) Settings(TextModel text) =>
        (text.Labels, Conversions.SnakeCase(text.Pooling.ToString()), text.Normalize, text.MaxLength);

    /// <summary>The inputs' names, and their arrays ready for NumPy.</summary>
    public static (string[]?, IEnumerable<object>) Encode(TextModel text, IReadOnlyList<string> texts)
    {
        Arguments inputs = text.EncodeNamed(texts);
        return (inputs.Names, inputs.Arrays.Select(array => (object)ArrayFacade.Export(array)));
    }

    public static object LabelIds(TextModel text, IReadOnlyList<string> labels) => ArrayFacade.Export(text.LabelIds(labels));

    public static BatchedPrediction BeginEmbedding(TextModel text, IReadOnlyList<string> texts) => text.BeginEmbedding(texts);

    public static BatchedPrediction BeginClassifying(TextModel text, IReadOnlyList<string> texts) => text.BeginClassifying(texts);

    /// <summary>Runs a batch. Gives the result, ready for NumPy, or null if there is more to do.</summary>
    public static object? Advance(BatchedPrediction prediction) => prediction.Advance() is { } result ? ArrayFacade.Export(result) : null;

    public static Steps Stream(TextModel text, string prompt, TextGenerationOptions options) => new(text.Stream(prompt, options));

    public static Steps Generate(TextModel text, IReadOnlyList<string> prompts, TextGenerationOptions options) =>
        new(text.GenerateInSteps(prompts, options));

    /// <summary>Whether there is another item, and that item.</summary>
    public static (bool, object?) Next(Steps steps) => steps.Items.MoveNext() ? (true, steps.Items.Current) : (false, null);

    /// <summary>Keeps a lazy sequence from being sent as a list.</summary>
    internal sealed class Steps(IEnumerable<object?> items)
    {
        public IEnumerator<object?> Items { get; } = items.GetEnumerator();
    }
}
