namespace NDNet.Layers;

/// <summary>What an encoder learns of one column of the table that it is made from.</summary>
internal sealed class ColumnProfile(TableColumn column, double mean = 0, double std = 1)
{
    public TableColumn Column => column;

    public double Mean => mean;

    public double Std => std;

    public static ColumnProfile[] Of(TableRows table, TableEncoderOptions options)
    {
        Require(table.Count > 0, $"TableEncoder: the table has no rows.");
        table.RequireColumns([.. options.Categories]);
        HashSet<string> listed = [.. options.Categories.SelectMany(table.Spellings).Select(source => source.Name)];
        return [.. table.DistinctNames().Select(name =>
        {
            ColumnReader cells = table.Column(name);
            return listed.Contains(name) || cells.IsCategorical || !HoldsNumbers(cells, table.Count)
                ? OfCategories(name, cells, table.Count, options)
                : OfNumbers(name, cells, table.Count);
        })];
    }

    /// <summary>
    /// Whether most cells are meant as numbers. Any other is then refused, since one typo or a decimal comma would otherwise turn
    /// each number into a category. Digits with a zero in front are codes.
    /// </summary>
    private static bool HoldsNumbers(ColumnReader cells, int rows)
    {
        int numbers = 0, others = 0;
        for (int row = 0; row < rows; row++)
        {
            if (cells.Plain(row) is not { } cell || CellValues.MarksMissing(cell))
            {
                continue;
            }

            if (cell is string { Length: > 1 } code && code[0] == '0' && code.All(char.IsAsciiDigit))
            {
                return false;
            }

            if (cell is not string text || CellValues.Number(text, cells.Format) is not null || CellValues.LooksLikeNumber(text))
            {
                numbers++;
            }
            else
            {
                others++;
            }
        }

        return others == 0 || numbers > others;
    }

    private static ColumnProfile OfCategories(string name, ColumnReader cells, int rows, TableEncoderOptions options)
    {
        Dictionary<string, int> counts = Vocabulary.Count(cells, rows);
        IEnumerable<string> kept = counts.Keys.Where(category => counts[category] >= options.MinFrequency)
            .OrderByDescending(category => counts[category]).ThenBy(category => category, StringComparer.Ordinal)
            .Take(options.MaxCategories);
        return new(new(name, new([.. kept.Order(StringComparer.Ordinal)]), hasFlag: false));
    }

    private static ColumnProfile OfNumbers(string name, ColumnReader cells, int rows)
    {
        const string Advice = ". If the column holds categories, list it among the encoder's";
        double[] numbers = [.. Enumerable.Range(0, rows).Select(row => cells.Number(row, DType.Float32, Advice)).Where(double.IsFinite)];
        var column = new TableColumn(name, null, hasFlag: numbers.Length < rows);
        if (numbers.Length == 0)
        {
            return new(column);
        }

        double mean = numbers.Average();
        double std = Math.Sqrt(numbers.Average(number => (number - mean) * (number - mean)));

        // A smaller spread is the rounding of a constant, which scaling would blow up.
        return new(column, mean, std > Math.Max(1e-15 * Math.Abs(mean), 1e-37) && numbers.Min() < numbers.Max() ? std : 1);
    }
}
