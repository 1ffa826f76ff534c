using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>Makes one graph from traces that are alike. Numbers that differ become formulas.</summary>
internal sealed class GraphFitting(TensorNames tensors, LengthTable table, NumberFitting fitting, SaveMessages messages)
{
    /// <summary>The number in the stored graph of each of the first trace's values, in the order of those numbers.</summary>
    private readonly OrderedDictionary<int, int> _numbers = [];
    private readonly List<StoredNode> _nodes = [];

    /// <summary>The values that have a number but are out of scope, so that no formula may use them.</summary>
    private readonly HashSet<int> _hidden = [];

    /// <summary>Each attribute and scalar: how to find it in a trace, and its formula in the lengths of that trace's values.</summary>
    private readonly List<(Site Site, Formula Formula)> _claims = [];
    private int _count;

    // For each node of the first trace: the innermost call that made it, and where it starts among the stored nodes.
    private CallLog.Entry[] _owners = [];
    private int[] _positions = [];

    private ModelTrace First => table.Probes[0].Trace;

    private int Inputs => First.Graph.Sources.Length - First.Captured.Count;

    /// <summary>The first number that the graph gets wrong in a trace that is otherwise alike; null if there is none.</summary>
    public Difference? Miss(Probe probe) => _claims
        .Where(claim => !new Sample(probe, claim.Site.Read(probe.Trace)).IsGivenBy(claim.Formula))
        .Select(claim => new Difference($"{claim.Site.What} follows another rule", probe, claim.Site.Node)).FirstOrDefault();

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

    private void StoreNodes(int start, int end)
    {
        for (int index = start; index < end;)
        {
            _positions[index] = _nodes.Count;
            Node node = First.Graph.Nodes[index];
            Store(index, node, _owners[index], [.. node.Inputs, .. _owners[index].Inputs]);
            index = table.Probes[0].Layout!.SubgraphsOf(index) is [_, ..] subgraphs ? StoreSubgraphs(index, subgraphs) : index + 1;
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
        Require(node.Op.IsStored, $"save: {owner.Layer.Kind} runs {node.Op.Title}, which belongs to a backward pass and cannot be stored.");
        Reference[] inputs = Array.ConvertAll(node.Inputs, Refer);
        (string, Formula)[] attributes = [.. node.Attributes.Items.Select((item, place) => (item.Name,
            item.Name == "training" && Mode(node.Op, owner.Layer, (bool)item.Value) is { } mode
                ? mode
                : Fit(Attribute(item.Name, place), nearest)))];
        int[] results = node.Op.IsVariadic ? node.Outputs : node.Outputs[..node.Op.Results];
        int[] outputs = Array.ConvertAll(results, id => _numbers[id] = _count++);
        _nodes.Add(new(node.Op, path, inputs, outputs, attributes));

        Site Attribute(string name, int place) =>
            new(index, $"the {name} of {node.Op.Title}", trace => trace.Graph.Nodes[index].Attributes.Items[place].Value, IsOperand: false);

        Reference Refer(int id)
        {
            int source = Array.IndexOf(First.Graph.Sources, id, Inputs) - Inputs;
            if (source < 0 || !TraceComparison.IsNumber(First.Captured[source]))
            {
                return source < 0 ? new(_numbers[id]) : new(-1, tensors.NameOf(First.Captured[source]));
            }

            DType dtype = First.Captured[source].DType;
            Formula value = Fit(
                new(index, $"a number given to {node.Op.Title}", trace => Plain(trace.Captured[source]), IsOperand: true), nearest);
            _nodes.Add(new(
                ConversionOps.Full, path, [], [_count],
                [("shape", Formula.ListOf([])), ("dtype", Formula.Of(dtype.Name())), ("value", value)]));
            return new(_count++);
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

    /// <summary>The formula of an attribute or a scalar, in the lengths of stored values.</summary>
    private Formula Fit(Site site, int[] nearest)
    {
        object[] values = Array.ConvertAll(table.Probes, probe => site.Read(probe.Trace));
        Formula formula = Array.TrueForAll(values, value => Attributes.Same(values[0], value))
            ? Formula.Of(values[0])
            : Follow(values, LengthsInScope(nearest))
                ?? throw messages.Unfollowed(new(site.What, table.Probes[0], site.Node), site.Read, site.IsOperand);
        _claims.Add((site, formula));
        return formula.Substitute((value, axis) => new Formula.Dim(_numbers[value], axis))!;
    }

    private Formula? Follow(object[] values, OrderedDictionary<Formula, Formula> lengths)
    {
        if (values[0] is not long[] list)
        {
            return values.Distinct().Count() == 1 && values[0] is long
                ? Formula.Of(values[0])
                : fitting.Fit(values, [.. lengths.Keys])?.Substitute((value, axis) => lengths[new Formula.Dim(value, axis)]);
        }

        if (!Array.TrueForAll(values, value => value is long[] other && other.Length == list.Length))
        {
            return null;
        }

        Formula?[] items = [.. list.Select((_, i) => Follow(Array.ConvertAll(values, value => (object)((long[])value)[i]), lengths))];
        return items.Contains(null) ? null : Formula.ListOf(items!);
    }

    /// <summary>For each canonical length, the nearest value that has it; so a layer's formulas need nothing from outside it.</summary>
    private OrderedDictionary<Formula, Formula> LengthsInScope(int[] nearest)
    {
        OrderedDictionary<Formula, Formula> lengths = [];
        foreach (int id in nearest.Where(_numbers.ContainsKey).Concat(_numbers.Keys.Reverse()).Where(id => !_hidden.Contains(id)))
        {
            foreach (var (axis, length) in table.Lengths(id).Index().Where(length => !length.Item.IsConstant))
            {
                _ = lengths.TryAdd(length, new Formula.Dim(id, axis));
            }
        }

        return lengths;
    }

    /// <summary>Where a number stands in each trace: as an attribute of a node, or as one of its operands.</summary>
    private sealed record Site(int Node, string What, Func<ModelTrace, object> Read, bool IsOperand);
}
