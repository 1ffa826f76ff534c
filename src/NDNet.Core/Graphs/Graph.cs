using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>One use of an op. Values are numbered in the order in which they first appear.</summary>
internal sealed record Node(Op Op, Attributes Attributes, int[] Inputs, int[] Outputs)
{
    /// <summary>The line of the user's code that made it, if the trace was asked to note that.</summary>
    public string? Line { get; init; }

    /// <summary>Whether it must run, and run just once, whatever becomes of its results.</summary>
    public bool HasEffects => Op.IsRandom || Op.Updates(Attributes).Length > 0 || Op.Overwrites(Attributes).Length > 0
        || Array.Exists(Subgraphs, inner => inner.HasEffects);

    public Subgraph[] Subgraphs => Op is SubgraphOp op ? op.Subgraphs(Attributes) : [];

    public bool Matches(Node other) => Op == other.Op && Attributes.Equals(other.Attributes)
        && Inputs.AsSpan().SequenceEqual(other.Inputs) && Outputs.AsSpan().SequenceEqual(other.Outputs);
}

/// <summary>
/// A computation as data, for inputs of fixed shapes. Its sources are the values that no node makes: the inputs, and then
/// the weights, scalars and other arrays that the code reached. It holds none of their data, so it never goes stale.
/// </summary>
internal sealed record Graph(IReadOnlyList<Spec> Specs, int[] Sources, IReadOnlyList<Node> Nodes, int[] Outputs)
{
    /// <summary>Where the code began a loop of which this is the condition.</summary>
    public Place? Place { get; init; }

    public bool Matches(Graph other) => Nodes.Count == other.Nodes.Count
        && Sources.AsSpan().SequenceEqual(other.Sources) && Outputs.AsSpan().SequenceEqual(other.Outputs)
        && Sources.All(id => Specs[id] == other.Specs[id])
        && Nodes.Zip(other.Nodes).All(pair => pair.First.Matches(pair.Second));

    /// <summary>Refuses a graph that has a value which could never fit in memory.</summary>
    public void CheckFits()
    {
        Pool.CheckFits(Specs.Select(spec => spec.Bytes).DefaultIfEmpty().Max());
        foreach (Subgraph inner in Nodes.SelectMany(node => node.Subgraphs))
        {
            inner.Graph.CheckFits();
        }
    }

    /// <summary>The values that are state, which some node replaces.</summary>
    public HashSet<int> Updated()
    {
        HashSet<int> updated = [];
        foreach (Node node in Nodes)
        {
            foreach (var (input, _) in node.Op.Updates(node.Attributes))
            {
                updated.Add(node.Inputs[input]);
            }
        }

        return updated;
    }

    /// <summary>The sources that a commit changes: those that are updated, and those that are overwritten.</summary>
    public HashSet<int> Written()
    {
        HashSet<int> written = Updated();
        foreach (Node node in Nodes)
        {
            foreach (int input in node.Op.Overwrites(node.Attributes))
            {
                written.Add(node.Inputs[input]);
            }
        }

        return written;
    }

    /// <summary>Applies the nodes to the given sources, eagerly or into the current trace, and returns the outputs.</summary>
    public Value[] Apply(IReadOnlyList<Value> sources)
    {
        var values = new Value[Specs.Count];
        for (int i = 0; i < Sources.Length; i++)
        {
            values[Sources[i]] = sources[i];
        }

        foreach (Node node in Nodes)
        {
            Value[] results = Engine.Apply(node.Op, node.Attributes, Array.ConvertAll(node.Inputs, id => values[id]));
            for (int i = 0; i < results.Length; i++)
            {
                values[node.Outputs[i]] = results[i];
            }
        }

        return Array.ConvertAll(Outputs, id => values[id]);
    }
}
