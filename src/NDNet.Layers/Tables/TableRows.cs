using System.Globalization;

namespace NDNet.Layers;

/// <summary>
/// Rows whose values go by column name: what a <see cref="TableEncoder"/> is made from, and what a model that has one takes. Names
/// match in any letter case and with stray spaces. Messages count rows from 0.
/// </summary>
public sealed partial class TableRows
{
    /// <summary>Each cell is looked for under every spelling of its column's name, so their number is bounded.</summary>
    private const int MaxSpellings = 64;

    private readonly SourceColumn[] _columns;
    private readonly ILookup<string, SourceColumn> _byKey;
    private readonly TableRowsOptions _options;
    private readonly long _firstRow;

    internal TableRows(int count, SourceColumn[] columns, TableRowsOptions? options, long firstRow = 0)
    {
        Count = count;
        _columns = columns;
        _byKey = columns.ToLookup(column => Spelling.Key(column.Name));
        _options = options ?? new();
        _firstRow = firstRow;
    }

    /// <summary>The number of rows.</summary>
    public int Count { get; }

    /// <summary>The columns' names, as they were given.</summary>
    public IReadOnlyList<string> ColumnNames => Array.ConvertAll(_columns, column => column.Name);

    /// <summary>The same rows without some columns, such as the target and the ids.</summary>
    public TableRows Without(params IEnumerable<string> columns)
    {
        ArgumentNullException.ThrowIfNull(columns);
        string[] names = [.. columns];
        RequireColumns(names);
        return new(Count, [.. _columns.Except(names.SelectMany(Spellings))], _options, _firstRow);
    }

    /// <summary>A column as a regression's target, of shape (rows, 1). No value may be missing.</summary>
    public NDarray<float> Numbers(string column)
    {
        ColumnReader cells = Target(column);
        float[] numbers = new float[Count];
        for (int row = 0; row < Count; row++)
        {
            numbers[row] = (float)cells.Number(row, DType.Float32);
            Require(!float.IsNaN(numbers[row]), $"{cells.Place(row)}: a target cannot be missing.");
        }

        return ND.Wrap(numbers, [Count, 1]);
    }

    /// <summary>A column's distinct values, in the order of their characters' codes.</summary>
    public IReadOnlyList<string> Classes(string column) => [.. Vocabulary.Count(Target(column), Count).Keys.Order(StringComparer.Ordinal)];

    /// <summary>A column as a classifier's target: each value's position among the classes, in shape (rows,).</summary>
    /// <param name="column">Its name.</param>
    /// <param name="classes">The <see cref="Classes"/> of the rows that are trained on.</param>
    public NDarray<long> Labels(string column, IReadOnlyList<string> classes)
    {
        ArgumentNullException.ThrowIfNull(classes);
        ColumnReader cells = Target(column);
        var vocabulary = new Vocabulary([.. classes]);
        long[] labels = new long[Count];
        for (int row = 0; row < Count; row++)
        {
            labels[row] = vocabulary.Id(cells, row) - Vocabulary.FirstId;
            if (labels[row] < 0)
            {
                throw cells.Refusal(row, cells.Plain(row), "is none of the classes");
            }
        }

        return ND.Wrap(labels);
    }

    /// <summary>
    /// The array that a model with a <see cref="TableEncoder"/> takes, to call it or train it: a row's numbers and its categories' ids.
    /// Columns that the model does not know are ignored.
    /// </summary>
    /// <param name="model">The encoder, or any model that holds one, loaded or not.</param>
    public NDarray Encode(Layer model)
    {
        ArgumentNullException.ThrowIfNull(model);
        return TableSchema.Only(TableSchema.In(model)).Encode(this, model.Inventory.FloatType);
    }

    /// <summary>The names under which to make an encoder's columns. Spellings that only some rows have count as the first.</summary>
    internal IEnumerable<string> DistinctNames() => _columns.Where(IsDistinct).Select(column => column.Name);

    /// <param name="name">The name that is wanted.</param>
    /// <param name="isExact">Whether no other spelling will do, because that is another column's name.</param>
    internal ColumnReader Column(string name, bool isExact = false)
    {
        SourceColumn[] sources = [.. _byKey[Spelling.Key(name)]
            .Where(column => !isExact || column.Name == name).OrderBy(column => column.Name != name)];
        Require(sources.Length <= MaxSpellings, $"The table spells '{name}' in {sources.Length} ways, but the limit is {MaxSpellings}.");
        return new(name, sources, _options, _firstRow);
    }

    /// <summary>Lets rows lack columns if that is what the caller has said they do.</summary>
    internal void RequireInputs(string[] names)
    {
        if (!_options.AbsentIsMissing && Count > 0)
        {
            RequireColumns(names);
        }
    }

    internal void RequireColumns(string[] names)
    {
        Require(!names.Contains(null), $"A column's name cannot be null.");
        string[] lacking = Array.FindAll(names, name => !_byKey.Contains(Spelling.Key(name)));
        Require(lacking.Length == 0, $"The table lacks the columns {Listed(lacking)}. It has {Listed(ColumnNames)}.");
    }

    /// <summary>The column of just this name, or else those that differ from it in case or spaces.</summary>
    internal IEnumerable<SourceColumn> Spellings(string name)
    {
        IEnumerable<SourceColumn> all = _byKey[Spelling.Key(name)];
        bool isOneOfSeveral = all.Count(IsDistinct) > 1 && all.Any(column => column.Name == name);
        return all.Where(column => !isOneOfSeveral || column.Name == name);
    }

    private static string Listed(IReadOnlyList<string> names) => names.Count == 0 ? "none"
        : string.Join(", ", names.Take(10).Select(name => $"'{name}'"))
            + (names.Count > 10 ? string.Create(CultureInfo.InvariantCulture, $" and {names.Count - 10} more") : "");

    private bool IsDistinct(SourceColumn column) => column == _byKey[Spelling.Key(column.Name)].First()
        || Enumerable.Range(0, Count).All(row => column.Cell(row) != SourceColumn.Absent);

    private ColumnReader Target(string column)
    {
        RequireColumns([column]);
        return Column(column);
    }
}
