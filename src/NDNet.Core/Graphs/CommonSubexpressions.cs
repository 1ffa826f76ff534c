namespace NDNet.Graphs;

/// <summary>Finds the nodes that repeat an earlier one, and has their readers use that one's results.</summary>
internal static class CommonSubexpressions
{
    public static Graph Eliminate(Graph graph)
    {
        graph = Subgraph.RewriteEach(graph, Eliminate);
        int[] original = new int[graph.Specs.Count];
        for (int id = 0; id < original.Length; id++)
        {
            original[id] = id;
        }

        HashSet<int> state = graph.Updated();
        var seen = new HashSet<Node>(graph.Nodes.Count, new SameComputation());
        var nodes = new List<Node>(graph.Nodes.Count);
        foreach (Node given in graph.Nodes)
        {
            int[] inputs = Rename(given.Inputs, original);
            Node node = inputs == given.Inputs ? given : given with { Inputs = inputs };

            // State has another value after each update, under the same number.
            bool isPure = !node.HasEffects && (state.Count == 0 || !state.Overlaps(inputs));
            if (!isPure || seen.Add(node))
            {
                nodes.Add(node);
                continue;
            }

            seen.TryGetValue(node, out Node? first);
            for (int i = 0; i < node.Outputs.Length; i++)
            {
                original[node.Outputs[i]] = first!.Outputs[i];
            }
        }

        return graph with { Nodes = nodes, Outputs = Rename(graph.Outputs, original) };
    }

    /// <summary>The same array if no number changes.</summary>
    private static int[] Rename(int[] ids, int[] original)
    {
        int[] renamed = ids;
        for (int i = 0; i < ids.Length; i++)
        {
            if (original[ids[i]] != ids[i])
            {
                renamed = renamed == ids ? [.. ids] : renamed;
                renamed[i] = original[ids[i]];
            }
        }

        return renamed;
    }

    private sealed class SameComputation : IEqualityComparer<Node>
    {
        public bool Equals(Node? x, Node? y) =>
            x!.Op == y!.Op && x.Inputs.AsSpan().SequenceEqual(y.Inputs) && x.Attributes.Equals(y.Attributes);

        public int GetHashCode(Node node)
        {
            int hash = 31 * node.Op.GetHashCode() + node.Attributes.GetHashCode();
            foreach (int id in node.Inputs)
            {
                hash = 31 * hash + id;
            }

            return hash;
        }
    }
}
