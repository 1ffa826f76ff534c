using NDNet.Autograd;
using NDNet.Graphs;

namespace NDNet.Layers;

/// <summary>Notes, during a trace, which nodes each call of a layer made, and which values went in and came out.</summary>
internal class CallLog
{
    /// <summary>In the order in which the calls began, so each comes before those inside it.</summary>
    public List<Entry> Calls { get; } = [];

    /// <summary>Whether each node notes the line of the user's code that made it.</summary>
    public bool NotesLines { get; init; }

    private int Depth { get; set; }

    public virtual NDarray[] Observe(Layer layer, Arguments arguments, Func<Arguments, NDarray[]> body)
    {
        if (Recorder.Current is not Trace trace)
        {
            return body(arguments);
        }

        trace.NotesLines = NotesLines;
        trace.IsForFile = true;

        // Were two inputs one value, or an output also an input, the layer could not later be run alone or be replaced.
        var seen = new HashSet<int>();
        arguments = arguments with { Arrays = Array.ConvertAll(arguments.Arrays, Distinct) };
        var entry = new Entry(layer, Depth, trace, Ids(arguments.Arrays), trace.Nodes.Count, 0, []);
        int at = Calls.Count;
        Calls.Add(entry);
        Depth++;
        NDarray[] outputs = [];
        try
        {
            return outputs = Array.ConvertAll(body(arguments), Distinct);
        }
        finally
        {
            Depth--;
            Calls[at] = entry with { End = trace.Nodes.Count, Outputs = Ids(outputs) };
        }

        // Asking for the id makes anew a view whose root was written to, and those nodes must come before the position is read.
        NDarray Distinct(NDarray array) => array.Value.Symbol is not null && seen.Add(trace.IdOf(array.Value))
            ? array
            : Distinct(NDarray.Apply(Ops.ViewOps.Alias, Ops.Attributes.None, array.Value));

        int[] Ids(NDarray[] arrays) => Array.ConvertAll(arrays, array => trace.IdOf(array.Value));
    }

    /// <summary>One call, which made the nodes from Start up to End of a trace: the model's, or that of a subgraph.</summary>
    public sealed record Entry(Layer Layer, int Depth, Trace Trace, int[] Inputs, int Start, int End, int[] Outputs);
}
