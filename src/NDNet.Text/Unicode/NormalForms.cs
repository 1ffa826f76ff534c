using System.Text;

namespace NDNet.Text;

/// <summary>The four normalization forms of Unicode's annex 15, on <see cref="UnicodeTables"/>.</summary>
internal static class NormalForms
{
    // A Hangul syllable is a leading consonant, a vowel and perhaps a trailing consonant. Trail 0 means none.
    private const int FirstSyllable = 0xAC00, FirstLead = 0x1100, FirstVowel = 0x1161, NoTrail = 0x11A7;
    private const int Leads = 19, Vowels = 21, Trails = 28, Syllables = Leads * Vowels * Trails;

    public static string Apply(string text, NormalizationForm form)
    {
        if (Ascii.IsValid(text))
        {
            return text;
        }

        bool isCompatible = form is NormalizationForm.FormKC or NormalizationForm.FormKD;
        List<int> codes = Decompose(text, isCompatible ? UnicodeTables.Compatible : UnicodeTables.Canonical);
        OrderMarks(codes);
        var result = new StringBuilder(text.Length);
        foreach (int code in form is NormalizationForm.FormC or NormalizationForm.FormKC ? Compose(codes) : codes)
        {
            result.AppendRune(new(code));
        }

        return result.ToString();
    }

    private static int ClassOf(int code) => UnicodeTables.CombiningClasses.GetValueOrDefault(code);

    private static List<int> Decompose(string text, Dictionary<int, string> table)
    {
        var codes = new List<int>(text.Length);
        foreach (Rune rune in text.EnumerateRunes())
        {
            if (rune.Value - FirstSyllable is >= 0 and < Syllables and var syllable)
            {
                codes.Add(FirstLead + syllable / (Vowels * Trails));
                codes.Add(FirstVowel + syllable / Trails % Vowels);
                if (syllable % Trails != 0)
                {
                    codes.Add(NoTrail + syllable % Trails);
                }
            }
            else if (table.TryGetValue(rune.Value, out string? parts))
            {
                codes.AddRange(parts.EnumerateRunes().Select(part => part.Value));
            }
            else
            {
                codes.Add(rune.Value);
            }
        }

        return codes;
    }

    /// <summary>Sorts each run of marks by class, stably.</summary>
    private static void OrderMarks(List<int> codes)
    {
        for (int start = 0, end; start < codes.Count; start = end + 1)
        {
            end = start;
            while (end < codes.Count && ClassOf(codes[end]) != 0)
            {
                end++;
            }

            if (end - start > 1)
            {
                foreach (var (offset, mark) in codes[start..end].OrderBy(ClassOf).Index())
                {
                    codes[start + offset] = mark;
                }
            }
        }
    }

    private static List<int> Compose(List<int> codes)
    {
        var result = new List<int>(codes.Count);
        int starter = -1;
        foreach (int code in codes)
        {
            bool reachesStarter = starter >= 0 && (starter == result.Count - 1 || ClassOf(result[^1]) < ClassOf(code));
            if (reachesStarter && Composite(result[starter], code) is { } composite)
            {
                result[starter] = composite;
                continue;
            }

            if (ClassOf(code) == 0)
            {
                starter = result.Count;
            }

            result.Add(code);
        }

        return result;
    }

    private static int? Composite(int first, int second)
    {
        if (first - FirstLead is >= 0 and < Leads and var lead && second - FirstVowel is >= 0 and < Vowels and var vowel)
        {
            return FirstSyllable + (lead * Vowels + vowel) * Trails;
        }

        bool lacksTrail = first - FirstSyllable is >= 0 and < Syllables and var syllable && syllable % Trails == 0;
        if (lacksTrail && second - NoTrail is > 0 and < Trails and var trail)
        {
            return first + trail;
        }

        return UnicodeTables.Compositions.TryGetValue((first, second), out int composite) ? composite : null;
    }
}
