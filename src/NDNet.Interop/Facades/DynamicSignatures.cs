using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Layers;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Interop;

/// <summary>
/// The signature of every value of a graph that was saved as it was loaded, and so has met no trace that holds all of it. This traces
/// each subgraph once, whether or not it would run, and makes up what depends on data. A value that comes of something made up keeps
/// only its dtype and its rank.
/// </summary>
internal sealed class DynamicSignatures : IFormulaScope
{
    /// <summary>How many positions a search is taken to find.</summary>
    private const int Found = 2;

    private readonly StoredGraph _graph;
    private readonly IReadOnlyDictionary<string, NDarray> _tensors;
    private readonly NDarray[]? _example;
    private readonly Dictionary<int, Value> _values = [];
    private readonly HashSet<int> _madeUp = [];

    /// <summary>Whether the current node has read something made up, or data.</summary>
    private bool _isMadeUp;

    /// <summary>Whether the trace has been given the example's data, which any later item may come of.</summary>
    private bool _assumesExample;

    private DynamicSignatures(StoredGraph graph, IReadOnlyDictionary<string, NDarray> tensors, Spec[] inputs, NDarray[]? example)
    {
        _graph = graph;
        _tensors = tensors;
        _example = example;
        _ = Trace.Of(inputs, given =>
        {
            Define(Axes.Range(given.Length), given, isMadeUp: false);
            Run(0, graph.Nodes.Length);
            return [];
        });
    }

    /// <summary>Formulas ask only for its mode.</summary>
    public Layer Layer { get; } = new Identity().Eval();

    /// <summary>By the values' numbers. Null for one that was valid at none of the lengths that were tried.</summary>
    /// <param name="entry">The entry point.</param>
    /// <param name="tensors">What its graph reads.</param>
    /// <param name="example">Inputs, for the numbers that the graph reads from them; null for ones.</param>
    public static ArraySignature?[] Of(StoredEntry entry, IReadOnlyDictionary<string, NDarray> tensors, NDarray[]? example)
    {
        example ??= Array.ConvertAll(entry.Inputs, input => ND.Ones(input.ShapeAt(entry.Sizes), input.DType));
        example = [.. example.Zip(entry.Inputs, (array, input) => array.ToDevice(Device.Cpu).AsType(input.DType))];
        IReadOnlyDictionary<string, int> own = entry.Inputs.Zip(example).SelectMany(pair => pair.First.Axes.Zip(pair.Second.Shape))
            .Where(axis => axis.First.Name is not null).DistinctBy(axis => axis.First.Name)
            .ToDictionary(axis => axis.First.Name!, axis => axis.Second);
        var runs = Probes.Around(own).Where(entry.Limits.Admits).Select(sizes => (Sizes: sizes, Run: RunAt(sizes))).ToArray();
        return Array.ConvertAll(Axes.Range(entry.Inputs.Length + entry.Graph.Nodes.Sum(node => node.Made.Count())), SignatureOf);

        DynamicSignatures RunAt(IReadOnlyDictionary<string, int> sizes) => new(
            entry.Graph, tensors, Array.ConvertAll(entry.Inputs, x => new Spec(x.DType, x.ShapeAt(sizes))), sizes == own ? example : null);

        ArraySignature? SignatureOf(int id)
        {
            var seen = runs.Where(run => run.Run._values.ContainsKey(id)).Select(run => (run.Run._values[id].Spec, run.Sizes)).ToArray();
            return id < entry.Inputs.Length ? entry.Inputs[id]
                : seen is not [var (spec, _), ..] ? null
                : Array.Exists(runs, run => run.Run._madeUp.Contains(id)) ? new("", spec.DType, new AxisSignature[spec.Rank])
                : Probes.Signature("", seen);
        }
    }

    public int Length(int value, int axis) => Fetch(new(value)).Shape is var shape && axis >= 0 && axis < shape.Count
        ? shape[axis]
        : throw Errors.Value($"The array has no axis {axis}.");

    public object Item(int value, int index)
    {
        Value array = Fetch(new(value));
        Require(index >= 0 && index < array.Shape.Size, $"The array has no element {index}.");
        var trace = (Trace)Recorder.Current!;
        Value data = trace.Fold(array) ?? Compute(trace, array);
        _isMadeUp |= _assumesExample;
        return new Attributes(("value", data.Item(index))).Items[0].Value;
    }

    private Value Compute(Trace trace, Value array)
    {
        Require(_example is not null, $"Only the example has data.");
        _assumesExample = true;
        foreach (var (id, input) in _example.Index())
        {
            trace.Assume(id, input.Value);
        }

        return trace.Compute(array, firstUnrun: 0);
    }

    private void Run(int start, int end)
    {
        for (int index = start; index < end; index = _graph.Nodes[index].Subgraphs is [.., var last] ? last.End : index + 1)
        {
            StoredNode node = _graph.Nodes[index];
            _isMadeUp = node.Op is DataShapedOp;
            try
            {
                foreach (Formula.Dim dim in node.Attributes.SelectMany(item => item.Value.Parts).OfType<Formula.Dim>())
                {
                    _ = Length(dim.Value, dim.Axis);
                }

                Value[] inputs = Array.ConvertAll(node.Inputs, Fetch);
                Value[] results = node.Op is SubgraphOp op ? RunSubgraphs(index, op, inputs) : Apply(node, inputs);
                Define(node.Outputs, results, _isMadeUp);
            }
            catch (Exception error) when (error is ArgumentException or OverflowException or InsufficientMemoryException)
            {
                // Its results stay unknown at these lengths, and so does all that reads them.
            }
        }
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

        int start = index + 1;
        foreach (StoredSubgraph subgraph in node.Subgraphs)
        {
            Define(subgraph.Inputs, inputs, isMadeUp: true);
            Run(start, subgraph.End);
            start = subgraph.End;
        }

        bool loops = op == DynamicOps.Loop || op == ControlOps.WhileLoop;
        int[] outputs = loops || !Array.TrueForAll(node.Subgraphs[0].Outputs, _values.ContainsKey) || ChoosesElse(node)
            ? node.Subgraphs[1].Outputs
            : node.Subgraphs[0].Outputs;
        Value[] results = Array.ConvertAll(outputs, id => Fetch(new(id)));
        _isMadeUp = true;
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
