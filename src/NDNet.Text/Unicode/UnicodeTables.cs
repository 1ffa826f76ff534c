using System.Collections;
using System.IO.Compression;
using System.Text;

namespace NDNet.Text;

/// <summary>
/// What Hugging Face's tokenizers know of each code point, from the file that tools/unicode_tables.py writes. .NET's own data will not
/// do: it is of a later Unicode, it differs between machines, and under InvariantGlobalization nothing is normalized at all.
/// </summary>
internal static class UnicodeTables
{
    private static readonly Dictionary<string, int[][]> Tables = Read();

    /// <summary>Full canonical decompositions, except those of Hangul.</summary>
    public static Dictionary<int, string> Canonical { get; } = Mapping("canonical");

    /// <summary>Full compatibility decompositions, except those of Hangul.</summary>
    public static Dictionary<int, string> Compatible { get; } = Mapping("compatible");

    public static Dictionary<int, string> Lowercase { get; } = Mapping("lowercase");

    public static Dictionary<int, int> CombiningClasses { get; } = Tables["classes"].ToDictionary(row => row[0], row => row[1]);

    public static Dictionary<(int, int), int> Compositions { get; } =
        Tables["compositions"].ToDictionary(row => (row[0], row[1]), row => row[2]);

    public static Func<Rune, bool> IsMark { get; } = Set("marks");

    /// <summary>The nonspacing marks, which BERT strips.</summary>
    public static Func<Rune, bool> IsAccent { get; } = Set("accents");

    /// <summary>What BERT drops from a text.</summary>
    public static Func<Rune, bool> IsControl { get; } = Set("controls");

    public static Func<Rune, bool> IsChinese { get; } = Set("chinese");

    public static Func<Rune, bool> IsPunctuation { get; } = Set("punctuation");

    public static Func<Rune, bool> IsDigit { get; } = Set("digits");

    public static void AppendRune(this StringBuilder text, Rune rune)
    {
        Span<char> units = stackalloc char[2];
        text.Append(units[..rune.EncodeToUtf16(units)]);
    }

    private static Dictionary<string, int[][]> Read()
    {
        using var file = new GZipStream(
            typeof(UnicodeTables).Assembly.GetManifestResourceStream("unicode.tsv.gz")!, CompressionMode.Decompress);
        using var reader = new StreamReader(file);
        return reader.ReadToEnd().TrimEnd().Split('\n').Select(line => line.Split('\t'))
            .ToDictionary(cells => cells[0], cells => Array.ConvertAll(cells[1..], Numbers));

        static int[] Numbers(string row) => Array.ConvertAll(row.Split(' '), hex => Convert.ToInt32(hex, 16));
    }

    private static Dictionary<int, string> Mapping(string name) =>
        Tables[name].ToDictionary(row => row[0], row => string.Concat(row.Skip(1).Select(char.ConvertFromUtf32)));

    private static Func<Rune, bool> Set(string name)
    {
        int[][] ranges = Tables[name];
        var members = new BitArray(ranges[^1][1] + 1);
        foreach (int code in ranges.SelectMany(range => Enumerable.Range(range[0], range[1] - range[0] + 1)))
        {
            members[code] = true;
        }

        return rune => rune.Value < members.Length && members[rune.Value];
    }
}
