using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>A graph with its backward pass.</summary>
/// <param name="Graph">Its further outputs are the gradients, and then a bool for each that is <see cref="Conditional"/>.</param>
/// <param name="Reached">The wanted sources that have a gradient.</param>
/// <param name="Constants">What the gradient rules used, which are its last sources.</param>
internal sealed record Differentiated(Graph Graph, int[] Reached, IReadOnlyList<Value> Constants)
{
    /// <summary>The places in <see cref="Reached"/> of the gradients that exist only in some runs.</summary>
    public int[] Conditional { get; init; } = [];
}

/// <summary>Turns a graph into another that gives the same outputs, or more.</summary>
internal static class Rewrites
{
    /// <summary>Drops the nodes that no output depends on, unless they have effects.</summary>
    public static Graph Prune(Graph graph)
    {
        bool[] needed = new bool[graph.Specs.Count];
        Predicate<int> isNeeded = id => needed[id];
        Action<int> need = id => needed[id] = true;
        Array.ForEach(graph.Outputs, need);
        var kept = new List<Node>(graph.Nodes.Count);
        for (int i = graph.Nodes.Count - 1; i >= 0; i--)
        {
            Node node = graph.Nodes[i];
            if (Array.Exists(node.Outputs, isNeeded) || node.HasEffects)
            {
                node = node.Op is SubgraphOp op ? op.Trim(node, isNeeded) : node;
                kept.Add(node);
                Array.ForEach(node.Inputs, need);
            }
        }

        kept.Reverse();
        return graph with { Nodes = kept };
    }

    /// <summary>Adds the backward pass from the first output, a single number, by running the gradient rules under a trace.</summary>
    /// <param name="graph">Already fused, so that fused ops bring their own gradients.</param>
    /// <param name="wanted">Positions among the sources.</param>
    public static Differentiated Differentiate(Graph graph, int[] wanted)
    {
        int[] reached = [], conditional = [];
        Trace trace = Trace.Of(graph.Sources.Select(id => graph.Specs[id]), Run, marksNoGrad: false, mergesNumbers: true);
        return new(SliceGradients.Concatenate(trace.Graph), reached, trace.Captured) { Conditional = conditional };

        IEnumerable<Value> Run(Value[] sources)
        {
            Array.ForEach(wanted, source => sources[source].RequiresGrad = true);
            Value[] outputs = Residuals.Add(PinState(graph)).Apply(sources);
            var pass = new BackwardPass([BackwardPass.Seed(outputs[0], null)], [], allLeaves: true);
            reached = Array.FindAll(wanted, source => pass.GradientOf(Edge.Of(sources[source])) is not null);
            ConditionalGradient[] found = Array.ConvertAll(reached, source => pass.Find(Edge.Of(sources[source]))!.Value);
            conditional = [.. Enumerable.Range(0, found.Length).Where(at => found[at].Condition is not null)];
            return [.. outputs, .. found.Select(gradient => gradient.Under(null)), .. conditional.Select(at => found[at].Condition!)];
        }
    }

    /// <summary>Adds the ops that some code applies to a graph's outputs, without tracing the graph's own nodes again.</summary>
    /// <param name="graph">What comes first.</param>
    /// <param name="added">Further sources, which follow the graph's own.</param>
    /// <param name="code">Gives the new outputs, from stand-ins for all the sources and for the old outputs.</param>
    /// <returns>The graph, and the constants that the code used, which are its last sources.</returns>
    public static (Graph Graph, IReadOnlyList<Value> Constants) Extend(Graph graph, Spec[] added, Func<Value[], Value[], Value[]> code)
    {
        int[] shared = [.. graph.Outputs, .. graph.Sources];
        int outputs = graph.Outputs.Length;
        Trace trace = Trace.Of(
            [.. shared.Select(id => graph.Specs[id]), .. added], given => code(given[outputs..], given[..outputs]), mergesNumbers: true);
        Graph tail = trace.Graph;
        int[] ids = [.. Enumerable.Range(graph.Specs.Count, tail.Specs.Count)];
        for (int i = 0; i < shared.Length; i++)
        {
            ids[tail.Sources[i]] = shared[i];
        }

        IEnumerable<Node> nodes = tail.Nodes.Select(node => node with { Inputs = Renumber(node.Inputs), Outputs = Renumber(node.Outputs) });
        int[] sources = Renumber(tail.Sources[outputs..]);
        return (new([.. graph.Specs, .. tail.Specs], sources, [.. graph.Nodes, .. nodes], Renumber(tail.Outputs)), trace.Captured);

        int[] Renumber(int[] values) => Array.ConvertAll(values, id => ids[id]);
    }

    /// <summary>
    /// Has other nodes read state that is updated through an alias. The backward pass comes after every update, and must
    /// still find the values that those nodes saw.
    /// </summary>
    public static Graph PinState(Graph graph)
    {
        HashSet<int> updated = graph.Updated();
        List<Spec> specs = [.. graph.Specs];
        var nodes = new List<Node>();
        foreach (Node node in graph.Nodes)
        {
            (int Input, int Output)[] updates = node.Op.Updates(node.Attributes);
            int[] inputs = [.. node.Inputs.Select((id, at) => Array.Exists(updates, update => update.Input == at) ? id : Pin(id))];
            nodes.Add(node with { Inputs = inputs });
        }

        return graph with { Specs = specs, Nodes = nodes };

        int Pin(int id)
        {
            if (!updated.Contains(id))
            {
                return id;
            }

            nodes.Add(new(ViewOps.Alias, Attributes.None, [id], [specs.Count]));
            specs.Add(specs[id]);
            return specs.Count - 1;
        }
    }
}
