using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>
/// Replaces pairs of nodes with one that gets their result by another algorithm, where nothing else reads the value between
/// them. Fusing the loops that remain is each back end's own business.
/// </summary>
internal static class Fusions
{
    /// <summary>The node that does the work of two, if there is one. The second's first input is the first's first output.</summary>
    private delegate Node? Rule(Node first, Node second, List<Spec> specs);

    /// <summary>Fusions whose ops have gradients.</summary>
    public static Graph ForTraining(Graph graph) => Apply(Apply(CommonSubexpressions.Eliminate(graph), Relu), PooledNorm);

    public static Graph ForPrediction(Graph graph) => Apply(Apply(graph, Relu), FoldedNorm);

    private static Node? Relu(Node first, Node second, List<Spec> specs) =>
        second.Op == ActivationOps.Relu && first.Op is ITakesRelu { WithRelu: { } fused }
            ? first with { Op = fused, Outputs = [second.Outputs[0], .. first.Outputs[1..]] }
            : null;

    private static Node? PooledNorm(Node first, Node second, List<Spec> specs)
    {
        if (first.Op is not BatchNormOp norm || second.Op != PoolingOps.MaxPool2D
            || !PooledNormOp.Suits(Windows.Of(specs[second.Inputs[0]].Shape, second.Attributes)))
        {
            return null;
        }

        specs.Add(specs[second.Outputs[0]]);
        return new(
            norm.WithRelu is null ? PooledNormOp.Rectified : PooledNormOp.Plain, Join(second.Attributes, first.Attributes),
            first.Inputs, [second.Outputs[0], .. first.Outputs[1..], second.Outputs[1], specs.Count - 1]);
    }

    private static Node? FoldedNorm(Node first, Node second, List<Spec> specs) =>
        second.Op is BatchNormOp norm && !second.Attributes.Flag("training")
        && (first.Op == ConvolutionOps.Conv2D || (first.Op == LinearOps.Linear && specs[first.Outputs[0]].Rank == 2))
            ? new(
                new FoldedNormOp(norm.WithRelu is null ? ((ITakesRelu)first.Op).WithRelu! : first.Op),
                Join(first.Attributes, second.Attributes), [.. first.Inputs, .. second.Inputs[1..5]], second.Outputs[..1])
            : null;

    /// <summary>An op's attributes with those of a batch normalization, whatever else a file has put among either.</summary>
    private static Attributes Join(Attributes other, Attributes norm) =>
        other.With("training", norm.Flag("training")).With("eps", norm.Real("eps")).With("momentum", norm.Real("momentum"));

    private static Graph Apply(Graph graph, Rule rule)
    {
        graph = Subgraph.RewriteEach(graph, inner => Apply(inner, rule));
        int[] readers = CountReaders(graph);
        List<Spec> specs = [.. graph.Specs];
        var nodes = new List<Node?>(graph.Nodes.Count);

        // For each value that is a node's first output, that node's place.
        int[] makers = new int[specs.Count];
        Array.Fill(makers, -1);
        foreach (Node node in graph.Nodes)
        {
            int first = node.Inputs is [var between, ..] && readers[between] == 1 ? makers[between] : -1;

            // A backward pass within the graph reads the outputs past the result, which a fused op changes or drops.
            Node? fused = first < 0 || node.Outputs.Skip(1).Any(id => readers[id] > 0) ? null : rule(nodes[first]!, node, specs);
            if (fused is not null && node.Inputs.Length == 1)
            {
                // The first node keeps its place, which matters if it updates state, unless the second has inputs to wait for.
                nodes[first] = fused;
                makers[node.Outputs[0]] = first;
                continue;
            }

            if (fused is not null)
            {
                nodes[first] = null;
            }

            if (node.Outputs is [var result, ..])
            {
                makers[result] = nodes.Count;
            }

            nodes.Add(fused ?? node);
        }

        return graph with { Specs = specs, Nodes = [.. nodes.OfType<Node>()] };
    }

    private static int[] CountReaders(Graph graph)
    {
        int[] readers = new int[graph.Specs.Count];
        Action<int> count = id => readers[id]++;
        Array.ForEach(graph.Outputs, count);
        foreach (Node node in graph.Nodes)
        {
            Array.ForEach(node.Inputs, count);
        }

        return readers;
    }
}
