using NDNet.Graphs;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// A trace in the order of a file: one list, in which a node is followed by the nodes of its subgraphs. Those use the values
/// around them directly, so the node keeps only its own inputs.
/// </summary>
internal sealed class InlinedTrace
{
    private readonly List<Spec> _specs;
    private readonly List<Node> _nodes = [];
    private readonly Dictionary<int, StoredSubgraph[]> _subgraphs = [];

    /// <summary>For the nodes of each graph: the new number of each value, and the new position of each node and of the end.</summary>
    private readonly Dictionary<IReadOnlyList<Node>, (int[] Ids, int[] Positions)> _moves = [];

    public InlinedTrace(ModelTrace trace)
    {
        Graph graph = trace.Graph;
        _specs = [.. graph.Specs];
        Inline(graph, [.. Enumerable.Range(0, graph.Specs.Count)]);

        // A call that made no node could belong to either of two subgraphs that meet, so only the main graph keeps those.
        IEnumerable<CallLog.Entry> calls = trace.Calls
            .Where(call => _moves.ContainsKey(call.Trace.Nodes) && (call.Start < call.End || call.Trace.Outer is null));
        Trace = trace with { Graph = graph with { Specs = _specs, Nodes = _nodes }, Calls = [.. calls.Select(Moved)] };
    }

    public ModelTrace Trace { get; }

    /// <summary>The subgraphs of the node at a position, in this trace's numbers.</summary>
    public StoredSubgraph[] SubgraphsOf(int node) => _subgraphs.GetValueOrDefault(node, []);

    public bool HasSubgraphsOf(InlinedTrace other) =>
        _subgraphs.All(node => node.Value.Zip(other.SubgraphsOf(node.Key)).All(pair => pair.First.End == pair.Second.End
            && pair.First.Inputs.SequenceEqual(pair.Second.Inputs) && pair.First.Outputs.SequenceEqual(pair.Second.Outputs)));

    private static int[] Renumber(int[] old, int[] ids) => Array.ConvertAll(old, id => ids[id]);

    private void Inline(Graph graph, int[] ids)
    {
        int[] positions = new int[graph.Nodes.Count + 1];
        foreach (var (index, node) in graph.Nodes.Index())
        {
            int position = positions[index] = _nodes.Count;
            int[] inputs = Renumber(node.Inputs, ids), outputs = Renumber(node.Outputs, ids);
            if (node.Op is not SubgraphOp op)
            {
                _nodes.Add(node with { Inputs = inputs, Outputs = outputs });
                continue;
            }

            int parameters = op.Parameters(node.Attributes), own = op.OwnInputs(node.Attributes);
            _nodes.Add(new(op, op.Settings(node.Attributes), inputs[..own], outputs[..op.ResultsOf(node.Attributes)]) { Line = node.Line });
            _subgraphs[position] =
                [.. op.Roles.Zip(op.Subgraphs(node.Attributes), (role, inner) => Inline(role, inner.Graph, parameters, inputs[own..]))];
        }

        positions[^1] = _nodes.Count;
        _moves[graph.Nodes] = (ids, positions);
    }

    private StoredSubgraph Inline(string role, Graph graph, int parameters, int[] captured)
    {
        int[] ids = [.. Enumerable.Range(_specs.Count, graph.Specs.Count)];
        _specs.AddRange(graph.Specs);
        foreach (var (source, outer) in graph.Sources[parameters..].Zip(captured))
        {
            ids[source] = outer;
        }

        Inline(graph, ids);
        return new(role, Renumber(graph.Sources[..parameters], ids), _nodes.Count, Renumber(graph.Outputs, ids));
    }

    private CallLog.Entry Moved(CallLog.Entry call)
    {
        var (ids, positions) = _moves[call.Trace.Nodes];
        return call with
        {
            Inputs = Renumber(call.Inputs, ids),
            Start = positions[call.Start],
            End = positions[call.End],
            Outputs = Renumber(call.Outputs, ids),
        };
    }
}
