using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>Makes one graph from traces at several sizes. Numbers that differ become formulas; all else must agree.</summary>
internal sealed class GraphFitting(TensorNames tensors)
{
    private readonly List<ModelTrace> _traces = [];

    /// <summary>The number in the stored graph of each of the first trace's values, in the order of those numbers.</summary>
    private readonly OrderedDictionary<int, int> _numbers = [];
    private readonly List<StoredNode> _nodes = [];

    /// <summary>The values that have a number but are out of scope, so that no formula may use them.</summary>
    private readonly HashSet<int> _hidden = [];
    private InlinedTrace? _layout;
    private int _count;

    // For each node of the first trace: the innermost call that made it, and where it starts among the stored nodes.
    private CallLog.Entry[] _owners = [];
    private int[] _positions = [];

    public bool IsEmpty => _traces.Count == 0;

    private ModelTrace First => _traces[0];

    private int Inputs => First.Graph.Sources.Length - First.Captured.Count;

    public void Add(ModelTrace trace, IReadOnlyDictionary<string, int> sizes)
    {
        // The code may write to an outside array between traces, so what is kept of it is a copy.
        bool keepsAll = IsEmpty;
        var inlined = new InlinedTrace(trace);
        _layout ??= inlined;
        _traces.Add(inlined.Trace with { Captured = [.. trace.Captured.Select(Kept)] });
        string? difference = Difference(First, _traces[^1])
            ?? (inlined.HasSubgraphsOf(_layout) ? null : "a branch or a loop's body returns other arrays");
        Require(
            difference is null,
            $"save: the model does something else at {string.Join(", ", sizes.Select(size => $"{size.Key}={size.Value}"))}: "
                + $"{difference}. A file holds one graph for all lengths of its dynamic axes, so change the code, "
                + $"or leave the axis out of dynamic_axes.");

        Value Kept(Value value) =>
            value is { IsLayerState: false, Number: null } && (keepsAll || IsNumber(value)) ? value.Clone() : value;
    }

    public StoredGraph Build()
    {
        for (int id = 0; id < Inputs; id++)
        {
            _numbers[id] = _count++;
        }

        // A layer that the model does not hold has no path, so its nodes count as its caller's.
        CallLog.Entry[] calls = [.. First.Calls.Where(call => First.PathOf(call.Layer) is not null)];
        _owners = new CallLog.Entry[First.Graph.Nodes.Count];
        _positions = new int[_owners.Length + 1];
        foreach (CallLog.Entry call in calls)
        {
            Array.Fill(_owners, call, call.Start, call.End - call.Start);
        }

        StoreNodes(0, _owners.Length);
        var open = new Stack<int>();
        return new([.. _nodes], Array.ConvertAll(calls, call =>
        {
            while (open.Count > 0 && open.Peek() >= call.Depth)
            {
                _ = open.Pop();
            }

            open.Push(call.Depth);
            return new StoredCall(
                First.PathOf(call.Layer)!, open.Count - 1, _positions[call.Start], _positions[call.End],
                Array.ConvertAll(call.Inputs, id => _numbers[id]), Array.ConvertAll(call.Outputs, id => _numbers[id]));
        }));
    }

    /// <summary>A single number that is no layer's own goes into the graph, where it can follow the dynamic axes.</summary>
    private static bool IsNumber(Value value) => value is { Rank: 0, IsLayerState: false };

    private static string? Difference(ModelTrace a, ModelTrace b)
    {
        foreach (var (left, right) in a.Graph.Nodes.Zip(b.Graph.Nodes))
        {
            if (!left.Matches(right with { Attributes = left.Attributes })
                || !left.Attributes.Items.Select(item => item.Name).SequenceEqual(right.Attributes.Items.Select(item => item.Name)))
            {
                return $"it runs {right.Op.Title} where it ran {left.Op.Title}{(left.Op == right.Op ? " on other arrays" : "")}";
            }
        }

        if (a.Graph.Nodes.Count != b.Graph.Nodes.Count || !a.Graph.Outputs.SequenceEqual(b.Graph.Outputs)
            || !a.Graph.Sources.SequenceEqual(b.Graph.Sources))
        {
            return FormattableString.Invariant(
                $"it runs {b.Graph.Nodes.Count} ops where it ran {a.Graph.Nodes.Count}, or returns other arrays");
        }

        return a.Captured.Zip(b.Captured, Alike).All(alike => alike)
            ? null
            : "it uses another array from outside, such as one made with NumPy. Make it with NDNet's functions, or keep it in a buffer";

        static bool Alike(Value x, Value y) => IsNumber(x) ? x.Spec == y.Spec && IsNumber(y) : TensorNames.Same(x, y);
    }

    private void StoreNodes(int start, int end)
    {
        for (int index = start; index < end;)
        {
            _positions[index] = _nodes.Count;
            Node node = First.Graph.Nodes[index];
            Store(index, node, _owners[index], [.. node.Inputs, .. _owners[index].Inputs]);
            index = _layout!.SubgraphsOf(index) is [_, ..] subgraphs ? StoreSubgraphs(index, subgraphs) : index + 1;
        }

        _positions[end] = _nodes.Count;
    }

    /// <summary>Stores the subgraphs of the node that was stored last, and returns the position in the trace after them.</summary>
    private int StoreSubgraphs(int index, StoredSubgraph[] subgraphs)
    {
        int place = _nodes.Count - 1, start = index + 1;
        int[] results = First.Graph.Nodes[index].Outputs;
        _hidden.UnionWith(results);
        List<StoredSubgraph> stored = [];
        foreach (StoredSubgraph subgraph in subgraphs)
        {
            int known = _numbers.Count;
            int[] inputs = Array.ConvertAll(subgraph.Inputs, id => _numbers[id] = _count++);
            StoreNodes(start, subgraph.End);
            stored.Add(new(subgraph.Role, inputs, _nodes.Count, Array.ConvertAll(subgraph.Outputs, id => _numbers[id])));
            _hidden.UnionWith(_numbers.Keys.Skip(known));
            start = subgraph.End;
        }

        _hidden.ExceptWith(results);
        StoredNode node = _nodes[place];
        _nodes[place] = new(node.Op, node.Layer, node.Inputs, node.Outputs, node.Attributes) { Subgraphs = [.. stored] };
        return start;
    }

    private void Store(int index, Node node, CallLog.Entry owner, int[] nearest)
    {
        string path = First.PathOf(owner.Layer)!;
        Require(node.Op.IsStored, $"save: the model runs {node.Op.Title}, which belongs to a backward pass and cannot be stored.");
        Reference[] inputs = Array.ConvertAll(node.Inputs, Refer);
        (string, Formula)[] attributes = [.. node.Attributes.Items.Select((item, place) => (item.Name,
            item.Name == "training" && Mode(node.Op, owner.Layer, (bool)item.Value) is { } mode
                ? mode
                : Fit([.. _traces.Select(trace => trace.Graph.Nodes[index].Attributes.Items[place].Value)],
                    $"the {item.Name} of {node.Op.Title}")))];
        int[] results = node.Op is SubgraphOp ? node.Outputs : node.Outputs[..node.Op.Results];
        int[] outputs = Array.ConvertAll(results, id => _numbers[id] = _count++);
        _nodes.Add(new(node.Op, path, inputs, outputs, attributes));

        Reference Refer(int id)
        {
            int source = Array.IndexOf(First.Graph.Sources, id, Inputs) - Inputs;
            if (source < 0 || !IsNumber(First.Captured[source]))
            {
                return source < 0 ? new(_numbers[id]) : new(-1, tensors.NameOf(First.Captured[source]));
            }

            DType dtype = First.Captured[source].DType;
            Formula value = Fit([.. _traces.Select(trace => Plain(trace.Captured[source]))], $"a number given to {node.Op.Title}");
            _nodes.Add(new(
                ConversionOps.Full, path, [], [_count],
                [("shape", Formula.ListOf([])), ("dtype", Formula.Of(dtype.Name())), ("value", value)]));
            return new(_count++);
        }

        Formula Fit(object[] values, string what)
        {
            if (Array.TrueForAll(values, value => Attributes.Same(values[0], value)))
            {
                return Formula.Of(values[0]);
            }

            if (values[0] is long[] list && Array.TrueForAll(values, value => value is long[] other && other.Length == list.Length))
            {
                return Formula.ListOf(list.Select((_, i) => Fit(Array.ConvertAll(values, value => (object)((long[])value)[i]), what)));
            }

            IEnumerable<int> known = nearest.Concat(_numbers.Keys.Reverse())
                .Where(id => _numbers.ContainsKey(id) && !_hidden.Contains(id));
            Formula? formula = FormulaFitting.Fit(values, known.SelectMany(Lengths));
            Require(
                formula is not null,
                $"save: {what}{(path.Length > 0 ? $" in '{path}'" : "")} differs from one trace to the next, and not as a simple "
                    + $"function of the dynamic axes. Change the code, or leave the axis out of dynamic_axes.");
            return formula;
        }
    }

    /// <summary>A number as an attribute holds it.</summary>
    private static object Plain(Value value) => new Attributes(("value", value.Number ?? value.Item())).Items[0].Value;

    /// <summary>The formula that follows a layer's mode, if that is what the op's training flag did.</summary>
    private Formula? Mode(Op op, Layer layer, bool flag)
    {
        bool freezes = op == BatchNormOps.BatchNorm;
        return flag == (First.Training && (!freezes || layer.Trainable))
            ? Formula.Call(freezes ? Formula.TrainingUnfrozen : Formula.Training)
            : null;
    }

    private IEnumerable<Series> Lengths(int id) => Enumerable.Range(0, _traces.Min(trace => trace.Graph.Specs[id].Rank))
        .Where(_ => _traces.TrueForAll(trace => trace.Graph.Specs[id].Rank == First.Graph.Specs[id].Rank))
        .Select(axis => new Series(
            Formula.Call("dim", Formula.Of((long)_numbers[id]), Formula.Of((long)axis)),
            [.. _traces.Select(trace => (long)trace.Graph.Specs[id].Shape[axis])]));
}
