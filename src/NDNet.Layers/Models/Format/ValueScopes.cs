namespace NDNet.Layers;

/// <summary>The main graph, or a subgraph of the node at a position within an outer scope. Its nodes stop at End.</summary>
internal sealed class GraphScope(GraphScope? outer, int node, int end)
{
    public GraphScope? Outer => outer;

    public int Node => node;

    public int End => end;

    public int Nesting { get; } = outer is null ? 0 : outer.Nesting + 1;
}

/// <summary>
/// Where each value of a stored graph may be used: after it is made, within the graph or subgraph that made it. That rules out
/// cycles, and reading what a branch that did not run would have made.
/// </summary>
internal sealed class ValueScopes
{
    private readonly List<(GraphScope Scope, int From)> _values = [];

    public int Count => _values.Count;

    /// <summary>Gives the next numbers to values that exist in a scope from a position on.</summary>
    public IEnumerable<int> Add(int count, GraphScope scope, int from)
    {
        _values.AddRange(Enumerable.Repeat((scope, from), count));
        return Enumerable.Range(Count - count, count);
    }

    public int Use(int id, GraphScope user, int position)
    {
        Expect(id >= 0 && id < Count, $"{Dangling(id)}");
        var (home, from) = _values[id];
        for (GraphScope scope = user; scope != home; scope = scope.Outer)
        {
            Expect(scope.Outer is not null, $"A graph uses value {id} outside the subgraph that makes it.");
            position = scope.Node;
        }

        Expect(from <= position, $"{Dangling(id)}");
        return id;
    }

    private static string Dangling(int id) => FormattableString.Invariant(
        $"A graph uses value {id} before anything makes it: the input is dangling, or the graph has a cycle.");
}
