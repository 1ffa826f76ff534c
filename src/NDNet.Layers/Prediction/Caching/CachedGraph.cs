using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// Turns a graph on whole sequences into one that goes on from a <see cref="KeyValueCache"/>. Positions gain each row's length, keys
/// and values are appended to the cache, and attention reads that. The lengths are data, so one plan serves every token.
/// </summary>
internal sealed class CachedGraph
{
    private readonly GraphEditor _editor;
    private readonly int _batch, _steps, _capacity, _lengths;
    private readonly List<(Spec, int)> _arrays = [];

    /// <summary>The values that stand for all of a cache, which only attention may read.</summary>
    private readonly HashSet<int> _caches = [];

    private CachedGraph(GraphEditor editor, Shape tokens, int capacity)
    {
        _editor = editor;
        _batch = tokens[0];
        _steps = tokens[1];
        _capacity = capacity;
        _lengths = editor.AddSource(new(DType.Int64, [_batch]));
    }

    /// <summary>The least that any of a graph's marks allows.</summary>
    public static int MaxLengthOf(Graph graph) => graph.Nodes.Where(node => node.Op is CacheMarkOp)
        .Select(node => CacheMarkOp.MaxLength(node.Attributes)).DefaultIfEmpty(int.MaxValue).Min();

    /// <param name="graph">Its first source has the shape (batch, time, …).</param>
    /// <param name="use">The cache's capacity, and which outputs are wanted.</param>
    public static (Graph Graph, CacheLayout Layout) Of(Graph graph, CacheUse use)
    {
        // Layers that mark the same mask then share one cache of it.
        graph = Rewrites.Prune(CommonSubexpressions.Eliminate(graph));
        Shape tokens = graph.Specs[graph.Sources[0]].Shape[..2];
        int maxLength = MaxLengthOf(graph);
        var editor = new GraphEditor(graph);
        var cached = new CachedGraph(editor, tokens, Math.Min(use.Capacity, maxLength));
        int lastTokens = editor.AddSource(new(DType.Int64, [tokens[0], 1, 1]));
        foreach (Node node in graph.Nodes)
        {
            cached.Add(node);
        }

        Graph result = editor.ToGraph();
        RequireMarks(!cached._caches.Overlaps(result.Outputs), "gives its cache as an output");
        return (
            use.LastOnly ? LastToken.Narrow(result, tokens, lastTokens) : result,
            new(use, tokens[1], maxLength, graph.Sources.Length, [.. cached._arrays]));
    }

    private static bool HasMarks(Subgraph inner) =>
        inner.Graph.Nodes.Any(node => node.Op is CacheMarkOp || Array.Exists(node.Subgraphs, HasMarks));

    private static void RequireMarks(bool condition, string fault)
    {
        if (!condition)
        {
            throw TimeAnalysis.Refusal($"it {fault}");
        }
    }

    private void Add(Node node)
    {
        RequireMarks(!Array.Exists(node.Subgraphs, HasMarks), "has attention or positions inside a branch or a loop");
        int[] inputs = _editor.InputsOf(node);
        if (_caches.Overlaps(inputs))
        {
            Attend(node, inputs);
        }
        else if (node.Op is CacheMarkOp)
        {
            Spec marked = _editor.SpecOf(inputs[0]);
            int timeAxis = CacheMarkOp.TimeAxis(node.Attributes);
            RequireMarks(
                marked.Shape[0] == _batch && marked.Shape[timeAxis] == _steps,
                "attends over another batch or number of tokens than its first input has");
            _editor.Replace(node.Outputs[0], node.Op == CacheOps.KvCache ? Append(inputs[0], timeAxis) : Shift(inputs[0]));
        }
        else
        {
            _editor.Keep(node);
        }
    }

    private int Shift(int positions)
    {
        int lengths = _editor.Apply(ViewOps.Reshape, new(("shape", new[] { _batch, 1 })), _lengths)[0];
        return _editor.Apply(ArithmeticOps.Add, Attributes.None, positions, lengths)[0];
    }

    private int Append(int steps, int timeAxis)
    {
        Spec given = _editor.SpecOf(steps), whole = given with { Shape = given.Shape.With(timeAxis, _capacity) };
        _arrays.Add((whole, timeAxis));
        int cache = _editor.Apply(CacheOps.Append, new(("axis", timeAxis)), _editor.AddSource(whole), steps, _lengths)[0];
        _caches.Add(cache);
        return cache;
    }

    private void Attend(Node node, int[] inputs)
    {
        RequireMarks(
            node.Op == AttentionOps.Attention && node.Attributes.Flag("causal") && !_caches.Contains(inputs[0])
                && _caches.IsSupersetOf(inputs[1..]),
            $"gives its cache to {node.Op.Title} in another way than causal self-attention does");
        _editor.Reapply(node, node.Attributes.With("has_query_offsets", true), [.. inputs, _lengths]);
    }
}
