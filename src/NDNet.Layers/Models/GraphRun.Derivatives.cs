using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>What a run does for a graph that takes derivatives, or that holds gradient rules.</summary>
internal sealed partial class GraphRun
{
    /// <summary>The tensors that a derivative is taken for, as this run sees them.</summary>
    private Dictionary<string, Value>? _watchedTensors;

    /// <summary>How many subgraphs are running.</summary>
    private int _nesting;

    /// <summary>A file does not say what required a gradient, so whatever a derivative is taken for goes on the tape.</summary>
    private Value Watched(Reference reference, Value value)
    {
        if (!graph.Differentiated.Contains(reference) || value.Tape.IsTracked || !value.DType.IsFloat() || Recorder.Current is not null)
        {
            return value;
        }

        if (reference.Tensor is not { } name)
        {
            return TapeNode.Watch(value);
        }

        _watchedTensors ??= [];
        _ = _watchedTensors.TryAdd(name, TapeNode.Watch(value));
        return _watchedTensors[name];
    }

    /// <summary>Runs nodes with gradients on if the graph needs them. A caller who has them off gets no history.</summary>
    private Value[] WithGradients(Func<Value[]> run)
    {
        if (graph.Differentiated.Count == 0 || GradMode.Enabled)
        {
            return run();
        }

        using GradMode.Scope mode = GradMode.Use(true);
        return Array.ConvertAll(run(), output => (Value)output.Apply(ViewOps.Detach));
    }

    /// <summary>
    /// A node's subgraphs as code that a backward pass may run once this call has ended. By then a branch or a loop has dropped its
    /// values, so within one they get a copy of the run.
    /// </summary>
    private SubgraphCode[] Deferred(int index, int caller, int inner)
    {
        GraphRun run = _nesting == 0 ? this : new(model, entry, graph) { _values = new(_values) };
        CallContext context = CallContext.Current;
        return Array.ConvertAll(run.SubgraphsOf(index, caller, inner), InContext);

        SubgraphCode InContext(SubgraphCode code) => parameters =>
        {
            using OpContext.Scope scope = (context with { Recorder = Recorder.Current }).Enter();
            return run.WithGradients(() => code(parameters));
        };
    }
}
