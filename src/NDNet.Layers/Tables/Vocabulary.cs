namespace NDNet.Layers;

/// <summary>The categories of a column, and the id that a cell has among them.</summary>
internal sealed class Vocabulary
{
    public const int MissingId = 0;
    public const int UnseenId = 1;
    public const int FirstId = 2;

    /// <summary>Ids travel as floats, and float32 holds integers exactly up to 2²⁴.</summary>
    public const int MaxCategories = 1_000_000;

    /// <summary>Stands for two categories that differ only in letter case, or in how they write a number.</summary>
    private const int Ambiguous = -1;

    private readonly Dictionary<string, int> _ids = [];
    private readonly Dictionary<string, int> _idsInAnyCase = new(StringComparer.OrdinalIgnoreCase);
    private readonly Dictionary<decimal, int> _idsByValue = [];

    /// <summary>Whether all categories are numbers as they print, so that the text "2.0" means the category 2.</summary>
    private readonly bool _isNumeric = true;

    public Vocabulary(string[] names)
    {
        Require(names.Length <= MaxCategories, $"A column has {names.Length} categories, but the limit is {MaxCategories}.");
        Names = names.AsReadOnly();
        foreach (string name in names)
        {
            int id = FirstId + _ids.Count;
            Require(name is not null && _ids.TryAdd(name, id), $"The category '{name}' is null, or is listed twice.");
            _idsInAnyCase[name] = _idsInAnyCase.ContainsKey(name) ? Ambiguous : id;
            decimal? value = CellValues.Exact(name, null);
            _isNumeric &= value is not null && CellValues.Name(value) == name;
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
        if (!_ids.TryGetValue(name, out int id) && !_idsInAnyCase.TryGetValue(name, out id))
        {
            id = CellValues.MarksMissing(cell) ? MissingId
                : (_isNumeric || cell is not string) && CellValues.Exact(cell, cells.Format) is { } number
                    ? _idsByValue.GetValueOrDefault(number, UnseenId)
                : UnseenId;
        }

        return id != Ambiguous ? id : throw cells.Refusal(row, cell, "could be several of the categories. Spell it as one of them is");
    }
}
