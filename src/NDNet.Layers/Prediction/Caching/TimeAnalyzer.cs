using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// Makes a <see cref="TimeAnalysis"/> from traces of two lengths. An axis that differs between them is one of time. An op that is not
/// known to keep tokens apart is taken to mix them, which costs speed and never gives a wrong answer.
/// </summary>
internal sealed class TimeAnalyzer
{
    private const string FollowsLength =
        "it uses a number or an array that follows the input's length, such as positions or a mask of its own";

    private readonly Graph _graph, _longer;

    /// <summary>The values that come from a call's end: its last token or a final state. In pieces, each has another end.</summary>
    private readonly HashSet<int> _fromEnd = [];

    private TimeAnalyzer(Graph graph, Graph longer)
    {
        _graph = WithoutCounting(graph);
        _longer = WithoutCounting(longer);
    }

    private bool GivesEachToken =>
        _graph.Outputs is [int output, ..] && _graph.Specs[output].Shape is [_, TimeAnalysis.Steps, _] && TimeAxes(output) is [1];

    /// <param name="call">A trace at <see cref="TimeAnalysis.Steps"/> tokens.</param>
    /// <param name="longer">One at a token more.</param>
    public static TimeAnalysis Analyze(TracedCall call, TracedCall longer)
    {
        var analyzer = new TimeAnalyzer(call.Graph, longer.Graph);
        string? obstacle = analyzer.FindObstacle(call, longer);
        return new(obstacle, CachedGraph.MaxLengthOf(call.Graph), obstacle is null && call.Carried.Count == 0 && analyzer.GivesEachToken);
    }

    /// <summary>What makes the positions that are marked does not count, since a stream shifts them.</summary>
    private static Graph WithoutCounting(Graph graph) => Rewrites.Prune(
        graph with { Nodes = [.. graph.Nodes.Select(node => node.Op == CacheOps.TokenPositions ? node with { Inputs = [] } : node)] });

    private static bool TakesLastToken(Node node) => node.Op switch
    {
        SelectOp => node.Attributes.Whole("index") == -1,
        SliceOp => node.Attributes is var a && a.Has("start") && a.Whole("start") == -1 && !a.Has("stop")
            && !(a.Has("step") && a.Whole("step") < 0),
        _ => false,
    };

    /// <summary>Only a shape may follow the length. Subgraphs are never equal, so they are not compared.</summary>
    private static bool HaveSameSettings(Node node, Node twin) =>
        node.Op is SubgraphOp || node.Attributes.With("shape", null).Equals(twin.Attributes.With("shape", null));

    private string? FindObstacle(TracedCall call, TracedCall longer)
    {
        bool isSameCode = _graph.Nodes.Count == _longer.Nodes.Count && _graph.Sources.SequenceEqual(_longer.Sources)
            && _graph.Nodes.Zip(_longer.Nodes).All(pair => pair.First.Op == pair.Second.Op
                && pair.First.Inputs.SequenceEqual(pair.Second.Inputs) && pair.First.Outputs.SequenceEqual(pair.Second.Outputs))
            && _graph.Specs.Select(spec => spec.Rank).SequenceEqual(_longer.Specs.Select(spec => spec.Rank));
        if (!isSameCode)
        {
            return "it computes in another way when the length changes";
        }

        HashSet<int> read = [.. _graph.Nodes.SelectMany(node => node.Inputs)];
        Value?[] constants = call.FixedSources, others = longer.FixedSources;
        if (_graph.Sources.Where((id, source) => read.Contains(id) && constants[source] != others[source]).Any())
        {
            return FollowsLength;
        }

        foreach (var (node, twin) in _graph.Nodes.Zip(_longer.Nodes))
        {
            if (ObstacleIn(node) is { } obstacle)
            {
                return obstacle;
            }

            if (!HaveSameSettings(node, twin))
            {
                return FollowsLength;
            }

            if (Array.Exists(node.Inputs, id => HasTime(id) || _fromEnd.Contains(id)))
            {
                // Whatever reads a state after it has been written gets the new one.
                int[] written = node.Op == StateOps.NextState ? [node.Inputs[0], .. node.Outputs] : node.Outputs;
                _fromEnd.UnionWith(written.Where(id => !HasTime(id)));
            }
        }

        return null;
    }

    private string? ObstacleIn(Node node)
    {
        bool readsTime = Array.Exists(node.Inputs, HasTime), givesTime = node.Outputs is [int result, ..] && HasTime(result);
        if (_fromEnd.Overlaps(node.Inputs) && (givesTime || node.Op is RecurrentOp or CacheMarkOp))
        {
            return $"its {node.Op.Title} reads the last token or a final state, which each call has anew";
        }

        if (!readsTime)
        {
            bool isAlike = !givesTime || node.Op is FullOp or BroadcastToOp or RandomOp or CacheMarkOp;
            return isAlike ? null : $"it makes positions of its own ({node.Op.Title})";
        }

        return MixesTokens(node) && !TakesLastToken(node) && !SlidesOverHistory(node) ? $"its {node.Op.Title} works across tokens" : null;
    }

    private bool MixesTokens(Node node) => node.Op switch
    {
        AttentionOp => HasTime(node.Inputs[1]) ? !IsMadeBy(node.Inputs[1], CacheOps.KvCache) : node.Attributes.Flag("causal"),
        RecurrentOp => !node.Attributes.Flag("state") || node.Attributes.Flag("reverse") || !FeedsState(node),
        _ when node.Outputs is not [int result, ..] || TimeAxes(result).Length != 1 => true,
        { IsPointwise: true } or AliasOp or CopyOp or AsTypeOp or BroadcastToOp or PermuteDimsOp or CacheMarkOp => false,
        DropoutOp or BatchNormOp or OneHotOp or ClassLabelsOp or LinearOp or MatMulOp or GemmOp => false,
        NarrowProductOp { IsConvolution: false } or NarrowEmbeddingOp => false,
        EmbeddingOp => HasTime(node.Inputs[0]),
        ReshapeOp => Reshuffles(node.Inputs[0], node.Outputs[0]),
        EinsumOp => SumsOverTime(node),
        LayerNormOp => TimeAxes(node.Inputs[0]) is not [int time] || time >= AxesOf(node)[0],
        ConcatOp => AxesOf(node).Intersect(TimeAxes(node.Outputs[0])).Any(),
        _ when node.Attributes.Has("dilation") => TimeAxes(node.Inputs[0]) is not [0],
        _ => AxesOf(node) is [] || AxesOf(node).Intersect(TimeAxes(node.Inputs[0])).Any(),
    };

    /// <summary>A reshape may merge the time with the axes on one side of it, or split it off them, but not move it across any.</summary>
    private bool Reshuffles(int input, int output)
    {
        var (from, to) = (_graph.Specs[input].Shape, _graph.Specs[output].Shape);
        return TimeAxes(input) is not [int old] || TimeAxes(output) is not [int time]
            || (from[..old].Size != to[..time].Size && from[(old + 1)..].Size != to[(time + 1)..].Size);
    }

    private bool SumsOverTime(Node einsum)
    {
        long kept = einsum.Attributes.List("output")[TimeAxes(einsum.Outputs[0])[0]];
        IEnumerable<bool> areTime = einsum.Inputs.SelectMany(id => Axes.Range(_graph.Specs[id].Rank).Select(TimeAxes(id).Contains));
        return einsum.Attributes.List("labels").Zip(areTime, (label, isTime) => isTime && label != kept).Contains(true);
    }

    /// <summary>The axes of its first input along which a node works.</summary>
    private int[] AxesOf(Node node)
    {
        Attributes a = node.Attributes;
        long[] axes = a.Has("axes") ? a.List("axes") : a.Has("axis") ? [a.Whole("axis")] : [];
        return Array.ConvertAll(axes, axis => (int)(axis < 0 ? axis + _graph.Specs[node.Inputs[0]].Rank : axis));
    }

    /// <summary>Whether a recurrent node's final state reaches the next call, by way of views and stacking alone.</summary>
    private bool FeedsState(Node recurrent)
    {
        HashSet<int> final = [recurrent.Outputs[1]];
        foreach (Node node in _graph.Nodes.Where(node => (node.Op.IsView || node.Op is ConcatOp) && final.Overlaps(node.Inputs)))
        {
            final.Add(node.Outputs[0]);
        }

        return _graph.Nodes.Any(node => node.Op == StateOps.NextState && final.Contains(node.Inputs[1]));
    }

    /// <summary>Whether a node is a part of a stateful convolution: it joins the carried steps to the new ones, or reads the two.</summary>
    private bool SlidesOverHistory(Node node)
    {
        Node? join = node.Op is ConcatOp ? node : MakerOf(node.Inputs[0]);
        if (join is not { Op: ConcatOp, Inputs: [int history, int steps] } || TimeAxes(steps) is not [2]
            || MakerOf(history) is not { Op: PermuteDimsOp, Inputs: [int state] })
        {
            return false;
        }

        // Only the layer itself can reach its state, so these are its nodes.
        return _graph.Nodes.Any(write => write.Op == StateOps.NextState && write.Inputs[0] == state
            && MakerOf(write.Inputs[1]) is { Op: PermuteDimsOp, Inputs: [int kept] }
            && MakerOf(kept) is { Op: SliceOp, Inputs: [int joined] } && joined == join.Outputs[0]);
    }

    private Node? MakerOf(int id) => _graph.Nodes.FirstOrDefault(node => node.Outputs is [int result, ..] && result == id);

    private bool IsMadeBy(int id, Op op) => MakerOf(id)?.Op == op;

    private bool HasTime(int id) => _graph.Specs[id].Shape != _longer.Specs[id].Shape;

    private int[] TimeAxes(int id) =>
        Array.FindAll(Axes.Range(_graph.Specs[id].Rank), axis => _graph.Specs[id].Shape[axis] != _longer.Specs[id].Shape[axis]);
}
