using System.Text;
using System.Text.Json;
using System.Text.Json.Nodes;
using NDNet.Layers;

namespace NDNet.Text;

/// <summary>The text part of a model file: the tokenizer and the settings, each as a tensor that holds JSON.</summary>
internal static class TextModelFile
{
    private const int Version = 1;
    private const string TokenizerName = ModelWriter.TextPrefix + "tokenizer", SettingsName = ModelWriter.TextPrefix + "settings";

    public static Dictionary<string, NDarray> Attachments(Tokenizer tokenizer, TextSettings settings) => new()
    {
        [TokenizerName] = ToTensor(tokenizer.Json),
        [SettingsName] = ToTensor(ToJson(settings).ToJsonString()),
    };

    /// <param name="model">As it was loaded.</param>
    public static (Tokenizer Tokenizer, TextSettings Settings) Read(Layer model)
    {
        IReadOnlyDictionary<string, NDarray> tensors = StoredModel.Of(model)!.Tensors;
        TextSettings settings = Component.Parse(TextOf(SettingsName), "text part", FromJson);
        return (Tokenizer.FromJson(TextOf(TokenizerName)), settings);

        string TextOf(string name)
        {
            Expect(
                tensors.TryGetValue(name, out NDarray? tensor),
                $"The model was saved without a tokenizer. Load it as a plain model, and make a TextModel of it and its tokenizer.");
            Expect(tensor is { DType: DType.UInt8, Rank: 1 }, $"The tensor '{name}' is not a vector of bytes.");
            return Encoding.UTF8.GetString(tensor.As<byte>().ToArray());
        }
    }

    private static NDarray<byte> ToTensor(string text) => ND.Wrap(Encoding.UTF8.GetBytes(text));

    private static JsonObject ToJson(TextSettings settings) => new()
    {
        ["version"] = Version,
        ["pooling"] = NameOf(settings.Pooling),
        ["normalize"] = settings.Normalize,
        ["labels"] = settings.Labels is { } labels ? new JsonArray([.. labels.Select(label => JsonValue.Create(label))]) : null,
        ["scores"] = NameOf(settings.Scores),
        ["max_length"] = settings.MaxLength,
        ["keeps_end"] = settings.KeepsEnd,
        ["trims"] = settings.Trims,
        ["pad_id"] = settings.PadId,
        ["end_ids"] = new JsonArray([.. settings.EndIds.Select(id => JsonValue.Create(id))]),
        ["language_model"] = settings.IsLanguageModel,
        ["chat_template"] = settings.ChatTemplate,
        ["start_token"] = settings.StartToken,
    };

    private static TextSettings FromJson(Component file)
    {
        int version = file.Get("version").GetInt32();
        Expect(version <= Version, $"The text part has version {version}, but this release reads only up to {Version}. Upgrade NDNet.");
        file.SkipTheRest();
        var settings = new TextSettings
        {
            Pooling = Member<Pooling>(file, "pooling"),
            Normalize = file.Get("normalize").GetBoolean(),
            Labels = file.Find("labels")?.EnumerateArray().Select(label => label.GetString()!).ToList().AsReadOnly(),
            Scores = Member<ScoreFunction>(file, "scores"),
            MaxLength = file.Find("max_length")?.GetInt32(),
            KeepsEnd = file.Flag("keeps_end"),
            Trims = file.Flag("trims"),
            PadId = file.Get("pad_id").GetInt32(),
            EndIds = [.. file.Get("end_ids").EnumerateArray().Select(id => id.GetInt32())],
            IsLanguageModel = file.Find("language_model")?.GetBoolean(),
            ChatTemplate = file.Text("chat_template"),
            StartToken = file.Text("start_token"),
        };
        file.Supports("max_length", settings.MaxLength is null or > 0);
        file.Supports("pad_id", settings.PadId >= 0);
        file.Supports("labels", settings.Labels is not { } labels || labels.OfType<string>().Distinct().Count() == labels.Count);
        return settings;
    }

    private static string NameOf<T>(T member)
        where T : struct, Enum => JsonNamingPolicy.SnakeCaseLower.ConvertName(member.ToString());

    private static T Member<T>(Component file, string field)
        where T : struct, Enum
    {
        T[] named = [.. Enum.GetValues<T>().Where(member => NameOf(member) == file.RequiredText(field))];
        file.Supports(field, named is [_]);
        return named[0];
    }
}
