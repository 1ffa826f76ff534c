using NDNet.Autograd;

namespace NDNet.Graphs;

/// <summary>
/// A device that runs graphs. It says which nodes it supports, and its compilers turn graphs into <see cref="Plan"/>s, which are
/// bound, run, read and committed in a <see cref="Workspace"/>. Nothing above this interface knows where the numbers lie.
/// </summary>
internal abstract class Backend
{
    public abstract string Name { get; }

    public abstract bool Supports(Graph graph, Node node);

    /// <summary>A compiler for one owner, such as a predictor. Its plans share what is prepared from their fixed sources.</summary>
    public abstract PlanCompiler CreateCompiler();
}

/// <summary>Compiles graphs for one <see cref="Backend"/>. Not for two threads at once.</summary>
internal abstract class PlanCompiler(Backend backend)
{
    /// <param name="graph">What to compute.</param>
    /// <param name="fixedSources">
    /// For each source, its row-major value if that never changes, or else null. The plan holds these, so they are not bound.
    /// Work on them alone is done in advance, and once for all the plans that are given the same objects.
    /// </param>
    public Plan Compile(Graph graph, IReadOnlyList<Value?>? fixedSources = null)
    {
        graph = Rewrites.Prune(CommonSubexpressions.Eliminate(graph));
        RequireSupport(graph);
        var values = new Value?[graph.Sources.Length];
        HashSet<int> written = graph.Written();
        for (int source = 0; source < fixedSources?.Count; source++)
        {
            int id = graph.Sources[source];
            Value? value = written.Contains(id) ? null : fixedSources[source];
            Require(
                value is null || (value.Spec == graph.Specs[id] && value.Layout.IsContiguous),
                $"A plan made for {graph.Specs[id]} was given {value!.Spec}, or an array that is not row-major.");
            values[source] = value;
        }

        return CompileSimplified(graph, values);
    }

    /// <summary>Every node of the graph is needed and supported, and no node writes to a fixed source.</summary>
    protected abstract Plan CompileSimplified(Graph graph, Value?[] fixedSources);

    private void RequireSupport(Graph graph)
    {
        foreach (Node node in graph.Nodes)
        {
            if (!backend.Supports(graph, node))
            {
                throw new NotSupportedException($"{node.Op.Title} cannot run on the device '{backend.Name}'.");
            }

            foreach (Subgraph inner in node.Subgraphs)
            {
                RequireSupport(inner.Graph);
            }
        }
    }
}
