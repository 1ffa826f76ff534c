using NDNet.Layers;
using NDNet.Text;

namespace NDNet.Tests.Text;

/// <summary>Text models so small that their answers can be worked out. An ASCII character's id is its code.</summary>
internal static class TextModels
{
    public const int Start = 128, End = 129, Size = 130, Width = 3;

    public static Tokenizer ChatML { get; } = Characters("<|im_start|>", "<|im_end|>");

    public static Tokenizer Characters(string start, string end, bool areSpecial = true)
    {
        string vocabulary = string.Join(", ", Enumerable.Range(0, Start).Select(code => $"\"\\u{code:X4}\": {code}"));
        string special = areSpecial ? "true" : "false";
        return Tokenizer.FromJson($$$"""
            {"decoder": {"type": "Fuse"}, "model": {"type": "BPE", "vocab": { {{{vocabulary}}} }, "merges": []},
             "added_tokens": [{"id": {{{Start}}}, "content": "{{{start}}}", "special": {{{special}}}},
                              {"id": {{{End}}}, "content": "{{{end}}}", "special": {{{special}}}}]}
            """);
    }

    /// <summary>Goes on with the alphabet, from a if need be, and ends after e.</summary>
    public static TextModel Speller(Tokenizer tokenizer) => new(
        Table(Size, (id, next) => next == (id == 'e' ? End : id is >= 'a' and < 'e' ? id + 1 : 'a') ? 9 : 0), tokenizer);

    /// <summary>A text's vector holds the shares of a, b and c among its characters.</summary>
    public static TextModel Counter() =>
        new(Table(Width, (id, feature) => id == 'a' + feature ? 1 : 0), ChatML, new() { Normalize = false });

    private static Embedding Table(int width, Func<int, int, float> valueAt)
    {
        float[] values = [.. Enumerable.Range(0, Size * width).Select(at => valueAt(at / width, at % width))];
        var table = new Embedding(Size, width);
        table.LoadStateDict(new Dictionary<string, NDarray> { ["weight"] = ND.Wrap(values, [Size, width]) });
        return table;
    }
}
