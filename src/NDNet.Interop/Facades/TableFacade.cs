using System.Globalization;
using System.Text.Json;
using NDNet.Layers;
using Map = System.Collections.Generic.KeyValuePair<object?, object?>[];

namespace NDNet.Interop;

/// <summary>Makes <see cref="TableRows"/> of Python's tables, and takes encoders apart for pickle.</summary>
internal static class TableFacade
{
    /// <summary>A column is an array of numbers; or its distinct cells, with an array of each row's place among them, or −1.</summary>
    public static TableRows FromColumns(
        int count, (string Name, NDarray Array, object Cells, bool IsCategorical)[] columns, TableRowsOptions options) =>
        new(count, Array.ConvertAll(columns, column => Column(column.Name, column.Array, column.Cells, column.IsCategorical)), options);

    public static TableRows FromDicts(object[] rows, TableRowsOptions options) => TableRows.FromDictionaries(
        rows.Select(row => ((Map)row).Select(item => KeyValuePair.Create((string)item.Key!, Cell(item.Value)))), options);

    public static TableRowsOptions Options(string? decimalMark, string? thousands, bool absentIsMissing)
    {
        Require(
            decimalMark is not "" && (decimalMark ?? ".") != thousands,
            $"TableRows: decimal must be a mark that differs from thousands, got '{decimalMark ?? "."}' and '{thousands}'.");
        var format = new NumberFormatInfo { NumberDecimalSeparator = decimalMark ?? ".", NumberGroupSeparator = thousands ?? "" };
        return new() { Culture = decimalMark is null && thousands is null ? null : format, AbsentIsMissing = absentIsMissing };
    }

    /// <summary>The names of the columns that a model's encoders take.</summary>
    public static IEnumerable<string> Names(Layer model) =>
        TableSchema.In(model).SelectMany(schema => schema.Columns).Select(column => column.Name);

    /// <summary>The positions of the names that may mean one of the wanted, so that Python converts no other column.</summary>
    public static IEnumerable<int> Matches(string[] names, string[] wanted)
    {
        HashSet<string> keys = [.. wanted.Select(Spelling.Key)];
        return Enumerable.Range(0, names.Length).Where(place => keys.Contains(Spelling.Key(names[place])));
    }

    /// <summary>An encoder's columns as a file has them; or those of a predictor's.</summary>
    public static string Columns(object owner)
    {
        IReadOnlyList<TableColumn> columns = (owner as Predictor)?.Columns ?? ((ITableInput)owner).Schema!.Columns;
        return columns.Count == 0 ? "[]" : new TableSchema([.. columns]).ToJson().ToJsonString();
    }

    public static int OutFeatures(Layer encoder) => ((TableEncoder)((encoder as PythonLayer)?.Inherited ?? encoder)).OutFeatures;

    /// <summary>An encoder of these <see cref="Columns"/>, whose arrays are still to be restored. Pickles name this method.</summary>
    public static TableEncoder Encoder(string columns, TableEncoderOptions options) =>
        new([.. TableSchema.Read(JsonElement.Parse(columns)).Columns.Select(column => new ColumnProfile(column))], options);

    private static SourceColumn Column(string name, NDarray array, object cells, bool isCategorical)
    {
        if (cells is not object?[] distinct)
        {
            double[] numbers = array.AsType<double>().ToArray();
            return new(name, row => numbers[row]);
        }

        object?[] values = Array.ConvertAll(distinct, Cell);
        int[] places = array.AsType<int>().ToArray();
        return new(name, row => places[row] < 0 ? null : values[places[row]]) { IsCategorical = isCategorical };
    }

    /// <summary>Python sends what is neither a number nor text as a list of its text.</summary>
    private static object? Cell(object? value) => value is object?[] and [string text] ? new Unreadable(text) : value;

    private sealed class Unreadable(string text)
    {
        public override string ToString() => text;
    }
}
