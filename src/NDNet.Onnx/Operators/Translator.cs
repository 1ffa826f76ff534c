using NDNet.Graphs;

namespace NDNet.Onnx;

/// <summary>Turns the nodes of an ONNX model into stored ops, one by one.</summary>
internal sealed class Translator(OnnxModel model)
{
    /// <summary>How many more nodes than the file has may be translated, as loops are unrolled and branches repeated.</summary>
    private const int MaxRepeats = 100_000;

    private readonly Dictionary<string, GraphValue> _values = [];
    private readonly Dictionary<Expr, bool> _assumptions = [];
    private readonly Dictionary<object, object> _prepared = [];
    private long _stepsLeft = MaxRepeats + (4L * model.Graph.AllNodes.Count());

    public OnnxModel Model => model;

    public GraphBuilder Builder { get; } = new();

    public bool IsExhausted => _stepsLeft < 0;

    /// <summary>Translates the model's graph into <see cref="GraphBuilder.Main"/>. Each input must have a dtype and a rank.</summary>
    public void TranslateModel()
    {
        Builder.Main.Inputs = Array.ConvertAll(model.Graph.Inputs, Declare);
        GraphValue[] outputs = Translate(model.Graph, Builder.Main.Inputs);
        Builder.Node = null;
        Builder.Main.Outputs = [.. outputs.Select((output, index) => Builder.Materialize(output as Tensor
            ?? throw Errors.File($"the output '{model.Graph.Outputs[index].Name}' is not a tensor, and NDNet gives nothing else.")))];
    }

    /// <summary>Records a graph's nodes where the builder stands, and gives its outputs. A subgraph may be translated again.</summary>
    public GraphValue[] Translate(OnnxGraph graph, GraphValue[] inputs)
    {
        Require(inputs.Length == graph.Inputs.Length, $"its subgraph takes {graph.Inputs.Length} inputs, but is given {inputs.Length}.");
        foreach (var (declared, value) in graph.Inputs.Zip(inputs))
        {
            _values[declared.Name] = value;
        }

        OnnxNode? outer = Builder.Node;
        try
        {
            return Translate(graph, start: 0);
        }
        finally
        {
            Builder.Node = outer;
        }
    }

    /// <summary>A condition's value, if it is constant or the branch that is being translated has settled it.</summary>
    public bool? Knows(Expr condition) =>
        condition.Constant is { } value ? value != 0 : _assumptions.TryGetValue(condition, out bool holds) ? holds : null;

    public GraphValue[] Assuming(Expr condition, bool holds, Func<GraphValue[]> translate)
    {
        Expect(_assumptions.Count < SubgraphOp.MaxNesting, $"the model's branches nest more than {SubgraphOp.MaxNesting} deep.");
        _assumptions[condition] = holds;
        try
        {
            return translate();
        }
        finally
        {
            _ = _assumptions.Remove(condition);
        }
    }

    /// <summary>Work on constants that several nodes may ask for, as those that share a weight do.</summary>
    public T Once<T>(object key, Func<T> prepare)
        where T : class
    {
        if (!_prepared.TryGetValue(key, out object? prepared))
        {
            _prepared[key] = prepared = prepare();
        }

        return (T)prepared;
    }

    public GraphValue ValueOf(string name)
    {
        if (!_values.TryGetValue(name, out GraphValue? value))
        {
            _values[name] = value = Builder.Source(model.Tensors[name], model.State.GetValueOrDefault(name));
        }

        return value;
    }

    private Tensor Declare(OnnxValue input)
    {
        var tensor = new Tensor(Builder, input.DType!.Value, [.. input.Axes!.Select(axis => axis.Length is { } length ? length : (Expr?)null)]);
        for (int axis = 0; axis < tensor.Rank; axis++)
        {
            if (tensor.Shape[axis].Atom is Atom.Length length)
            {
                Builder.Constraints.Declare(length, input.Axes![axis].Name ?? FormattableString.Invariant($"{input.Name}_axis{axis}"));
            }
        }

        return tensor;
    }

    private GraphValue[] Translate(OnnxGraph graph, int start)
    {
        Step();
        for (int place = start; place < graph.Nodes.Count; place++)
        {
            try
            {
                Translate(graph.Nodes[place]);
            }
            catch (UnlikeBranchesException unlike)
            {
                return Fork(graph, place, unlike.Condition);
            }
        }

        return Array.ConvertAll(graph.Outputs, output => ValueOf(output.Name));
    }

    /// <summary>Translates an If and all that follows it once for each side. Only the model's own outputs may still differ in rank.</summary>
    private GraphValue[] Fork(OnnxGraph graph, int place, Expr condition) => Named(graph.Nodes[place], () =>
    {
        var branches = new Branches(this, condition, _ => Translate(graph, place));
        return branches.AreAlike || graph == model.Graph
            ? branches.Join()
            : branches.Only(side: true, "its results would have another number of axes.");
    });

    private void Step()
    {
        _stepsLeft--;
        Expect(!IsExhausted, $"the model's loops and branches repeat its nodes more than {MaxRepeats:N0} times during the import.");
    }

    private static T Named<T>(OnnxNode node, Func<T> translate)
    {
        try
        {
            return translate();
        }
        catch (Exception error) when (error is ArgumentException or OverflowException or InsufficientMemoryException)
        {
            throw Errors.File($"{node} fails: {error.Message}", error);
        }
    }

    private void Translate(OnnxNode node)
    {
        Step();
        Builder.Node = node;
        GraphValue?[] outputs = Named(node, () => Apply(node));
        for (int i = 0; i < node.Outputs.Length; i++)
        {
            if (node.Outputs[i].Length > 0)
            {
                _values[node.Outputs[i]] = outputs.ElementAtOrDefault(i) ?? throw Errors.File($"{node} has no output {i}.");
            }
        }
    }

    private GraphValue?[] Apply(OnnxNode node)
    {
        Operator known = OperatorTable.All.Find(node.Op)!;
        Require(node.Inputs.Length <= known.MostInputs, $"it takes at most {known.MostInputs} inputs, got {node.Inputs.Length}.");
        var use = new Use(node, this);

        // Before opset 6, this told a runtime which inputs it could overwrite.
        use.Ignore("consumed_inputs");
        GraphValue?[] outputs = known.Translate(use);
        Require(use.UnreadAttribute is null, $"it has an unknown attribute, '{use.UnreadAttribute}'.");
        return outputs is [Tensor only] && only.Producer?.Origin == node ? [Patterns.Apply(only)] : outputs;
    }
}
