namespace NDNet.Onnx;

/// <summary>Turns the nodes of an ONNX model into stored ops, one by one.</summary>
internal sealed class Translator(OnnxModel model)
{
    private readonly Dictionary<string, GraphValue> _values = [];

    public OnnxModel Model => model;

    public GraphBuilder Builder { get; } = new();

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
            graph.Nodes.ForEach(Translate);
        }
        finally
        {
            Builder.Node = outer;
        }

        return Array.ConvertAll(graph.Outputs, output => ValueOf(output.Name));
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

    private void Translate(OnnxNode node)
    {
        Builder.Node = node;
        GraphValue?[] outputs;
        try
        {
            outputs = Apply(node);
        }
        catch (Exception error) when (error is ArgumentException or OverflowException or InsufficientMemoryException)
        {
            throw Errors.File($"{node} fails: {error.Message}", error);
        }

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
        return outputs;
    }
}
