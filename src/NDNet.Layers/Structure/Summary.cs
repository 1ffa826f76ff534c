using System.Globalization;
using System.Text;
using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>The table that <see cref="Layer.Summary"/> gives.</summary>
internal static class Summary
{
    private const int CountColumn = 3;

    public static string Of(Layer model, Arguments example)
    {
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        var specs = example.Arrays.Length > 0 || model.InputNames(Arguments.Forward).Count == 0 ? [.. example.Specs]
            : model.Loaded?.ExampleSpecs(Arguments.Forward) ?? model.Signature?.Example.Select(input => input.Value.Spec).ToArray()
                ?? throw Errors.Value($"summary: a model that was not loaded from a file needs an example input.");
        var log = new CallLog();
        ModelTrace trace;
        string uncalled = "not called";
        try
        {
            trace = ModelTrace.Of(model, example, specs, training: false, log);
        }
        catch (UntraceableException refusal) when (refusal.NeedsData)
        {
            trace = new(new([], [], [], []), [], log.Calls, model.Inventory, Training: false);
            uncalled = "depends on data";
        }

        var owners = Owners(trace.Inventory);
        List<string[]> cells = [["Layer", "Type", "Output shape", "Parameters", ""]];
        foreach (Row row in Called(trace).Concat(Uncalled(trace)))
        {
            string name = new string(' ', 2 * row.Depth) + (row.Depth == 0 ? "(model)" : trace.PathOf(row.Layer) ?? "(unnamed)");
            cells.Add([name, row.Layer.Kind, row.Shapes, Count(row.Layer.Parameters()), string.Join(", ", Notes(row, owners, uncalled))]);
        }

        IReadOnlyList<NDarray> parameters = model.Parameters();
        return $"{Align(cells)}{Count(parameters)} parameters, {Count(parameters.Where(parameter => parameter.RequiresGrad))} trainable";
    }

    /// <summary>The calls, each above those that it made. A loop's calls share a row, so that a cell run 500 times takes one.</summary>
    private static IEnumerable<Row> Called(ModelTrace trace)
    {
        List<Row> open = [];
        Dictionary<(Row Caller, object Layer, string Shapes), Row> known = [];
        foreach (CallLog.Entry call in trace.Calls)
        {
            var row = new Row(call.Layer, call.Depth, string.Join(", ", call.Outputs.Select(id => call.Trace.Specs[id].Shape)));
            open.RemoveRange(call.Depth, open.Count - call.Depth);
            if (open is [.., var caller])
            {
                // A layer made on the spot is another object each time.
                (Row, object, string) key = (caller, trace.PathOf(call.Layer) is null ? call.Layer.Kind : call.Layer, row.Shapes);
                if (known.TryAdd(key, row))
                {
                    caller.Inner.Add(row);
                }

                row = known[key];
            }

            row.Calls++;
            open.Add(row);
        }

        return Flatten(open[0]);

        static IEnumerable<Row> Flatten(Row row) => row.Inner.SelectMany(Flatten).Prepend(row);
    }

    /// <summary>The layers without which the rows would not account for the total.</summary>
    private static IEnumerable<Row> Uncalled(ModelTrace trace) => trace.Inventory.Layers.Select(entry => entry.Layer)
        .Except(trace.Calls.Select(call => call.Layer))
        .Where(layer => layer.Members.Arrays.Any(member => member.Array.IsParameter))
        .Select(layer => new Row(layer, 1, ""));

    /// <summary>The first layer that holds each array, and the array's full name there.</summary>
    private static Dictionary<StateArray, (Layer Layer, string Name)> Owners(Inventory inventory) => inventory.Layers
        .SelectMany(entry => entry.Layer.Members.Arrays.Select(own => (own.Array, entry.Layer, Name: Members.Join(entry.Path, own.Name))))
        .DistinctBy(entry => entry.Array)
        .ToDictionary(entry => entry.Array, entry => (entry.Layer, entry.Name));

    private static IEnumerable<string> Notes(Row row, Dictionary<StateArray, (Layer Layer, string Name)> owners, string uncalled)
    {
        if (row.Calls != 1)
        {
            yield return row.Calls == 0 ? uncalled : FormattableString.Invariant($"{row.Calls} calls");
        }

        IReadOnlyList<NDarray> parameters = row.Layer.Parameters();
        if (parameters.Any(parameter => !parameter.RequiresGrad))
        {
            yield return parameters.Any(parameter => parameter.RequiresGrad) ? "partly frozen" : "frozen";
        }

        foreach (var (name, array) in row.Layer.Members.Arrays)
        {
            if (array.Value.Narrow is { } narrow)
            {
                yield return $"{name} in {narrow.FormName}";
            }

            if (array.IsParameter && owners.TryGetValue(array, out var owner) && owner.Layer != row.Layer)
            {
                yield return $"{name} tied to {owner.Name}";
            }
        }
    }

    private static StringBuilder Align(List<string[]> rows)
    {
        int[] widths = [.. rows[0].Select((_, column) => rows.Max(row => row[column].Length))];
        var text = new StringBuilder();
        foreach (string[] row in rows)
        {
            var cells = row.Select((cell, column) => column == CountColumn ? cell.PadLeft(widths[column]) : cell.PadRight(widths[column]));
            text.Append(string.Join("  ", cells).TrimEnd()).Append('\n');
        }

        return text;
    }

    private static string Count(IEnumerable<NDarray> arrays) =>
        arrays.Sum(array => array.Size).ToString("N0", CultureInfo.InvariantCulture);

    private sealed class Row(Layer layer, int depth, string shapes)
    {
        public Layer Layer => layer;

        public int Depth => depth;

        public string Shapes => shapes;

        public int Calls { get; set; }

        public List<Row> Inner { get; } = [];
    }
}
