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
    /// <param name="graph">The graph.</param>
    /// <param name="inputs">Its inputs.</param>
    /// <param name="isBranch">Whether it is a side of an If, whose results may then vary in rank.</param>
    /// <exception cref="UnlikeBranchesException">They do.</exception>
    public GraphValue[] Translate(OnnxGraph graph, GraphValue[] inputs, bool isBranch = false)
    {
        Require(inputs.Length == graph.Inputs.Length, $"its subgraph takes {graph.Inputs.Length} inputs, but is given {inputs.Length}.");
        foreach (var (declared, value) in graph.Inputs.Zip(inputs))
        {
            _values[declared.Name] = value;
        }

        OnnxNode? outer = Builder.Node;
        try
        {
            return TranslateFrom(graph, start: 0, isBranch, finishFirst: null);
        }
        finally
        {
            Builder.Node = outer;
        }
    }

    /// <summary>A condition's value, if it is constant or the branch that is being translated has settled it.</summary>
    public bool? Knows(Expr condition)
    {
        if (condition.Constant is { } value)
        {
            return value != 0;
        }

        return _assumptions.TryGetValue(condition, out bool holds) ? holds : null;
    }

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
        Expr?[] shape = [.. input.Axes!.Select(axis => axis.Length is { } length ? length : (Expr?)null)];
        var tensor = new Tensor(Builder, input.DType!.Value, shape);
        for (int axis = 0; axis < tensor.Rank; axis++)
        {
            if (tensor.Shape[axis].Atom is Atom.Length length)
            {
                Builder.Constraints.Declare(length, input.Axes![axis].Name ?? FormattableString.Invariant($"{input.Name}_axis{axis}"));
            }
        }

        return tensor;
    }

    /// <summary>Translates the nodes from a place on. The first may be an If that was broken off, with the means to finish it.</summary>
    private GraphValue[] TranslateFrom(OnnxGraph graph, int start, bool isBranch, Func<GraphValue[]>? finishFirst)
    {
        Step();
        for (int place = start; place < graph.Nodes.Count; place++)
        {
            OnnxNode node = graph.Nodes[place];
            try
            {
                Record(node, () => place == start && finishFirst is not null ? finishFirst() : Apply(node));
            }
            catch (UnlikeBranchesException unlike)
            {
                Builder.Node = node;
                return Named(node, () => Fork(graph, isBranch, unlike.Condition, () => TranslateFrom(graph, place, isBranch, unlike.Rest)));
            }
        }

        return Array.ConvertAll(graph.Outputs, output => ValueOf(output.Name));
    }

    /// <summary>
    /// Translates the rest of a graph once for each value of a condition. If the results still differ in rank, a branch hands the fork
    /// on to the graph around it. The model's own outputs may differ, and a loop's may not.
    /// </summary>
    private GraphValue[] Fork(OnnxGraph graph, bool isBranch, Expr condition, Func<GraphValue[]> rest)
    {
        var branches = new Branches(this, condition, _ => rest());
        if (branches.AreAlike || graph == model.Graph)
        {
            return branches.Join();
        }

        return isBranch
            ? throw new UnlikeBranchesException(condition, rest)
            : branches.Only(side: true, "its results would have another number of axes.");
    }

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

    private void Record(OnnxNode node, Func<GraphValue?[]> translate)
    {
        Step();
        Builder.Node = node;
        GraphValue?[] outputs = Named(node, translate);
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
