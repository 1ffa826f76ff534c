using System.Text.Json;
using System.Text.Json.Nodes;

namespace NDNet.Layers;

/// <summary>A layer whose input may be a table: an encoder, or what stands for one.</summary>
internal interface ITableInput
{
    TableSchema? Schema { get; }
}

/// <summary>An encoder's columns and vocabularies. It turns rows into the array that the encoder's graph takes.</summary>
internal sealed class TableSchema
{
    /// <summary>The names that differ from another only in case or spaces, and so must be given exactly.</summary>
    private readonly HashSet<string> _exact;

    public TableSchema(TableColumn[] columns)
    {
        Require(columns.Length > 0, $"TableEncoder: the table has no columns.");
        HashSet<string> names = [];
        foreach (TableColumn column in columns)
        {
            Require(names.Add(column.Name), $"TableEncoder: two columns are named '{column.Name}'.");
        }

        Columns = columns.AsReadOnly();
        _exact = [.. names.GroupBy(Spelling.Key).Where(group => group.Count() > 1).SelectMany(group => group)];
    }

    public IReadOnlyList<TableColumn> Columns { get; }

    /// <summary>Those of all the encoders in a model.</summary>
    public static TableSchema[] In(Layer model) =>
        [.. model.Inventory.Layers.Select(entry => (entry.Layer as ITableInput)?.Schema).OfType<TableSchema>().Distinct()];

    public static TableSchema Only(TableSchema[] schemas)
    {
        Require(schemas.Length > 0, $"The model has no TableEncoder, so it takes arrays and not rows by column name.");
        Require(schemas.Length == 1, $"The model has {schemas.Length} TableEncoders. Encode each table for the sublayer that takes it.");
        return schemas[0];
    }

    /// <summary>Reads what <see cref="ToJson"/> writes.</summary>
    public static TableSchema Read(JsonElement json) => new([.. json.EnumerateArray().Select(ReadColumn)]);

    public JsonArray ToJson() => new([.. Columns.Select(Write)]);

    /// <summary>Of shape (rows, columns): each number, with NaN for a missing one, and each category's id.</summary>
    public NDarray Encode(TableRows rows, DType? floatType)
    {
        rows.RequireInputs([.. Columns.Select(column => column.Name)]);
        DType dtype = floatType ?? DType.Float32;
        long size = (long)rows.Count * Columns.Count;
        Require(size <= Array.MaxLength, $"The table has {size} cells, but the limit is {Array.MaxLength}. Encode it in batches.");
        ColumnReader[] readers = [.. Columns.Select(column => rows.Column(column.Name, _exact.Contains(column.Name)))];
        double[] values = new double[size];
        for (int row = 0, at = 0; row < rows.Count; row++)
        {
            for (int place = 0; place < readers.Length; place++, at++)
            {
                values[at] = Columns[place].Vocabulary?.Id(readers[place], row) ?? readers[place].Number(row, dtype);
            }
        }

        return ND.Wrap(values, [rows.Count, Columns.Count]).AsType(dtype);
    }

    private static TableColumn ReadColumn(JsonElement json)
    {
        string name = Optional("name")?.GetString() ?? throw Errors.Value($"A column has no name.");
        string[]? categories = Optional("categories")?.EnumerateArray().Select(category => category.GetString()!).ToArray();
        return new(name, categories is null ? null : new(categories), Optional("flag")?.GetBoolean() ?? false);

        JsonElement? Optional(string field) =>
            json.TryGetProperty(field, out JsonElement value) && value.ValueKind != JsonValueKind.Null ? value : null;
    }

    private static JsonObject Write(TableColumn column) => column.Categories is { } categories
        ? new() { ["name"] = column.Name, ["categories"] = new JsonArray([.. categories.Select(category => (JsonNode)category)]) }
        : new() { ["name"] = column.Name, ["flag"] = column.HasFlag };
}
