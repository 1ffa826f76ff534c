using System.Text.Json.Nodes;
using NDNet.IO;

namespace NDNet.Text;

/// <summary>Turns BERT's vocab.txt into the tokenizer.json that means the same.</summary>
internal static class BertVocabulary
{
    public static string ToTokenizerJson(string text, BertSettings settings) => Describe(ReadIds(text), settings).ToJsonString();

    /// <summary>A token's id is the number of its last line, from 0.</summary>
    private static Dictionary<string, int> ReadIds(string text)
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

    private static JsonObject Describe(Dictionary<string, int> ids, BertSettings settings)
    {
        string? cased = ids.Keys.FirstOrDefault(token => token is not ['[' or '<', .., ']' or '>'] && token.Any(char.IsAsciiLetterUpper));
        Expect(
            settings.Lowercase is not null || cased is null,
            $"The token {Names.Quote(cased)} has capitals, so text may not be meant to be lowercased. "
                + $"Put a {BertSettings.FileName} beside the file, with {{\"do_lower_case\": false}} or true.");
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
}
