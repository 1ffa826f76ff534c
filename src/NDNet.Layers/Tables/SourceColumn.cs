namespace NDNet.Layers;

/// <summary>A column as its source has it.</summary>
/// <param name="name">With any stray spaces.</param>
/// <param name="cell">The value in a row, or <see cref="Absent"/>.</param>
internal sealed class SourceColumn(string name, Func<int, object?> cell)
{
    /// <summary>The cell of a row that does not have this column at all.</summary>
    public static readonly object Absent = new();

    public string Name => name;

    public Func<int, object?> Cell => cell;

    /// <summary>Whether the source declares categories, as pandas can.</summary>
    public bool IsCategorical { get; init; }

    public static SourceColumn Sparse(string name, Dictionary<int, object?> cells) =>
        new(name, row => cells.GetValueOrDefault(row, Absent));
}
