namespace NDNet.Layers;

/// <content>Predicting from rows by column name.</content>
public sealed partial class Predictor
{
    private readonly TableSchema[] _schemas;
    private readonly DType? _floatType;

    /// <summary>The columns that the model's <see cref="TableEncoder"/> takes. Empty unless it has exactly one.</summary>
    public IReadOnlyList<TableColumn> Columns => _schemas is [var schema] ? schema.Columns : [];

    /// <summary>The output of a model that starts with a <see cref="TableEncoder"/>, with a row for each of these.</summary>
    /// <exception cref="ArgumentException">A column is lacking, or a value cannot be read. The message says which.</exception>
    public NDarray Run(TableRows rows) => Run(Encode(rows));

    /// <summary>As <see cref="TableRows.Encode"/>, for a model that has several inputs or outputs.</summary>
    public NDarray Encode(TableRows rows)
    {
        ArgumentNullException.ThrowIfNull(rows);
        return TableSchema.Only(_schemas).Encode(rows, _floatType);
    }
}
