using System.Text;

namespace NDNet.Text;

/// <summary>Cuts a text that is not empty into words that are not either.</summary>
/// <param name="text">A normalized stretch between added tokens, or a word from the step before.</param>
/// <param name="isAtStart">Whether no added token came before it.</param>
internal delegate IEnumerable<string> PreTokenizer(string text, bool isAtStart);

/// <summary>The second stage, which finds the words that no token may cross.</summary>
internal static class PreTokenizers
{
    private const string Gpt2Words = @"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";

    /// <param name="step">The pre-tokenizer's JSON.</param>
    /// <param name="seesOriginal">Whether nothing has changed or cut the text yet, so that its start is still known.</param>
    public static PreTokenizer Read(Component step, bool seesOriginal) => step.Type switch
    {
        "Sequence" => Sequence(step, seesOriginal),
        "BertPreTokenizer" => (text, _) => Words(text, separates: Rune.IsWhiteSpace, standsAlone: UnicodeTables.IsPunctuation),
        "WhitespaceSplit" => (text, _) => Words(text, separates: Rune.IsWhiteSpace, standsAlone: _ => false),
        "Digits" => Digits(step),
        "Split" => Split(step),
        "ByteLevel" => ByteLevel(step),
        "Metaspace" => MarkSpaces(step, seesOriginal),
        _ => throw step.Unsupported(),
    };

    private static PreTokenizer Sequence(Component sequence, bool seesOriginal)
    {
        PreTokenizer[] steps = [.. sequence.Get("pretokenizers").EnumerateArray()
            .Select((json, at) => Component.Read(json, "pre-tokenizer", step => Read(step, seesOriginal && at == 0)))];
        return (text, isAtStart) =>
            steps.Aggregate<PreTokenizer, IEnumerable<string>>([text], (words, step) => [.. words.SelectMany(w => step(w, isAtStart))]);
    }

    private static PreTokenizer MarkSpaces(Component step, bool seesOriginal)
    {
        var metaspace = new Metaspace(step);
        Expect(
            seesOriginal || !metaspace.PrependsOnlyAtStart,
            $"Metaspace's prepend_scheme 'first' is not supported after a normalizer or another pre-tokenizer.");
        return metaspace.Split;
    }

    private static PreTokenizer Digits(Component step)
    {
        step.Supports("individual_digits", step.Flag("individual_digits"));
        return (text, _) => Words(text, separates: _ => false, standsAlone: UnicodeTables.IsDigit);
    }

    private static PreTokenizer Split(Component step)
    {
        Pattern pattern = Pattern.Read(step);
        string behavior = step.RequiredText("behavior");
        bool keepsMatches = step.Flag("invert");
        step.Supports("behavior", behavior is "Isolated" or "Removed");
        return behavior == "Isolated"
            ? Isolate(pattern)
            : (text, _) => pattern.Cut(text).Where(part => part.IsMatch == keepsMatches && part.Text != "").Select(part => part.Text);
    }

    private static PreTokenizer Isolate(Pattern pattern) =>
        (text, _) => pattern.Cut(text).Select(part => part.Text).Where(word => word != "");

    private static PreTokenizer ByteLevel(Component step)
    {
        bool addsSpace = step.Flag("add_prefix_space", absent: true);
        PreTokenizer split = step.Flag("use_regex", absent: true) ? Isolate(Pattern.OfRegex(Gpt2Words)) : (text, _) => [text];
        step.Skip("trim_offsets");
        return (text, isAtStart) => split(addsSpace && !text.StartsWith(' ') ? " " + text : text, isAtStart).Select(ByteAlphabet.Spell);
    }

    /// <summary>Splits at each separator, which is dropped, and around each character that stands alone.</summary>
    private static IEnumerable<string> Words(string text, Func<Rune, bool> separates, Func<Rune, bool> standsAlone)
    {
        int start = 0, at = 0;
        foreach (Rune rune in text.EnumerateRunes())
        {
            int next = at + rune.Utf16SequenceLength;
            bool isWord = standsAlone(rune);
            if (isWord || separates(rune))
            {
                if (at > start)
                {
                    yield return text[start..at];
                }

                if (isWord)
                {
                    yield return text[at..next];
                }

                start = next;
            }

            at = next;
        }

        if (at > start)
        {
            yield return text[start..];
        }
    }
}
