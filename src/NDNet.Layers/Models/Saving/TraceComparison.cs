using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>Why one graph cannot stand for two traces.</summary>
/// <param name="What">A clause that starts with "it".</param>
/// <param name="Probe">The trace that shows it best. Null if <paramref name="What"/> says where.</param>
/// <param name="Node">The position in that trace; past its end if no node is to blame.</param>
internal sealed record Difference(string What, Probe? Probe, int Node);

/// <summary>Traces may differ in numbers, which become formulas. All else must agree.</summary>
internal static class TraceComparison
{
    /// <summary>A single number that is no layer's own goes into the graph, where it can follow the dynamic axes.</summary>
    public static bool IsNumber(Value value) => value is { Rank: 0, IsLayerState: false };

    public static Difference? Find(Probe reference, Probe other)
    {
        Graph a = reference.Trace.Graph, b = other.Trace.Graph;
        foreach (var (index, (left, right)) in a.Nodes.Zip(b.Nodes).Index())
        {
            if (!left.Matches(right with { Attributes = left.Attributes })
                || !left.Attributes.Items.Select(item => item.Name).SequenceEqual(right.Attributes.Items.Select(item => item.Name)))
            {
                // An alias marks where a call returns, and so comes from no line of the layer's own.
                return new(Contrast(left.Op, right.Op), right.Op == ViewOps.Alias ? reference : other, index);
            }
        }

        if (a.Nodes.Count != b.Nodes.Count)
        {
            return new(
                FormattableString.Invariant($"it runs {b.Nodes.Count} ops where it ran {a.Nodes.Count}"),
                a.Nodes.Count > b.Nodes.Count ? reference : other,
                Math.Min(a.Nodes.Count, b.Nodes.Count));
        }

        if (!a.Outputs.SequenceEqual(b.Outputs) || !a.Sources.SequenceEqual(b.Sources))
        {
            return new("it returns other arrays", other, b.Nodes.Count);
        }

        return other.Layout!.HasSubgraphsOf(reference.Layout!)
            ? OtherOutsideArray(reference, other)
            : new("it returns other arrays from a branch or a loop's body", other, b.Nodes.Count);
    }

    private static string Contrast(Op before, Op now) => (before == ViewOps.Alias, now == ViewOps.Alias) switch
    {
        (true, true) => "it returns other arrays",
        (true, false) => $"it also runs {now.Title}",
        (false, true) => $"it does not run {before.Title}",
        _ => $"it runs {now.Title} where it ran {before.Title}{(before == now ? " on other arrays" : "")}",
    };

    private static Difference? OtherOutsideArray(Probe reference, Probe other)
    {
        Graph graph = other.Trace.Graph;
        foreach (var (x, y, source) in reference.Trace.Captured.Zip(other.Trace.Captured, graph.Sources[^other.Trace.Captured.Count..]))
        {
            if (IsNumber(x) ? x.Spec != y.Spec || !IsNumber(y) : !TensorNames.Same(x, y))
            {
                return new(
                    "it uses another array from outside, such as one made with NumPy (make it with NDNet's functions, or slice a buffer)",
                    other,
                    graph.Nodes.TakeWhile(node => !node.Inputs.Contains(source)).Count());
            }
        }

        return null;
    }
}
