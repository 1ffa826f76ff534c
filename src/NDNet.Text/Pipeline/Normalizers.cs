using System.Text;

namespace NDNet.Text;

/// <summary>The first stage, which rewrites a text.</summary>
internal static class Normalizers
{
    /// <summary>The steps, in order. A sequence is flattened.</summary>
    public static Func<string, string>[] Read(Component normalizer) => normalizer.Type switch
    {
        "Sequence" => [.. normalizer.Parts("normalizers", "normalizer", Read).SelectMany(steps => steps)],
        "BertNormalizer" => [.. Bert(normalizer)],
        "NFC" => [Form(NormalizationForm.FormC)],
        "NFD" => [Form(NormalizationForm.FormD)],
        "NFKC" => [Form(NormalizationForm.FormKC)],
        "NFKD" => [Form(NormalizationForm.FormKD)],
        "Lowercase" => [Lowercase],
        "StripAccents" => [text => Rewrite(text, rune => UnicodeTables.IsMark(rune) ? "" : null)],
        "Strip" => [Strip(normalizer.Flag("strip_left"), normalizer.Flag("strip_right"))],
        "Prepend" => [Prepend(normalizer.RequiredText("prepend"))],
        "Replace" => [Replace(normalizer)],
        "Precompiled" => [new CharsMap(normalizer.Get("precompiled_charsmap").GetBytesFromBase64()).Normalize],
        _ => throw normalizer.Unsupported(),
    };

    public static Func<string, string> Replace(Component step)
    {
        Pattern pattern = Pattern.Read(step);
        string content = step.RequiredText("content");
        return text => pattern.Replace(text, content);
    }

    private static IEnumerable<Func<string, string>> Bert(Component normalizer)
    {
        bool lowercases = normalizer.Flag("lowercase", absent: true);
        if (normalizer.Flag("clean_text", absent: true))
        {
            yield return text => Rewrite(text, rune => UnicodeTables.IsControl(rune) ? "" : Rune.IsWhiteSpace(rune) ? " " : null);
        }

        if (normalizer.Flag("handle_chinese_chars", absent: true))
        {
            yield return text => Rewrite(text, rune => UnicodeTables.IsChinese(rune) ? $" {rune} " : null);
        }

        if (normalizer.Flag("strip_accents", absent: lowercases))
        {
            yield return Form(NormalizationForm.FormD);
            yield return text => Rewrite(text, rune => UnicodeTables.IsAccent(rune) ? "" : null);
        }

        if (lowercases)
        {
            yield return Lowercase;
        }
    }

    private static Func<string, string> Form(NormalizationForm form) => text => NormalForms.Apply(text, form);

    private static string Lowercase(string text) => Rewrite(text, rune => UnicodeTables.Lowercase.GetValueOrDefault(rune.Value));

    private static Func<string, string> Prepend(string prefix) => text => text == "" ? text : prefix + text;

    private static Func<string, string> Strip(bool left, bool right) => text =>
    {
        string rest = left ? text.TrimStart() : text;
        return right ? rest.TrimEnd() : rest;
    };

    /// <summary>Replaces each character for which the function gives a string.</summary>
    private static string Rewrite(string text, Func<Rune, string?> replacementOf)
    {
        var result = new StringBuilder(text.Length);
        foreach (Rune rune in text.EnumerateRunes())
        {
            if (replacementOf(rune) is { } replacement)
            {
                result.Append(replacement);
            }
            else
            {
                result.AppendRune(rune);
            }
        }

        return result.ToString();
    }
}
