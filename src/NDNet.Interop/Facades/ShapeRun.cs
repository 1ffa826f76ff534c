using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Layers;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Interop;

/// <summary>
/// One trace of a stored graph in evaluation, for the dtype and shape of each value. It passes through each subgraph once, whether or
/// not that would run, makes up what depends on data, and goes on past a node that is not valid at its lengths.
/// </summary>
internal sealed class ShapeRun : IFormulaScope
{
    /// <summary>How many positions a search is taken to find.</summary>
    private const int Found = 2;

    private readonly StoredGraph _graph;
    private readonly IReadOnlyDictionary<string, NDarray> _tensors;
    private readonly NDarray[]? _example;
    private readonly Dictionary<int, Value> _values = [];
    private readonly HashSet<int> _madeUp = [];

    /// <summary>Whether the shapes of the current node's results may be otherwise in a real run.</summary>
    private bool _isMadeUp;

    /// <summary>Whether the trace can now fold what a real run need not give: the example's data, or a subgraph's values.</summary>
    private bool _foldsData;

    /// <param name="entry">What to trace.</param>
    /// <param name="tensors">What its graph reads.</param>
    /// <param name="sizes">The length of each dynamic axis.</param>
    /// <param name="example">Inputs of those lengths. Without them, a node that reads their data is not valid.</param>
    public ShapeRun(
        StoredEntry entry, IReadOnlyDictionary<string, NDarray> tensors, IReadOnlyDictionary<string, int> sizes, NDarray[]? example = null)
    {
        _graph = entry.Graph;
        _tensors = tensors;
        _example = example;
        Sizes = sizes;
        Attempt(() => Trace.Of(entry.Inputs.Select(input => new Spec(input.DType, input.ShapeAt(sizes))), given =>
        {
            Define(Axes.Range(given.Length), given, isMadeUp: false);
            Run(0, _graph.Nodes.Length);
            return [];
        }));
    }

    public IReadOnlyDictionary<string, int> Sizes { get; }

    /// <summary>Whether every node was.</summary>
    public bool IsValid { get; private set; } = true;

    /// <summary>Formulas ask only for its mode.</summary>
    public Layer Layer { get; } = new Identity().Eval();

    public Spec? SpecOf(int value) => _values.GetValueOrDefault(value)?.Spec;

    /// <summary>Whether only a value's dtype and rank are to be trusted.</summary>
    public bool IsMadeUp(int value) => _madeUp.Contains(value);

    public int Length(int value, int axis) => Fetch(new(value)).Shape is var shape && axis >= 0 && axis < shape.Count
        ? shape[axis]
        : throw Errors.Value($"The array has no axis {axis}.");

    public object Item(int value, int index)
    {
        Value array = Fetch(new(value));
        Require(index >= 0 && index < array.Shape.Size, $"The array has no element {index}.");
        var trace = (Trace)Recorder.Current!;
        Value data = trace.Fold(array) ?? Compute(trace, array);
        _isMadeUp |= _foldsData;
        return new Attributes(("value", data.Item(index))).Items[0].Value;
    }

    private Value Compute(Trace trace, Value array)
    {
        Require(_example is not null, $"Only the example has data.");
        _foldsData = true;
        foreach (var (id, input) in _example.Index())
        {
            trace.Assume(id, input.Value);
        }

        return trace.Compute(array, firstUnrun: 0);
    }

    private void Attempt(Action step)
    {
        try
        {
            step();
        }
        catch (Exception error) when (error is ArgumentException or OverflowException or InsufficientMemoryException)
        {
            IsValid = false;
        }
    }

    private void Run(int start, int end)
    {
        for (int index = start; index < end; index = _graph.Nodes[index].Subgraphs is [.., var last] ? last.End : index + 1)
        {
            Attempt(() => Run(index));
        }
    }

    private void Run(int index)
    {
        StoredNode node = _graph.Nodes[index];

        // A select may single out a length that is never tried.
        _isMadeUp = node.Op is DataShapedOp || Array.Exists(
            node.Attributes, item => item.Name != "value" && item.Value.Parts.Any(part => part is Formula.Function { Name: "select" }));
        foreach (Formula.Dim dim in node.Attributes.SelectMany(item => item.Value.Parts).OfType<Formula.Dim>())
        {
            _ = Length(dim.Value, dim.Axis);
        }

        Value[] inputs = Array.ConvertAll(node.Inputs, Fetch);
        Value[] results = node.Op is SubgraphOp op ? RunSubgraphs(index, op, inputs) : Apply(node, inputs);
        Define(node.Outputs, results, _isMadeUp);
    }

    private Value[] Apply(StoredNode node, Value[] inputs) => inputs switch
    {
        [_] when node.Op == DynamicOps.Check => inputs,
        [var x] when node.Op == DynamicOps.Nonzero => [ND.Zeros([x.Rank, Found], DType.Int64).Value],
        _ when node.Op == DynamicOps.NonMaxSuppression => [ND.Zeros([Found, 3], DType.Int64).Value],
        _ => Engine.Apply(node.Op, node.Evaluate(this), inputs),
    };

    private Value[] RunSubgraphs(int index, SubgraphOp op, Value[] inputs)
    {
        StoredNode node = _graph.Nodes[index];
        if (op.RunsLater)
        {
            return inputs;
        }

        bool isMadeUp = _isMadeUp || op is DynamicControlOp;
        _foldsData |= op is not DynamicControlOp;
        int start = index + 1;
        foreach (StoredSubgraph subgraph in node.Subgraphs)
        {
            Define(subgraph.Inputs, inputs, isMadeUp);
            Run(start, subgraph.End);
            start = subgraph.End;
        }

        bool loops = op == DynamicOps.Loop || op == ControlOps.WhileLoop;
        int[] outputs = loops || !Array.TrueForAll(node.Subgraphs[0].Outputs, _values.ContainsKey) || ChoosesElse(node)
            ? node.Subgraphs[1].Outputs
            : node.Subgraphs[0].Outputs;
        _isMadeUp = isMadeUp;
        Value[] results = Array.ConvertAll(outputs, id => Fetch(new(id)));
        return loops ? [.. results.Select((result, at) => at < inputs.Length ? result : NDarray.Of(result).ExpandDims(0).Value)] : results;
    }

    /// <summary>What follows a branch may suit only the side that these lengths choose. One that data chooses could be either.</summary>
    private bool ChoosesElse(StoredNode node) =>
        node.Op == DynamicOps.Branch && !node.Items.Any() && !node.Evaluate(this).Flag("condition")
        && Array.TrueForAll(node.Subgraphs[1].Outputs, _values.ContainsKey);

    private void Define(int[] ids, Value[] values, bool isMadeUp)
    {
        foreach (var (id, value) in ids.Zip(values))
        {
            _values[id] = value;
        }

        _madeUp.UnionWith(isMadeUp ? ids : []);
    }

    private Value Fetch(Reference reference)
    {
        _isMadeUp |= _madeUp.Contains(reference.Value);
        return reference.Tensor is { } name
            ? _tensors[name].Value
            : _values.GetValueOrDefault(reference.Value) ?? throw Errors.Value($"The value is not known.");
    }
}
