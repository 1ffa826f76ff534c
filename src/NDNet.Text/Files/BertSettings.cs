using System.Text.Json;
using System.Text.Json.Nodes;
using NDNet.IO;

namespace NDNet.Text;

/// <summary>What the files beside a vocab.txt say of it. The rest of them is about the model, padding and chats.</summary>
internal sealed record BertSettings(
    bool? Lowercase, bool? StripsAccents, bool SplitsChinese, Dictionary<string, string> SpecialTokens, JsonNode[]? AddedTokens)
{
    public const string FileName = "tokenizer_config.json";

    private static readonly string[] Roles = ["unk", "cls", "sep", "pad", "mask"];
    private static readonly string[] OtherSpecialTokens = ["bos_token", "eos_token", "additional_special_tokens"];

    private bool NamesItsClass { get; init; }

    public static BertSettings Load(string? folder)
    {
        BertSettings settings = TokenizerFiles.ReadSettings(Path.Join(folder, FileName), Read);
        if (!settings.NamesItsClass)
        {
            TokenizerFiles.CheckSettings(Path.Join(folder, "config.json"), RequireBert);
        }

        // Before transformers listed every added token in tokenizer_config.json, it kept them in these two files.
        if (settings.AddedTokens is null)
        {
            TokenizerFiles.CheckSettings(Path.Join(folder, "special_tokens_map.json"), settings.RequireSameSpecialTokens);
            TokenizerFiles.CheckSettings(Path.Join(folder, "added_tokens.json"), RequireNoTokens);
        }

        return settings;
    }

    private static BertSettings Read(Component config)
    {
        RequireBert(config);
        config.Supports("word_tokenizer_type", config.Find("word_tokenizer_type") is null);
        config.Supports("do_basic_tokenize", config.Flag("do_basic_tokenize", absent: true));
        config.Supports("never_split", config.Find("never_split")?.GetArrayLength() is null or 0);
        config.Supports("split_special_tokens", !config.Flag("split_special_tokens"));
        var settings = new BertSettings(
            config.Find("do_lower_case")?.GetBoolean(),
            config.Find("strip_accents")?.GetBoolean(),
            config.Flag("tokenize_chinese_chars", absent: true),
            Roles.ToDictionary(role => role, role => Content(config.Find($"{role}_token")) ?? $"[{role.ToUpperInvariant()}]"),
            config.Find("added_tokens_decoder")?.EnumerateObject().Select(AddedToken).ToArray())
        {
            NamesItsClass = config.Find("tokenizer_class") is not null,
        };
        if (settings.AddedTokens is null)
        {
            settings.RequireSameSpecialTokens(config);
        }

        return settings;
    }

    private static void RequireBert(Component config)
    {
        string? kind = config.Text("tokenizer_class")?.Replace("Fast", "", StringComparison.Ordinal);
        config.Supports("tokenizer_class", kind is null or "BertTokenizer" or "DistilBertTokenizer" or "ElectraTokenizer");
        config.SkipTheRest();
    }

    private static void RequireNoTokens(Component added) => Expect(
        added.IsEmpty, $"Adding tokens in this file is not supported. Save the tokenizer again with transformers, as tokenizer.json.");

    /// <summary>A token is written as its text, or as an object with options.</summary>
    public static string? Content(JsonElement? token) =>
        (token?.ValueKind == JsonValueKind.Object && token.Value.TryGetProperty("content", out JsonElement content) ? content : token)
        ?.GetString();

    /// <summary>An entry of added_tokens_decoder, as tokenizer.json lists it.</summary>
    public static JsonNode AddedToken(JsonProperty entry)
    {
        JsonObject token = JsonObject.Create(entry.Value.Clone()) ?? [];
        Expect(int.TryParse(entry.Name, out int id), $"An added token has the id {Names.Quote(entry.Name)}.");
        token["id"] = id;
        return token;
    }

    private void RequireSameSpecialTokens(Component file)
    {
        foreach (var (role, token) in SpecialTokens)
        {
            file.Supports($"{role}_token", (Content(file.Find($"{role}_token")) ?? token) == token);
        }

        foreach (string name in OtherSpecialTokens)
        {
            if (file.Find(name) is { } value)
            {
                JsonElement[] tokens = value.ValueKind == JsonValueKind.Array ? [.. value.EnumerateArray()] : [value];
                file.Supports(name, tokens.All(token => Content(token) is { } content && SpecialTokens.ContainsValue(content)));
            }
        }
    }
}
