using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>
/// A graph as an attribute of a node. It is closed: whatever its code reached outside is one of its sources, and an input of
/// the node. Two are equal if they have the same structure.
/// </summary>
internal sealed class Subgraph : IEquatable<Subgraph>
{
    public Subgraph(Graph graph)
    {
        HashSet<int> updated = graph.Updated();
        Graph = graph;
        HasEffects = graph.Nodes.Any(node => node.HasEffects);
        State = [.. Enumerable.Range(0, graph.Sources.Length).Where(source => updated.Contains(graph.Sources[source]))];
    }

    public Graph Graph { get; }

    /// <summary>The positions of the sources that some node updates.</summary>
    public int[] State { get; }

    /// <summary>Whether it must run even if nothing reads its outputs.</summary>
    public bool HasEffects { get; }

    public Spec[] Sources => Array.ConvertAll(Graph.Sources, id => Graph.Specs[id]);

    public Spec[] Outputs => Array.ConvertAll(Graph.Outputs, id => Graph.Specs[id]);

    /// <summary>Gives the traces of one node the same sources: their inputs, and then all that any of them captured.</summary>
    public static (Subgraph[] Subgraphs, Value[] Captured) Close(params Trace[] traces)
    {
        Value[] captured = [.. traces.SelectMany(trace => trace.Captured).Distinct()];
        return (Array.ConvertAll(traces, Widen), captured);

        Subgraph Widen(Trace trace)
        {
            Graph graph = trace.Graph;
            int inputs = graph.Sources.Length - trace.Captured.Count;
            Dictionary<Value, int> ids = trace.Captured.Zip(graph.Sources[inputs..]).ToDictionary();
            List<Spec> specs = [.. graph.Specs];
            foreach (Value value in captured.Except(trace.Captured))
            {
                ids[value] = specs.Count;
                specs.Add(value.Spec);
            }

            return new(graph with { Specs = specs, Sources = [.. graph.Sources[..inputs], .. captured.Select(value => ids[value])] });
        }
    }

    /// <summary>The graph with a rewrite applied to each subgraph of its own nodes. A rewrite that starts with this reaches all.</summary>
    public static Graph RewriteEach(Graph graph, Func<Graph, Graph> rewrite)
    {
        return graph.Nodes.Any(node => node.Op is SubgraphOp) ? graph with { Nodes = [.. graph.Nodes.Select(Rewritten)] } : graph;

        Node Rewritten(Node node) => node.Op is SubgraphOp op
            ? node with { Attributes = op.With(node.Attributes, node.Subgraphs.Select(inner => rewrite(inner.Graph))) }
            : node;
    }

    public bool Equals(Subgraph? other) => other is not null && Graph.Matches(other.Graph);

    public override bool Equals(object? obj) => Equals(obj as Subgraph);

    public override int GetHashCode() =>
        Graph.Nodes.Aggregate(Graph.Sources.Length, (hash, node) => HashCode.Combine(hash, node.Op, node.Attributes));
}
