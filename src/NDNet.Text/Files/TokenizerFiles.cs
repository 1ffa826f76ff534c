using System.Text;
using System.Text.Json;
using System.Text.Json.Nodes;
using NDNet.IO;

namespace NDNet.Text;

/// <summary>Finds a tokenizer's file. BERT's vocab.txt is turned into the tokenizer.json that means the same.</summary>
internal static class TokenizerFiles
{
    private const int MaxLength = 200_000_000;
    private const string ConfigName = "tokenizer_config.json";

    private static readonly UTF8Encoding StrictUtf8 = new(encoderShouldEmitUTF8Identifier: true, throwOnInvalidBytes: true);

    public static T Load<T>(string path, Func<string, T> fromJson)
    {
        string file = Directory.Exists(path) ? FindIn(path) : path;
        string text = ReadText(file);
        if (!file.EndsWith(".txt", StringComparison.OrdinalIgnoreCase))
        {
            return Source.Within(file, () => fromJson(text));
        }

        BertSettings settings = SettingsIn(Path.GetDirectoryName(file));
        return Source.Within(file, () => fromJson(BertJson(ReadVocabulary(text), settings).ToJsonString()));
    }

    private static string FindIn(string folder) =>
        Array.Find([Path.Join(folder, "tokenizer.json"), Path.Join(folder, "vocab.txt")], File.Exists)
        ?? throw new FileNotFoundException(
            $"{folder} has neither tokenizer.json nor vocab.txt. In transformers, a tokenizer's save_pretrained writes the first.");

    private static string ReadText(string path) => Source.Open(path, stream =>
    {
        Expect(stream.CanSeek && stream.Length <= MaxLength, $"A tokenizer must be a regular file of at most {MaxLength} bytes.");
        try
        {
            using var reader = new StreamReader(stream, StrictUtf8);
            return reader.ReadToEnd();
        }
        catch (DecoderFallbackException error)
        {
            throw Errors.File($"The file is not UTF-8 text, as a tokenizer.json or a vocab.txt is.", error);
        }
    });

    private static BertSettings SettingsIn(string? folder)
    {
        string path = Path.Join(folder, ConfigName);
        string json = File.Exists(path) ? ReadText(path) : "{}";
        BertSettings settings = Source.Within(path, () => Component.Parse(json, "configuration", BertSettings.Read));
        string added = Path.Join(folder, "added_tokens.json");
        Expect(
            settings.AddedTokens is not null || !File.Exists(added) || ReadText(added).Trim() == "{}",
            $"{added} is not supported. Save the tokenizer again with transformers, which writes tokenizer.json.");
        return settings;
    }

    /// <summary>A token's id is the number of its last line, from 0.</summary>
    private static Dictionary<string, int> ReadVocabulary(string text)
    {
        var ids = new Dictionary<string, int>();
        foreach (var (id, line) in text.TrimEnd('\r', '\n').Split(["\r\n", "\r", "\n"], StringSplitOptions.None).Index())
        {
            string token = line.TrimEnd();
            Expect(
                !token.AsSpan().ContainsAny(" \t\0"),
                $"Line {id + 1} is {Names.Quote(token)}, but a vocab.txt has one token on each line and nothing else.");
            ids[token] = id;
        }

        return ids;
    }

    private static JsonObject BertJson(Dictionary<string, int> ids, BertSettings settings)
    {
        string? cased = ids.Keys.FirstOrDefault(token => token is not ['[' or '<', .., ']' or '>'] && token.Any(char.IsAsciiLetterUpper));
        Expect(
            settings.Lowercase is not null || cased is null,
            $"The token {Names.Quote(cased)} has capitals, so text may not be meant to be lowercased. "
                + $"Put a {ConfigName} beside the file, with {{\"do_lower_case\": false}} or true.");
        var (first, separator) = (settings.SpecialTokens["cls"], settings.SpecialTokens["sep"]);
        bool hasTemplate = ids.TryGetValue(first, out int firstId);
        Expect(hasTemplate == ids.TryGetValue(separator, out int separatorId), $"The vocabulary has only one of {first} and {separator}.");
        IEnumerable<JsonNode> special = settings.SpecialTokens.Values.Where(ids.ContainsKey)
            .Select(token => new JsonObject { ["id"] = ids[token], ["content"] = token, ["special"] = true, ["normalized"] = false });
        return new()
        {
            ["added_tokens"] = new JsonArray([.. special.Concat(settings.AddedTokens ?? [])]),
            ["normalizer"] = new JsonObject
            {
                ["type"] = "BertNormalizer",
                ["clean_text"] = true,
                ["handle_chinese_chars"] = settings.SplitsChinese,
                ["strip_accents"] = settings.StripsAccents,
                ["lowercase"] = settings.Lowercase ?? true,
            },
            ["pre_tokenizer"] = new JsonObject { ["type"] = "BertPreTokenizer" },
            ["post_processor"] = !hasTemplate ? null : new JsonObject
            {
                ["type"] = "BertProcessing",
                ["cls"] = new JsonArray(first, firstId),
                ["sep"] = new JsonArray(separator, separatorId),
            },
            ["decoder"] = new JsonObject { ["type"] = "WordPiece", ["prefix"] = "##", ["cleanup"] = true },
            ["model"] = new JsonObject
            {
                ["type"] = "WordPiece",
                ["unk_token"] = settings.SpecialTokens["unk"],
                ["continuing_subword_prefix"] = "##",
                ["max_input_chars_per_word"] = 100,
                ["vocab"] = new JsonObject(ids.Select(entry => KeyValuePair.Create(entry.Key, (JsonNode?)entry.Value))),
            },
        };
    }

    /// <summary>What tokenizer_config.json says of a vocab.txt. The rest of it is about padding, chats and where it came from.</summary>
    private sealed record BertSettings(
        bool? Lowercase, bool? StripsAccents, bool SplitsChinese, Dictionary<string, string> SpecialTokens, JsonNode[]? AddedTokens)
    {
        private static readonly string[] Roles = ["unk", "cls", "sep", "pad", "mask"];

        public static BertSettings Read(Component config)
        {
            string? kind = config.Text("tokenizer_class")?.Replace("Fast", "", StringComparison.Ordinal);
            config.Supports("tokenizer_class", kind is null or "BertTokenizer" or "DistilBertTokenizer" or "ElectraTokenizer");
            config.Supports("do_basic_tokenize", config.Flag("do_basic_tokenize", absent: true));
            config.Supports("never_split", config.Find("never_split")?.GetArrayLength() is null or 0);
            config.Supports("split_special_tokens", !config.Flag("split_special_tokens"));
            JsonNode[]? added = config.Find("added_tokens_decoder")?.EnumerateObject().Select(AddedToken).ToArray();
            const string More = "additional_special_tokens";
            config.Supports(More, added is not null || config.Find(More)?.GetArrayLength() is null or 0);
            config.SkipTheRest();
            return new(
                config.Find("do_lower_case")?.GetBoolean(),
                config.Find("strip_accents")?.GetBoolean(),
                config.Flag("tokenize_chinese_chars", absent: true),
                Roles.ToDictionary(role => role, role => Content(config.Find($"{role}_token")) ?? $"[{role.ToUpperInvariant()}]"),
                added);
        }

        private static string? Content(JsonElement? token) =>
            (token?.ValueKind == JsonValueKind.Object && token.Value.TryGetProperty("content", out JsonElement content) ? content : token)
            ?.GetString();

        private static JsonNode AddedToken(JsonProperty entry)
        {
            JsonObject token = JsonObject.Create(entry.Value.Clone()) ?? [];
            Expect(int.TryParse(entry.Name, out int id), $"An added token has the id {Names.Quote(entry.Name)}.");
            token["id"] = id;
            return token;
        }
    }
}
