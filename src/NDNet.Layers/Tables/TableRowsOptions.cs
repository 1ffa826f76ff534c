namespace NDNet.Layers;

/// <summary>How <see cref="TableRows"/> are to be read.</summary>
public sealed record TableRowsOptions
{
    /// <summary>
    /// A <c>CultureInfo</c> or <c>NumberFormatInfo</c> for numbers that are text. By default they have a decimal point, and "1,234"
    /// is refused as ambiguous.
    /// </summary>
    public IFormatProvider? Culture { get; init; }

    /// <summary>Whether a column that a row lacks is a missing value, as in JSON that leaves out nulls, and no error.</summary>
    public bool AbsentIsMissing { get; init; }

    /// <summary>Whether to leave out a reader's rows in which every cell is empty, as a CSV file's blank lines are.</summary>
    public bool SkipBlankRows { get; init; }
}
