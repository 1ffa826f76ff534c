using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>
/// Records a backward pass in the middle of a trace. It lays a tape of its own over the nodes that lead from the inputs to the
/// outputs, so it does not matter what required a gradient when they were recorded: a predictor's weights never do.
/// </summary>
internal sealed class TracedDerivative(Trace trace, GradRequest request)
{
    private readonly Dictionary<int, Value> _standIns = [];

    /// <summary>A subgraph cannot see whether what it is handed was computed from an input that lies outside it.</summary>
    public static void RequireInView(Trace trace, GradRequest request)
    {
        if (trace.Outer is null || Array.TrueForAll(request.Inputs, input => input.Symbol?.Recorder == trace))
        {
            return;
        }

        Array.ForEach(request.Outputs, output => trace.IdOf(output));
        IEnumerable<Value> handed = trace.Captured.Where(value => value.Symbol is not null && value.DType.IsFloat());
        if (trace.HasInputs || handed.Count() > (request.Inputs is [{ Symbol: not null } only] && handed.Contains(only) ? 1 : 0))
        {
            throw trace.Refuse(
                "it calls grad inside a branch, a loop or a gradient rule, for an array from outside (copy the array inside, and "
                + "compute the outputs from the copy)");
        }
    }

    /// <inheritdoc cref="GradRequest.Run"/>
    public Value?[] Record()
    {
        int[] outputs = Array.ConvertAll(request.Outputs, trace.IdOf), inputs = Array.ConvertAll(request.Inputs, trace.IdOf);
        bool[] isOnPath = Path(inputs, outputs);
        RequireUnchangedState(isOnPath);
        foreach (int id in inputs)
        {
            StandIn(id).RequiresGrad = true;
        }

        foreach (Node node in trace.Nodes.Where((_, at) => isOnPath[at]))
        {
            RequireRepeatable(node);
            TapeNode.Record(node.Op, node.Attributes, Array.ConvertAll(node.Inputs, StandIn), Array.ConvertAll(node.Outputs, StandIn));
        }

        return (request with { Outputs = Array.ConvertAll(outputs, StandIn), Inputs = Array.ConvertAll(inputs, StandIn) }).Run();
    }

    private Value StandIn(int id)
    {
        if (!_standIns.TryGetValue(id, out Value? value))
        {
            _standIns[id] = value = new(trace.Specs[id], new(trace, id));
        }

        return value;
    }

    /// <summary>For each node, whether a gradient flows through it from an output to an input.</summary>
    private bool[] Path(int[] inputs, int[] outputs)
    {
        IReadOnlyList<Node> nodes = trace.Nodes;
        bool[] isOnPath = new bool[nodes.Count];
        HashSet<int> affected = [.. inputs], reached = [.. outputs];
        for (int at = 0; at < nodes.Count; at++)
        {
            isOnPath[at] = Array.Exists(nodes[at].Inputs, affected.Contains);
            if (isOnPath[at])
            {
                affected.UnionWith(GradientFlow.Results(trace.Specs, nodes[at]));
            }
        }

        for (int at = nodes.Count - 1; at >= 0; at--)
        {
            isOnPath[at] = isOnPath[at] && GradientFlow.Results(trace.Specs, nodes[at]).Any(reached.Contains);
            if (isOnPath[at])
            {
                reached.UnionWith(nodes[at].Inputs);
            }
        }

        return isOnPath;
    }

    /// <summary>A gradient rule that read updated state would get its new value.</summary>
    private void RequireUnchangedState(bool[] isOnPath)
    {
        HashSet<int> read = [];
        foreach (var (at, node) in trace.Nodes.Index())
        {
            int[] updated = [.. node.Op.Updates(node.Attributes).Select(update => node.Inputs[update.Input])];
            if (read.Overlaps(updated))
            {
                throw trace.Refuse("it changes a buffer between using it and calling grad on the result");
            }

            if (isOnPath[at])
            {
                read.UnionWith(node.Inputs.Except(updated));
            }
        }
    }

    /// <summary>The node has no residuals, so the gradient of a branch computes the branch's values again.</summary>
    private void RequireRepeatable(Node node)
    {
        if (node.Op is WhileLoopOp)
        {
            throw trace.Refuse("it calls grad through a while_loop");
        }

        if (node.Op is not CondOp)
        {
            return;
        }

        if (node.HasEffects)
        {
            throw trace.Refuse("it calls grad through a cond that has dropout, draws random numbers or updates a layer's state");
        }

        foreach (Node inner in node.Subgraphs.SelectMany(branch => branch.Graph.Nodes))
        {
            RequireRepeatable(inner);
        }
    }
}
