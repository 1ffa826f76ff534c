using System.Diagnostics;
using System.Globalization;
using System.Text;
using System.Text.RegularExpressions;
using NDNet.IO;

namespace NDNet.Text;

/// <summary>
/// A string or a regular expression from a tokenizer's file. Those are written for Oniguruma, which matches code points where .NET
/// matches UTF-16 units. So each character beyond U+FFFF is searched as a stand-in of the same Unicode category.
/// </summary>
internal sealed partial class Pattern
{
    /// <summary>A search may take this long, and as much again for each <see cref="CharactersPerAllowance"/>.</summary>
    private static readonly TimeSpan Allowance = TimeSpan.FromSeconds(5);

    private const double CharactersPerAllowance = 100_000;

    /// <summary>For each category, its last character below U+10000.</summary>
    private static readonly char[] StandIns = FindStandIns();

    private readonly string _source;
    private readonly Regex? _regex;

    private Pattern(string source, Regex? regex)
    {
        _source = source;
        _regex = regex;
    }

    public static Pattern Read(Component owner) => Component.Read(owner.Get("pattern"), "pattern", pattern =>
    {
        if (pattern.Text("String") is not { } literal)
        {
            return OfRegex(pattern.RequiredText("Regex"));
        }

        pattern.Supports("String", literal != "");
        return new(literal, null);
    });

    public static Pattern OfRegex(string source)
    {
        int shared = SharedSyntax().Match(source).Length;
        Expect(shared == source.Length, $"A regular expression is not supported from {Names.Quote(source.AsSpan(shared))} on.");
        Expect(!TellsStandInsApart(source), $"The characters that the regular expression {Names.Quote(source)} names are not supported.");
        try
        {
            // Oniguruma also takes the long s for an s of another case.
            string translated = CaselessGroup().Replace(source, group => Regex.Replace(group.Value, "[sS]", "[s\u017F]"));
            var regex = new Regex(translated, RegexOptions.CultureInvariant, Allowance);
            Expect(!regex.IsMatch(""), $"The regular expression {Names.Quote(source)} matches an empty text, which is not supported.");
            return new(source, regex);
        }
        catch (Exception error) when (error is RegexParseException or RegexMatchTimeoutException)
        {
            throw Errors.File($"The regular expression {Names.Quote(source)} is not supported: {error.Message}", error);
        }
    }

    /// <summary>Cuts a text into the matches and what lies between them. No part is empty, unless it is a match.</summary>
    public IEnumerable<(string Text, bool IsMatch)> Cut(string text)
    {
        int done = 0;
        foreach (var (start, end) in _regex is null ? FindLiteral(text) : FindRegex(_regex, text))
        {
            if (start > done)
            {
                yield return (text[done..start], false);
            }

            yield return (text[start..end], true);
            done = end;
        }

        if (done < text.Length)
        {
            yield return (text[done..], false);
        }
    }

    public string Replace(string text, string content) => string.Concat(Cut(text).Select(part => part.IsMatch ? content : part.Text));

    /// <summary>As much of an expression's start as means the same to both engines.</summary>
    [GeneratedRegex("""
        ^(?> \\[sSdDrntf] | \\[pP]\{[A-Z][a-z]?\} | \\[ -/:-@\[-`{-~]
           | \[ \^? (?: \\[sSdDrntf] | \\[pP]\{[A-Z][a-z]?\} | \\[ -/:-@\[-`{-~] | (?!&&) [^\\\[\]] )+ \]
           | \(\?i: [A-Za-z'|]* \) | \(\?[:=!] | \( (?!\?)
           | \{ [0-9]+ (?: ,[0-9]* )? \} (?![?+])
           | [^\\\[({^$] )*
        """, RegexOptions.IgnorePatternWhitespace | RegexOptions.ExplicitCapture)]
    private static partial Regex SharedSyntax();

    [GeneratedRegex(@"\(\?i:[A-Za-z'|]*\)")]
    private static partial Regex CaselessGroup();

    private static char[] FindStandIns()
    {
        var standIns = new char[(int)UnicodeCategory.OtherNotAssigned + 1];
        for (int unit = 0; unit <= char.MaxValue; unit++)
        {
            standIns[(int)char.GetUnicodeCategory((char)unit)] = (char)unit;
        }

        return standIns;
    }

    /// <summary>Whether the expression names a character beyond U+FFFF, or a stand-in, alone or within a range.</summary>
    private static bool TellsStandInsApart(string source) => source.Index().Any(each =>
    {
        var (at, last) = each;
        char first = at >= 2 && source[at - 1] == '-' ? source[at - 2] : last;
        return char.IsSurrogate(last) || StandIns.AsSpan().ContainsAnyInRange(first, last);
    });

    /// <summary>The text with one unit for each code point, and where each of those starts; null if that is where it is.</summary>
    private static (string Text, List<int>? Starts) WithStandIns(string text)
    {
        if (!text.AsSpan().ContainsAnyInRange('\uD800', '\uDFFF'))
        {
            return (text, null);
        }

        var units = new StringBuilder(text.Length);
        List<int> starts = [0];
        foreach (Rune rune in text.EnumerateRunes())
        {
            units.Append(rune.IsBmp ? (char)rune.Value : StandIns[(int)Rune.GetUnicodeCategory(rune)]);
            starts.Add(starts[^1] + rune.Utf16SequenceLength);
        }

        return (units.ToString(), starts);
    }

    private List<(int Start, int End)> FindLiteral(string text)
    {
        var found = new List<(int, int)>();
        for (int at = 0; (at = text.IndexOf(_source, at, StringComparison.Ordinal)) >= 0; at += _source.Length)
        {
            found.Add((at, at + _source.Length));
        }

        return found;
    }

    private List<(int Start, int End)> FindRegex(Regex regex, string text)
    {
        var (searched, starts) = WithStandIns(text);
        var found = new List<(int, int)>();
        long began = Stopwatch.GetTimestamp();
        TimeSpan limit = Allowance * (1 + text.Length / CharactersPerAllowance);
        try
        {
            foreach (ValueMatch match in regex.EnumerateMatches(searched))
            {
                int end = match.Index + match.Length;
                found.Add(starts is null ? (match.Index, end) : (starts[match.Index], starts[end]));

                // The expression's own timeout starts anew with each match.
                if (Stopwatch.GetElapsedTime(began) > limit)
                {
                    throw new RegexMatchTimeoutException();
                }
            }
        }
        catch (RegexMatchTimeoutException)
        {
            throw Errors.Value($"The tokenizer's regular expression {Names.Quote(_source)} takes too long on this text.");
        }

        return found;
    }
}
