namespace NDNet.Onnx;

/// <summary>Puts nodes in an order in which they can run, and drops those that no output needs.</summary>
internal sealed class NodeOrder
{
    /// <summary>What each subgraph reads of the graphs around it.</summary>
    private readonly Dictionary<OnnxGraph, HashSet<string>> _captured = [];

    /// <summary>Arranges a graph whose subgraphs have been arranged. An output of a node that nothing reads gets the name "".</summary>
    /// <returns>The values that it reads and that none of its nodes make: inputs, tensors and values of the graphs around it.</returns>
    public HashSet<string> Arrange(OnnxGraph graph)
    {
        List<OnnxNode> sorted = Sorted(graph.Nodes), kept = [];
        HashSet<string> needed = [];
        Array.ForEach(graph.Outputs, output => needed.Add(output.Name));
        for (int place = sorted.Count - 1; place >= 0; place--)
        {
            OnnxNode node = sorted[place];
            node.Outputs = Array.ConvertAll(node.Outputs, name => needed.Remove(name) ? name : "");
            if (Array.Exists(node.Outputs, name => name.Length > 0))
            {
                kept.Add(node);
                needed.UnionWith(Reads(node));
            }
        }

        kept.Reverse();
        graph.Nodes = kept;
        return _captured[graph] = needed;
    }

    private List<string> Reads(OnnxNode node)
    {
        List<string> names = [.. Array.FindAll(node.Inputs, name => name.Length > 0)];
        foreach (OnnxGraph subgraph in node.Subgraphs)
        {
            names.AddRange(_captured[subgraph]);
        }

        return names;
    }

    /// <summary>Keeps the file's order, but for a node that stands before one that it needs: that waits until it can run.</summary>
    private List<OnnxNode> Sorted(List<OnnxNode> nodes)
    {
        Dictionary<string, List<Waiter>> unmade = [];
        foreach (string name in nodes.SelectMany(node => node.Outputs))
        {
            unmade[name] = [];
        }

        List<OnnxNode> sorted = [];
        Queue<OnnxNode> ready = [];
        foreach (OnnxNode node in nodes)
        {
            var waiter = new Waiter(node);
            foreach (string name in Reads(node))
            {
                if (unmade.TryGetValue(name, out List<Waiter>? waiters))
                {
                    waiters.Add(waiter);
                    waiter.Missing++;
                }
            }

            if (waiter.Missing == 0)
            {
                ready.Enqueue(node);
            }

            while (ready.TryDequeue(out OnnxNode? next))
            {
                sorted.Add(next);
                Array.ForEach(next.Outputs, Release);
            }
        }

        return sorted.Count == nodes.Count
            ? sorted
            : throw Errors.File($"the graph has a cycle, so {nodes.Except(sorted).First()} can never run.");

        void Release(string name)
        {
            foreach (Waiter waiter in unmade.Remove(name, out List<Waiter>? waiters) ? waiters : [])
            {
                waiter.Missing--;
                if (waiter.Missing == 0)
                {
                    ready.Enqueue(waiter.Node);
                }
            }
        }
    }

    private sealed class Waiter(OnnxNode node)
    {
        public OnnxNode Node => node;

        public int Missing { get; set; }
    }
}
