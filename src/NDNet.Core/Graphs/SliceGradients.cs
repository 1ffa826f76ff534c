using NDNet.Ops;

namespace NDNet.Graphs;

/// <summary>
/// An array that is cut into parts, as a projection is into queries, keys and values, gets a gradient from each: zeros with that part
/// filled in. This replaces their sum with one concatenation.
/// </summary>
internal static class SliceGradients
{
    /// <summary>Each partial sum lists its parts, which would take quadratic time for a long loop over time steps.</summary>
    private const int MaxParts = 64;

    public static Graph Concatenate(Graph graph)
    {
        // For each value that is a sum of such gradients along one axis, its parts in order.
        Dictionary<int, Part[]> sums = [];
        List<Node> nodes = [.. graph.Nodes];
        foreach (var (place, node) in graph.Nodes.Index())
        {
            if (node.Op == SlicingOps.SliceBackward
                && SliceOp.Resolve(graph.Specs[node.Outputs[0]].Shape, node.Attributes) is (var axis, var start, > 0 and var count, 1))
            {
                sums[node.Outputs[0]] = [new(node.Inputs[0], axis, start, start + count)];
            }
            else if (node.Op == ArithmeticOps.Add && Merge(node) is { } parts)
            {
                sums[node.Outputs[0]] = parts;
                if (parts.Sum(part => part.End - part.Start) == graph.Specs[node.Outputs[0]].Shape[parts[0].Axis])
                {
                    int[] inputs = Array.ConvertAll(parts, part => part.Value);
                    nodes[place] = new(SlicingOps.Concat, new(("axis", parts[0].Axis)), inputs, node.Outputs);
                }
            }
        }

        return graph with { Nodes = nodes };

        // Null unless both terms are such sums, of parts that do not overlap.
        Part[]? Merge(Node sum)
        {
            var (left, right) = (sum.Inputs[0], sum.Inputs[1]);
            if (!sums.TryGetValue(left, out Part[]? first) || !sums.TryGetValue(right, out Part[]? second)
                || graph.Specs[left] != graph.Specs[right] || first[0].Axis != second[0].Axis || first.Length + second.Length > MaxParts)
            {
                return null;
            }

            Part[] parts = [.. first.Concat(second).OrderBy(part => part.Start)];
            return parts.Zip(parts.Skip(1)).All(pair => pair.First.End <= pair.Second.Start) ? parts : null;
        }
    }

    private readonly record struct Part(int Value, int Axis, long Start, long End);
}
