using System.Data;
using System.Text.Json;
using System.Text.Json.Nodes;

namespace NDNet.Layers;

/// <content>Where rows come from.</content>
public sealed partial class TableRows
{
    /// <summary>Reads the remaining rows of a query's result or of a CSV library's reader, which is left open.</summary>
    public static TableRows FromReader(IDataReader reader, TableRowsOptions? options = null)
    {
        ArgumentNullException.ThrowIfNull(reader);
        return Read(reader, int.MaxValue, firstRow: 0, options);
    }

    /// <summary>As <see cref="FromReader"/>, so many rows at a time. Messages count rows from the start of the first batch.</summary>
    public static IEnumerable<TableRows> ReadBatches(IDataReader reader, int batchSize, TableRowsOptions? options = null)
    {
        ArgumentNullException.ThrowIfNull(reader);
        Require(batchSize > 0, $"TableRows: the batch size must be positive, got {batchSize}.");
        return Batches();

        IEnumerable<TableRows> Batches()
        {
            for (long first = 0; Read(reader, batchSize, first, options) is { Count: > 0 } batch; first += batch.Count)
            {
                yield return batch;
            }
        }
    }

    /// <summary>Takes one row, by column name.</summary>
    public static TableRows FromDictionary<TValue>(IEnumerable<KeyValuePair<string, TValue>> row, TableRowsOptions? options = null) =>
        FromDictionaries([row], options);

    /// <summary>Takes a dictionary for each row, by column name.</summary>
    public static TableRows FromDictionaries<TValue>(
        IEnumerable<IEnumerable<KeyValuePair<string, TValue>>> rows, TableRowsOptions? options = null)
    {
        ArgumentNullException.ThrowIfNull(rows);

        // Cells are kept by row number, since rows may each have names of their own.
        var columns = new OrderedDictionary<string, Dictionary<int, object?>>();
        int count = 0;
        foreach (IEnumerable<KeyValuePair<string, TValue>> row in rows)
        {
            Require(row is not null, $"TableRows: row {count} is null.");
            foreach (var (name, value) in row)
            {
                Require(name is not null, $"TableRows: row {count} has a value without a name.");
                Dictionary<int, object?> cells = columns.GetValueOrDefault(name) ?? (columns[name] = []);
                Require(cells.TryAdd(count, value), $"TableRows: row {count} has the column '{name}' twice.");
            }

            count++;
        }

        return new(count, [.. columns.Select(column => SourceColumn.Sparse(column.Key, column.Value))], options);
    }

    /// <summary>Takes a JSON object as one row, or an array of objects as a row each.</summary>
    public static TableRows FromJson(JsonElement json, TableRowsOptions? options = null)
    {
        Require(
            json.ValueKind is JsonValueKind.Object or JsonValueKind.Array,
            $"TableRows: expected a JSON object or an array of objects, got {json.ValueKind}.");

        // A clone outlives the caller's document.
        JsonElement[] rows = json.ValueKind == JsonValueKind.Array ? [.. json.Clone().EnumerateArray()] : [json.Clone()];
        return FromDictionaries(rows.Select(Properties), options);

        static IEnumerable<KeyValuePair<string, object>> Properties(JsonElement row, int index)
        {
            Require(row.ValueKind == JsonValueKind.Object, $"TableRows: row {index} must be a JSON object, got {row.ValueKind}.");
            return row.EnumerateObject().Select(property => KeyValuePair.Create(property.Name, (object)property.Value));
        }
    }

    /// <inheritdoc cref="FromJson(JsonElement, TableRowsOptions?)"/>
    public static TableRows FromJson(JsonNode json, TableRowsOptions? options = null) =>
        FromJson((json ?? throw new ArgumentNullException(nameof(json))).ToJsonString(), options);

    /// <inheritdoc cref="FromJson(JsonElement, TableRowsOptions?)"/>
    public static TableRows FromJson(string json, TableRowsOptions? options = null)
    {
        ArgumentNullException.ThrowIfNull(json);
        try
        {
            return FromJson(JsonElement.Parse(json), options);
        }
        catch (JsonException error)
        {
            throw new ArgumentException($"TableRows: the text is not JSON. {error.Message}", error);
        }
    }

    private static TableRows Read(IDataReader reader, int maxRows, long firstRow, TableRowsOptions? options)
    {
        List<object[]> rows = [];
        SourceColumn[] columns =
            [.. Enumerable.Range(0, reader.FieldCount).Select(field => new SourceColumn(reader.GetName(field), row => rows[row][field]))];
        while (rows.Count < maxRows && reader.Read())
        {
            object[] cells = new object[columns.Length];
            _ = reader.GetValues(cells);
            if (options?.SkipBlankRows != true || Array.Exists(cells, cell => CellValues.Plain(cell) is not null))
            {
                rows.Add(cells);
            }
        }

        return new(rows.Count, columns, options, firstRow);
    }
}
