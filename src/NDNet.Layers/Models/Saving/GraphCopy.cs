using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>A stored graph that is being put together.</summary>
internal sealed class GraphDraft
{
    private int _values;

    public List<StoredNode> Nodes { get; } = [];

    public List<StoredCall> Calls { get; } = [];

    public int[] NewValues(int count)
    {
        _values += count;
        return [.. Enumerable.Range(_values - count, count)];
    }

    /// <summary>Adds a node of one input, and returns its result.</summary>
    public int Add(Op op, string layer, Reference input, params (string, Formula)[] attributes)
    {
        Nodes.Add(new(op, layer, [input], NewValues(1), attributes));
        return Nodes[^1].Outputs[0];
    }
}

/// <summary>Appends a graph's nodes and calls to a draft, under new numbers. A subclass says what changes on the way.</summary>
internal abstract class GraphCopy(StoredGraph source, GraphDraft draft)
{
    private readonly Dictionary<int, int> _numbers = [];
    private int _nextCall;

    protected GraphDraft Draft => draft;

    /// <summary>Appends the next call, which at first is the whole graph, and returns the draft's values for its outputs.</summary>
    /// <param name="inputs">The draft's values for its inputs.</param>
    /// <param name="depth">How many of the draft's calls it lies in.</param>
    public int[] Append(int[] inputs, int depth)
    {
        int index = _nextCall++, place = draft.Calls.Count, start = draft.Nodes.Count;
        StoredCall call = source.Calls[index];
        Define(call.Inputs, inputs);

        // It comes before the calls that it makes, but only they say where it ends.
        draft.Calls.Add(call);
        AppendRange(index, call.Start, call.End, depth + 1);
        draft.Calls[place] = new(PathOf(call.Layer), depth, start, draft.Nodes.Count, inputs, Numbers(call.Outputs));
        return draft.Calls[place].Outputs;
    }

    /// <summary>Appends something else in place of a call, and returns its outputs; or returns null to have the call copied.</summary>
    protected virtual int[]? Substitute(StoredCall call, StoredCall caller, int[] inputs, int depth) => null;

    /// <summary>What a node of a layer is to read in place of a tensor. It may append the nodes that make that.</summary>
    protected virtual Reference Read(string tensor, string layer, int depth) => new(-1, tensor);

    protected virtual Formula Convert(string attribute, Formula formula) => formula;

    protected virtual string PathOf(string layer) => layer;

    /// <summary>Goes through nodes and calls in the order in which <see cref="GraphRun"/> does, but into every subgraph.</summary>
    private void AppendRange(int caller, int start, int end, int depth)
    {
        bool isSubgraph = start > source.Calls[caller].Start;
        for (int node = start; ;)
        {
            StoredCall? next = _nextCall < source.After(caller) ? source.Calls[_nextCall] : null;
            if (next?.Start == node && next.End <= end && (node < end || !isSubgraph))
            {
                int after = source.After(_nextCall);
                int[] inputs = Numbers(next.Inputs);
                Define(next.Outputs, Substitute(next, source.Calls[caller], inputs, depth) ?? Append(inputs, depth));
                _nextCall = after;
                node = next.End;
            }
            else if (node < end)
            {
                node = AppendNode(caller, node, depth);
            }
            else
            {
                return;
            }
        }
    }

    /// <returns>The position after the node and its subgraphs.</returns>
    private int AppendNode(int caller, int index, int depth)
    {
        StoredNode node = source.Nodes[index];
        string layer = PathOf(node.Layer);
        Reference[] inputs = Array.ConvertAll(
            node.Inputs, input => input.Tensor is { } name ? Read(name, layer, depth) : new(Number(input.Value)));
        var attributes = Array.ConvertAll(node.Attributes, item => (item.Name, Convert(item.Name, item.Value).Renumbered(Number)));
        var subgraphs = new StoredSubgraph[node.Subgraphs.Length];
        draft.Nodes.Add(new(node.Op, layer, inputs, NewValues(node.Outputs), attributes) { Subgraphs = subgraphs });
        int start = index + 1;
        foreach (var (role, subgraph) in node.Subgraphs.Index())
        {
            int[] parameters = NewValues(subgraph.Inputs);
            AppendRange(caller, start, subgraph.End, depth);
            subgraphs[role] = new(subgraph.Role, parameters, draft.Nodes.Count, Numbers(subgraph.Outputs));
            start = subgraph.End;
        }

        return start;
    }

    private int[] NewValues(int[] ids)
    {
        Define(ids, draft.NewValues(ids.Length));
        return Numbers(ids);
    }

    private void Define(int[] ids, int[] numbers)
    {
        foreach (var (id, number) in ids.Zip(numbers))
        {
            _numbers[id] = number;
        }
    }

    private int[] Numbers(int[] ids) => Array.ConvertAll(ids, Number);

    private int Number(int id) => _numbers.TryGetValue(id, out int number)
        ? number
        : throw Errors.Value($"save: the model uses an array from inside a layer that has been replaced.");
}
