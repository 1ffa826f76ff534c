using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>Where gradients can flow in a subgraph, by its structure alone. A backward pass computes nothing off those paths.</summary>
internal static class GradientFlow
{
    /// <summary>The positions of the sources that a gradient of some outputs reaches.</summary>
    public static IEnumerable<int> SourcesReached(Graph graph, IEnumerable<int> outputs)
    {
        HashSet<int> reached = [.. Floats(graph.Specs, outputs.Select(output => graph.Outputs[output]))];
        foreach (Node node in graph.Nodes.Reverse().Where(node => Results(graph.Specs, node).Any(reached.Contains)))
        {
            reached.UnionWith(Floats(graph.Specs, node.Inputs));
        }

        return Positions(graph.Sources, reached);
    }

    /// <summary>The sources of a loop's body that lie on a path from a needed source to a seeded result, over any iterations.</summary>
    public static int[] ThroughLoop(Graph body, int carried, IEnumerable<int> needed, IEnumerable<int> seeded)
    {
        HashSet<int> affected = Closure(needed, known => OutputsAffected(body, known).Where(output => output < carried));
        HashSet<int> reached = Closure(seeded, known => SourcesReached(body, known.Where(source => source < carried)));
        return [.. affected.Intersect(reached).Order()];
    }

    /// <summary>The outputs of a node that can bring it a gradient.</summary>
    public static IEnumerable<int> Results(IReadOnlyList<Spec> specs, Node node) =>
        node.Op.IsDifferentiable ? Floats(specs, node.Outputs.Take(node.Op.ResultsOf(node.Attributes))) : [];

    private static IEnumerable<int> OutputsAffected(Graph graph, IEnumerable<int> sources)
    {
        HashSet<int> affected = [.. sources.Select(source => graph.Sources[source])];
        foreach (Node node in graph.Nodes.Where(node => node.Inputs.Any(affected.Contains)))
        {
            affected.UnionWith(Results(graph.Specs, node));
        }

        return Positions(graph.Outputs, affected);
    }

    private static HashSet<int> Closure(IEnumerable<int> start, Func<int[], IEnumerable<int>> step)
    {
        HashSet<int> found = [.. start];
        for (int before = 0; found.Count > before;)
        {
            before = found.Count;
            found.UnionWith(step([.. found]));
        }

        return found;
    }

    private static IEnumerable<int> Floats(IReadOnlyList<Spec> specs, IEnumerable<int> ids) => ids.Where(id => specs[id].DType.IsFloat());

    private static IEnumerable<int> Positions(int[] ids, HashSet<int> chosen) =>
        Enumerable.Range(0, ids.Length).Where(at => chosen.Contains(ids[at]));
}
