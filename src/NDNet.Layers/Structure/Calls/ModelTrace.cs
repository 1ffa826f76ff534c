using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>A trace of one call of a model, which remembers what layer made each node.</summary>
internal sealed record ModelTrace(
    Graph Graph, IReadOnlyList<Value> Captured, IReadOnlyList<CallLog.Entry> Calls, Inventory Inventory, bool Training)
{
    private readonly Dictionary<Layer, string> _paths =
        Inventory.Layers.DistinctBy(entry => entry.Layer).ToDictionary(entry => entry.Layer, entry => entry.Path);

    /// <param name="model">The model.</param>
    /// <param name="call">The names of the inputs, and the entry point.</param>
    /// <param name="inputs">The inputs' dtypes and shapes.</param>
    /// <param name="training">The mode.</param>
    /// <param name="log">An empty one, if a plain one will not do.</param>
    public static ModelTrace Of(Layer model, Arguments call, IEnumerable<Spec> inputs, bool training, CallLog? log = null)
    {
        log ??= new();
        using OpContext.Scope scope = new CallContext { Training = training, Log = log }.Enter();
        Trace trace = Trace.Of(inputs, values => model.Call(call.With(values)).Select(output => output.Value));
        return new(trace.Graph, trace.Captured, log.Calls, model.Inventory, training);
    }

    /// <summary>A layer's first path; null for one that the model uses without holding it, as a ReLU made on the spot.</summary>
    public string? PathOf(Layer layer) => _paths.GetValueOrDefault(layer);
}
