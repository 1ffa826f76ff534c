using NDNet.Graphs;

namespace NDNet.Layers;

/// <summary>Cuts the graph of one stage out of a call's trace.</summary>
internal static class StageGraph
{
    /// <summary>Those values that depend on an input or a draw. A later stage prepares the others once, as it does weights.</summary>
    public static IEnumerable<int> Varying(Trace trace, int inputs, IEnumerable<int> ids)
    {
        HashSet<int> varying = [.. Enumerable.Range(0, inputs)];
        foreach (Node node in trace.Nodes)
        {
            if (node.HasEffects || node.Op is SubgraphOp || varying.Overlaps(node.Inputs))
            {
                varying.UnionWith(node.Outputs);
            }
        }

        return ids.Where(varying.Contains);
    }

    /// <summary>The graph from what is at hand to some values. Its sources are those at hand that it reads, then captured ones.</summary>
    /// <param name="trace">The call so far.</param>
    /// <param name="atHand">The inputs, and the earlier stages' outputs.</param>
    /// <param name="firstUnrun">The first node that is in no earlier stage.</param>
    /// <param name="outputs">What to compute.</param>
    public static Graph Of(Trace trace, HashSet<int> atHand, int firstUnrun, int[] outputs)
    {
        HashSet<int> needed = [.. outputs];
        List<Node> nodes = [];
        for (int position = trace.Nodes.Count - 1; position >= 0; position--)
        {
            Node node = trace.Nodes[position];
            bool isNeeded = Array.Exists(node.Outputs, id => needed.Contains(id) && !atHand.Contains(id));
            if (isNeeded && node.HasEffects && position < firstUnrun)
            {
                throw trace.Refuse("it needs an array that a plan has not kept");
            }

            if (isNeeded || (node.HasEffects && position >= firstUnrun))
            {
                nodes.Add(node);
                needed.ExceptWith(node.Outputs);
                needed.UnionWith(node.Inputs);
            }
        }

        nodes.Reverse();
        int[] sources = [.. needed.Order()];
        return new([.. trace.Specs], [.. sources.Where(atHand.Contains), .. sources.Except(atHand)], nodes, outputs);
    }
}
