using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>
/// Differentiates subgraphs. Their backward pass runs after they have ended, so the values that it reads, the residuals, must
/// come out of the node. All that it could read are made outputs first, and pruning then drops those that it did not read.
/// No random draw or update of state happens twice.
/// </summary>
internal static class Residuals
{
    /// <summary>The graph, with each node that holds subgraphs giving its residuals as further outputs.</summary>
    public static Graph Add(Graph graph)
    {
        List<Spec> specs = [.. graph.Specs];
        List<Node> nodes = [.. graph.Nodes.Select(node => node.Op is SubgraphOp op ? Widen(node, op) : node)];
        return graph with { Specs = specs, Nodes = nodes };

        Node Widen(Node node, SubgraphOp op)
        {
            Attributes attributes = op.WithResiduals(node.Attributes);
            Spec[] added = op.Check(Array.ConvertAll(node.Inputs, id => specs[id]), attributes)[node.Outputs.Length..];
            int[] outputs = [.. node.Outputs, .. Enumerable.Range(specs.Count, added.Length)];
            specs.AddRange(added);
            return node with { Attributes = attributes, Outputs = outputs };
        }
    }

    /// <summary>
    /// A subgraph with its values as further outputs. Those are left out that are better made again: views, and in a loop
    /// whatever is the same in every iteration.
    /// </summary>
    /// <param name="graph">A branch or a body.</param>
    /// <param name="carried">For a body, how many of its first sources change from one iteration to the next.</param>
    public static Graph Expose(Graph graph, int? carried)
    {
        graph = Add(Rewrites.PinState(graph));
        HashSet<int> state = graph.Updated();
        List<int> residuals = [.. graph.Sources[..(carried ?? 0)]];
        HashSet<int> varying = [.. carried is null ? graph.Sources : residuals.ToArray(), .. state];
        foreach (Node node in graph.Nodes.Where(node => node.HasEffects || node.Inputs.Any(varying.Contains)))
        {
            varying.UnionWith(node.Outputs);
            if (!node.Op.IsView || state.Contains(node.Inputs[0]))
            {
                residuals.AddRange(node.Outputs);
            }
        }

        return graph with { Outputs = [.. graph.Outputs, .. residuals] };
    }

    /// <summary>Records the backward pass of an exposed subgraph into the current trace.</summary>
    /// <param name="graph">What <see cref="Expose"/> gave.</param>
    /// <param name="sources">Its sources.</param>
    /// <param name="residuals">Its last outputs, as they were when it ran.</param>
    /// <param name="seeds">The gradients of some of its results.</param>
    /// <param name="wanted">Positions among the sources.</param>
    /// <param name="createGraph">Whether the pass is differentiated in its turn. There must then be no residuals.</param>
    /// <returns>The gradient of each wanted source; null where none arrives.</returns>
    public static ConditionalGradient?[] Backpropagate(
        Graph graph, Value[] sources, Value[] residuals, (int Result, ConditionalGradient Seed)[] seeds, int[] wanted,
        bool createGraph = false)
    {
        // The tape is built anew over the residuals, as if the nodes had just computed them.
        var values = new Value?[graph.Specs.Count];
        foreach (var (id, value) in graph.Sources.Zip(sources).Concat(graph.Outputs[^residuals.Length..].Zip(residuals)))
        {
            values[id] = new(value.Spec, ((Value)value.Apply(createGraph ? ViewOps.Alias : ViewOps.Detach)).Symbol!.Value);
        }

        Value[] leaves = Array.ConvertAll(wanted, source => values[graph.Sources[source]]!);
        Array.ForEach(leaves, leaf => leaf.RequiresGrad = true);
        foreach (Node node in graph.Nodes)
        {
            Value[] inputs = Array.ConvertAll(node.Inputs, id => values[id]!);
            if (values[node.Outputs[0]] is null)
            {
                foreach (var (id, output) in node.Outputs.Zip(Engine.Apply(node.Op, node.Attributes, inputs)))
                {
                    values[id] = output;
                }
            }
            else if (Engine.IsTracked(node.Op, inputs))
            {
                TapeNode.Record(node.Op, node.Attributes, inputs, Array.ConvertAll(node.Outputs, id => values[id]!));
            }
        }

        var pass = new BackwardPass(
            [.. seeds.Select(pair => (values[graph.Outputs[pair.Result]]!, pair.Seed.Gradient))], [], allLeaves: true, createGraph,
            conditions: Array.ConvertAll(seeds, pair => pair.Seed.Condition));
        return Array.ConvertAll(leaves, leaf => pass.Find(Edge.Of(leaf)));
    }
}
