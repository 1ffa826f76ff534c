using System.Globalization;

namespace NDNet.Layers;

/// <summary>Reads the cells under one name, and refuses what it cannot read by row and column.</summary>
/// <param name="name">The name that is wanted.</param>
/// <param name="sources">The columns that may be meant. Rows of dictionaries may each spell a name in their own way.</param>
/// <param name="options">The culture, and what an absent cell means.</param>
/// <param name="firstRow">What messages call the first row.</param>
internal sealed class ColumnReader(string name, SourceColumn[] sources, TableRowsOptions options, long firstRow)
{
    /// <summary>Null unless the caller has named a culture.</summary>
    public NumberFormatInfo? Format { get; } = options.Culture is { } culture ? NumberFormatInfo.GetInstance(culture) : null;

    public bool IsCategorical => Array.Exists(sources, source => source.IsCategorical);

    /// <summary>Null if the cell is missing, and else trimmed text, a bool or a number.</summary>
    public object? Plain(int row)
    {
        object? cell = CellValues.Plain(Cell(row));
        return cell is null or string or bool || CellValues.IsNumber(cell)
            ? cell
            : throw Refusal(row, cell, "is neither a number nor text. Convert the column to one of those, or leave it out");
    }

    /// <summary>NaN if the cell is missing.</summary>
    /// <param name="row">Which cell.</param>
    /// <param name="dtype">What must be able to hold it.</param>
    /// <param name="advice">What else to try, if it is no number.</param>
    public double Number(int row, DType dtype, string advice = "")
    {
        if (Plain(row) is not { } cell || CellValues.MarksMissing(cell))
        {
            return double.NaN;
        }

        double number = CellValues.Number(cell, Format) ?? throw Refusal(row, cell, NotANumber((string)cell) + advice);
        return double.IsFinite(dtype == DType.Float32 ? (float)number : number)
            ? number
            : throw Refusal(row, cell, $"is not finite in {Storage.DTypes.Name(dtype)}");
    }

    public string Place(int row) => FormattableString.Invariant($"Row {firstRow + row}, column '{name}'");

    public ArgumentException Refusal(int row, object? cell, string reason)
    {
        string text = cell is null ? "" : CellValues.Name(cell);
        return Errors.Value($"{Place(row)}: '{(text.Length > 60 ? text[..60] + "…" : text)}' {reason}.");
    }

    private string NotANumber(string text) => !CellValues.LooksLikeNumber(text) ? "is not a number"
        : Format is null ? "is not a plain number. For a decimal comma or grouped digits, give the rows' culture or decimal mark"
        : $"is not a plain number with '{Format.NumberDecimalSeparator}' before its decimals";

    /// <summary>The name as it is spelled goes before its other spellings.</summary>
    private object? Cell(int row)
    {
        object? found = SourceColumn.Absent;
        SourceColumn? holder = null;
        foreach (SourceColumn source in sources)
        {
            object? cell = source.Cell(row);
            if (cell == SourceColumn.Absent || (holder?.Name == name && source.Name != name))
            {
                continue;
            }

            Require(holder is null, $"{Place(row)}: both '{holder?.Name}' and '{source.Name}' could be meant. Drop one.");
            found = cell;
            holder = source;
        }

        Require(
            holder is not null || options.AbsentIsMissing,
            $"{Place(row)}: the row lacks this column. Give a missing value as null, or say that absent is missing.");
        return holder is null ? null : found;
    }
}
