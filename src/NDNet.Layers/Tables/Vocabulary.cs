using System.Globalization;

namespace NDNet.Layers;

/// <summary>The categories of a column, and the id that a cell has among them.</summary>
internal sealed class Vocabulary
{
    public const int MissingId = 0;
    public const int UnseenId = 1;
    public const int FirstId = 2;

    /// <summary>Ids travel as floats, and float32 holds integers exactly up to 2²⁴.</summary>
    public const int MaxCategories = 1_000_000;

    /// <summary>Stands for two categories that differ only in spelling.</summary>
    private const int Ambiguous = -1;

    private readonly Dictionary<string, int> _ids = [];
    private readonly Dictionary<string, int> _idsByKey = [];
    private readonly Dictionary<decimal, int> _idsByValue = [];

    /// <summary>Whether all categories are numbers as they print, and not codes, so that the texts "2" and "2.0" are one.</summary>
    private readonly bool _isNumeric = true;

    public Vocabulary(string[] names)
    {
        Require(names.Length <= MaxCategories, $"A column has {names.Length} categories, but the limit is {MaxCategories}.");
        Names = names.AsReadOnly();
        foreach (string name in names)
        {
            int id = FirstId + _ids.Count;
            Require(name is not null && _ids.TryAdd(name, id), $"The category '{name}' is null, or is listed twice.");
            string key = Spelling.Key(name);
            _idsByKey[key] = _idsByKey.ContainsKey(key) ? Ambiguous : id;
            decimal? value = CellValues.Exact(name, null);
            _isNumeric &= value is null ? CellValues.MarksMissing(name) : IsPrinted(name, CellValues.Name(value));
            if (value is { } number)
            {
                _idsByValue[number] = _idsByValue.ContainsKey(number) ? Ambiguous : id;
            }
        }
    }

    public IReadOnlyList<string> Names { get; }

    /// <summary>How many rows have each category.</summary>
    public static Dictionary<string, int> Count(ColumnReader cells, int rows)
    {
        Dictionary<string, int> counts = [];
        for (int row = 0; row < rows; row++)
        {
            if (cells.Plain(row) is { } cell)
            {
                string name = CellValues.Name(cell);
                counts[name] = counts.GetValueOrDefault(name) + 1;
            }
        }

        return counts;
    }

    public int Id(ColumnReader cells, int row)
    {
        if (cells.Plain(row) is not { } cell)
        {
            return MissingId;
        }

        string name = CellValues.Name(cell);
        if (_ids.TryGetValue(name, out int id))
        {
            return id;
        }

        return OfOtherSpelling(cell, name, cells.Format) switch
        {
            Ambiguous => throw cells.Refusal(row, cell, "could be several of the categories. Spell it as one of them is"),
            UnseenId when Spelling.CannotCompose(name) =>
                throw cells.Refusal(row, cell, "has combining accents, which invariant globalization cannot match. Normalize it to NFC"),
            int found => found,
        };
    }

    /// <summary>pandas prints the integers of a column that has holes as "2.0".</summary>
    private static bool IsPrinted(string name, string number) => name == number || name == number + ".0" || bool.TryParse(name, out _);

    private int OfOtherSpelling(object cell, string name, NumberFormatInfo? format)
    {
        if (_idsByKey.TryGetValue(Spelling.Key(name), out int id))
        {
            return id;
        }

        if (CellValues.MarksMissing(cell))
        {
            return MissingId;
        }

        bool goesByValue = _isNumeric || cell is not string;
        return goesByValue && CellValues.Exact(cell, format) is { } number ? _idsByValue.GetValueOrDefault(number, UnseenId) : UnseenId;
    }
}
