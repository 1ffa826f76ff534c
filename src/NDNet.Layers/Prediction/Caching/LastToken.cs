using NDNet.Graphs;
using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>
/// Has a graph compute its first output for each row's last token alone. A language model's head is its largest product, and a
/// prompt needs one row of it.
/// </summary>
internal static class LastToken
{
    /// <param name="graph">If its first output has the shape (batch, time, features), that becomes (batch, 1, features).</param>
    /// <param name="tokens">The batch and the time.</param>
    /// <param name="places">The value that has each row's last token, as int64 (batch, 1, 1).</param>
    public static Graph Narrow(Graph graph, Shape tokens, int places)
    {
        if (graph.Outputs is not [int output, ..] || !HasTokens(graph.Specs[output].Shape, tokens))
        {
            return graph;
        }

        HashSet<Node> head = FindHead(graph, tokens);
        var editor = new GraphEditor(graph);
        var narrowed = new Dictionary<int, int>();
        foreach (Node node in graph.Nodes)
        {
            if (head.Contains(node))
            {
                narrowed[node.Outputs[0]] = editor.Apply(node.Op, node.Attributes, Array.ConvertAll(node.Inputs, AtLastToken))[0];
            }
            else
            {
                editor.Keep(node);
            }
        }

        int result = AtLastToken(output);
        return editor.ToGraph() with { Outputs = [result, .. graph.Outputs[1..]] };

        int AtLastToken(int id)
        {
            if (graph.Specs[id].Shape is [_, var steps, _] && steps == tokens[1] && !narrowed.ContainsKey(id))
            {
                narrowed[id] = editor.Apply(TakeOps.TakeAlongAxis, new(("axis", 1)), id, places)[0];
            }

            return narrowed.GetValueOrDefault(id, id);
        }
    }

    private static bool HasTokens(Shape shape, Shape tokens) => shape.Count == 3 && shape[..2] == tokens;

    /// <summary>The nodes that take each token by itself, and whose results only others of them, or the first output, need.</summary>
    private static HashSet<Node> FindHead(Graph graph, Shape tokens)
    {
        HashSet<int> neededWhole = [.. graph.Outputs[1..]], needed = [graph.Outputs[0]];
        var head = new HashSet<Node>(ReferenceEqualityComparer.Instance);
        foreach (Node node in graph.Nodes.Reverse())
        {
            bool joins = node.Outputs is [int result, .. var others] && needed.Contains(result) && !needed.Overlaps(others)
                && !neededWhole.Overlaps(node.Outputs) && HasTokens(graph.Specs[result].Shape, tokens) && IsPerToken(graph, node);
            (joins ? needed : neededWhole).UnionWith(node.Inputs);
            if (joins)
            {
                head.Add(node);
            }
        }

        return head;
    }

    private static bool IsPerToken(Graph graph, Node node)
    {
        Shape[] inputs = Array.ConvertAll(node.Inputs, id => graph.Specs[id].Shape);
        Attributes a = node.Attributes;
        return node.Op switch
        {
            { IsPointwise: true } => !Array.Exists(inputs, shape => shape is [not 1, _]),
            AliasOp or CopyOp or AsTypeOp or DropoutOp or LinearOp => true,
            NarrowProductOp { IsConvolution: false } => true,
            MatMulOp => inputs is [{ Count: 3 }, { Count: 2 }],
            LayerNormOp or SoftmaxOp => a.Whole("axis") is -1 or 2,
            MeanOp => inputs[0].Count == 3 && a.Has("axes") && a.List("axes") is [-1 or 2],
            _ => false,
        };
    }
}
