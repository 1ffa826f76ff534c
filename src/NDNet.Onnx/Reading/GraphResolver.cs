namespace NDNet.Onnx;

/// <summary>
/// Turns a file's graphs into sound ones: each value gets a name that no other has, Constant nodes become tensors, and calls of
/// functions give way to the functions' nodes.
/// </summary>
internal sealed class GraphResolver
{
    /// <summary>Once functions are written out, and counting their calls.</summary>
    public const int MaxNodes = 500_000;

    /// <summary>Of the characters of names and the numbers of attributes. Functions can multiply them at will.</summary>
    private const long MaxExpansion = 1 << 27;

    /// <summary>What keeping a name or an attribute costs beside its contents, as so many characters.</summary>
    private const int Overhead = 16;

    private readonly ModelProto _model;
    private readonly TensorReader _reader;
    private readonly Dictionary<string, FunctionProto> _functions = [];
    private readonly Dictionary<TensorProto, NDarray> _arrays = [];
    private readonly HashSet<TensorProto> _seen = [];
    private readonly HashSet<string> _taken = [];
    private readonly NodeOrder _order = new();
    private int _renamed;
    private int _nodes;
    private long _expansion;

    public GraphResolver(ModelProto model, TensorReader reader)
    {
        _model = model;
        _reader = reader;
        foreach (FunctionProto function in model.Functions)
        {
            Expect(
                _functions.TryAdd(Key(function.Domain, function.Name, function.Overload), function),
                $"the function '{function.Name}' is defined more than once.");
        }

        Expect(model.Graph is { Outputs.Count: > 0 }, $"this is not an ONNX model, or its graph has no outputs.");
        Graph = Resolve(model.Graph, new(null, model.Opsets, null), depth: 0);
        Needed = _order.Arrange(Graph);
    }

    /// <summary>The model's graph. An input that has an initializer is not among its inputs.</summary>
    public OnnxGraph Graph { get; }

    /// <summary>The inputs and tensors that the outputs depend on.</summary>
    public HashSet<string> Needed { get; }

    /// <summary>The initializers of all graphs, which are yet to be read.</summary>
    public Dictionary<string, TensorProto> Initializers { get; } = [];

    /// <summary>The attribute of each Constant node: a number, an array of them, or a tensor that is yet to be read.</summary>
    public Dictionary<string, object> Constants { get; } = [];

    public Dictionary<string, OnnxValue> Declared { get; } = [];

    /// <summary>Reads a tensor once, however many calls of a function use it.</summary>
    public NDarray Shared(TensorProto tensor, string name) =>
        _arrays.TryGetValue(tensor, out NDarray? known) ? known : _arrays[tensor] = _reader.Read(tensor, name);

    private static string Key(string domain, string name, string overload) => $"{domain}\0{name}\0{overload}";

    /// <summary>The operators that rewrites make are in lower case, and no file may ask for those.</summary>
    private static string OperatorOf(NodeProto node) => node.Domain.Length > 0 ? $"{node.Domain}.{node.Op}"
        : char.IsAsciiLetterLower(node.Op[0]) ? $"ai.onnx.{node.Op}"
        : node.Op;

    /// <summary>Null for a reference to an attribute that the call leaves out.</summary>
    private static BoundAttribute? Bind(AttributeProto attribute, NameScope scope) =>
        attribute.Reference.Length == 0 ? new(attribute.Value, scope) : scope.Call?.Attributes.GetValueOrDefault(attribute.Reference);

    private OnnxGraph Resolve(GraphProto graph, NameScope scope, int depth)
    {
        GraphProto.ExpectDepth(depth);
        foreach (TensorProto tensor in graph.Initializers)
        {
            Initializers[Define(tensor.Name, scope)] = tensor;

            // Each call of a function has its own copy.
            Charge(_seen.Add(tensor) ? 0 : tensor.Size);
        }

        List<ValueInfoProto> inputs = graph.Inputs.FindAll(input => !scope.Defines(input.Name));
        inputs.ForEach(input => Define(input.Name, scope));
        List<OnnxNode> nodes = [];
        AddNodes(graph.Nodes, scope, nodes, depth);
        foreach (ValueInfoProto declared in graph.Declared)
        {
            Charge(declared.Name.Length);
            if (scope.Defines(declared.Name) && scope.Find(declared.Name) is { } name)
            {
                Declared[name] = declared.As(name);
            }
        }

        return new() { Nodes = nodes, Inputs = [.. inputs.ConvertAll(Described)], Outputs = [.. graph.Outputs.ConvertAll(Described)] };

        OnnxValue Described(ValueInfoProto value) => value.As(Output(value.Name, scope));
    }

    private string Output(string name, NameScope scope)
    {
        Charge(name.Length);
        return scope.Find(name) is { Length: > 0 } unique
            ? unique
            : throw Errors.File($"the output '{name}' is dangling: nothing in the graph makes it.");
    }

    /// <summary>A value keeps its name if it is the first to have it, as all of the model's own graph do.</summary>
    private string Define(string name, NameScope scope)
    {
        Expect(name.Length > 0, $"an input or an initializer has no name.");
        Charge(name.Length);
        string unique = name;
        while (!_taken.Add(unique))
        {
            unique = FormattableString.Invariant($"{name}#{++_renamed}");
        }

        scope.Define(name, unique);
        return unique;
    }

    /// <param name="protos">The nodes of a graph or a function.</param>
    /// <param name="scope">Their scope.</param>
    /// <param name="nodes">Where to add them.</param>
    /// <param name="depth">How many graphs and calls lie around them.</param>
    /// <param name="results">For a function: the names that the call has for its outputs. Each that a node makes is taken out.</param>
    private void AddNodes(
        List<NodeProto> protos, NameScope scope, List<OnnxNode> nodes, int depth, Dictionary<string, string>? results = null)
    {
        _nodes += protos.Count;
        Expect(_nodes <= MaxNodes, $"the model has more than {MaxNodes} nodes, once its functions are written out.");
        foreach (string name in protos.SelectMany(proto => proto.Outputs))
        {
            if (results is not null && results.Remove(name, out string? result))
            {
                scope.Define(name, result);
            }
            else if (name.Length > 0)
            {
                _ = Define(name, scope);
            }
        }

        foreach (NodeProto proto in protos)
        {
            OnnxNode node = Rename(proto, scope);
            if (_functions.Count > 0 && _functions.TryGetValue(Key(proto.Domain, proto.Op, proto.Overload), out FunctionProto? function))
            {
                AddCall(function, proto, node, scope, nodes, depth + 1);
            }
            else if (node.Op == "Constant")
            {
                AddConstant(proto, node, scope);
            }
            else
            {
                AddAttributes(proto, node, scope, depth);
                nodes.Add(node);
            }
        }
    }

    /// <summary>The node without its attributes.</summary>
    private OnnxNode Rename(NodeProto proto, NameScope scope)
    {
        Charge(proto.Domain.Length + proto.Op.Length + proto.Overload.Length + proto.Name.Length);
        var node = new OnnxNode
        {
            Op = OperatorOf(proto),
            Name = proto.Name.Length > 0 ? proto.Name : scope.Call?.Name ?? "",
            Notes = proto.Notes.Count == 0 && scope.Call is { } call ? call.Notes : proto.Notes,
            Opset = scope.Opsets.Of(proto.Domain) ?? _model.Opsets.Of(proto.Domain) ?? (proto.Domain.Length == 0 ? Opsets.Newest : 1),
            Inputs = [],
            Outputs = [.. proto.Outputs.ConvertAll(name => Find(name)!)],
        };
        node.Inputs = [.. proto.Inputs.ConvertAll(
            name => Find(name) ?? throw Errors.File($"{node} has a dangling input: nothing makes '{name}'."))];
        return node;

        string? Find(string name)
        {
            Charge(name.Length);
            return name.Length == 0 ? "" : scope.Find(name);
        }
    }

    private void AddAttributes(NodeProto proto, OnnxNode node, NameScope scope, int depth)
    {
        foreach (AttributeProto attribute in proto.Attributes)
        {
            Charge(attribute.Name.Length + attribute.Reference.Length);
            if (Bind(attribute, scope) is not { } bound)
            {
                continue;
            }

            Charge((bound.Value as Array)?.Length ?? 0);
            object value = bound.Value switch
            {
                TensorProto tensor => Shared(tensor, node.Outputs.FirstOrDefault("")),
                GraphProto graph => Subgraph(graph, bound.Scope.Inner(), depth + 1),
                ValueInfoProto type => type.As(""),
                { } plain => plain,
                null => throw Errors.File($"the attribute '{attribute.Name}' of {node} has no value of a kind that NDNet reads."),
            };
            Expect(node.Attributes.TryAdd(attribute.Name, value), $"{node} has the attribute '{attribute.Name}' more than once.");
        }
    }

    private OnnxGraph Subgraph(GraphProto proto, NameScope scope, int depth)
    {
        OnnxGraph graph = Resolve(proto, scope, depth);
        _ = _order.Arrange(graph);
        return graph;
    }

    private void AddConstant(NodeProto proto, OnnxNode node, NameScope scope)
    {
        Charge(proto.Attributes.Count);
        List<AttributeProto> given = proto.Attributes.FindAll(attribute => Bind(attribute, scope) is not null);
        object? value = given is [var only] ? Bind(only, scope)!.Value : null;
        Expect(
            node.Outputs.Length == 1 && value is TensorProto or long or long[] or double or double[],
            $"{node} must have one output and one numeric value.");
        Charge((value as Array)?.Length ?? 0);
        Constants[node.Outputs[0]] = value;
    }

    private void AddCall(FunctionProto function, NodeProto proto, OnnxNode call, NameScope outer, List<OnnxNode> nodes, int depth)
    {
        GraphProto.ExpectDepth(depth);
        Expect(
            call.Inputs.Length <= function.Inputs.Count && call.Outputs.Length <= function.Outputs.Count,
            $"{call} has more inputs or outputs than its function, which has {function.Inputs.Count} and {function.Outputs.Count}.");
        var scope = new NameScope(null, function.Opsets, new(call.Name, call.Notes));
        BindAll(function.Defaults, new(null, function.Opsets, null));
        BindAll(proto.Attributes, outer);
        for (int i = 0; i < function.Inputs.Count; i++)
        {
            Charge(function.Inputs[i].Length);
            scope.Define(function.Inputs[i], call.Input(i));
        }

        Dictionary<string, string> results = [];
        int[] wanted = [.. Enumerable.Range(0, call.Outputs.Length).Where(i => call.Outputs[i].Length > 0)];
        Array.ForEach(wanted, i => results[function.Outputs[i]] = call.Outputs[i]);
        AddNodes(function.Nodes, scope, nodes, depth, results);

        // A function may give one of its inputs, or one value twice.
        foreach (int i in wanted)
        {
            string made = Output(function.Outputs[i], scope);
            if (made != call.Outputs[i] || results.ContainsKey(function.Outputs[i]))
            {
                nodes.Add(new() { Op = "Identity", Opset = Opsets.Newest, Inputs = [made], Outputs = [call.Outputs[i]] });
            }
        }

        void BindAll(List<AttributeProto> attributes, NameScope written)
        {
            foreach (AttributeProto attribute in attributes)
            {
                Charge(attribute.Name.Length + attribute.Reference.Length);
                if (Bind(attribute, written) is { } bound)
                {
                    scope.Call!.Attributes[attribute.Name] = bound;
                }
            }
        }
    }

    private void Charge(long size)
    {
        _expansion += size + Overhead;
        Expect(_expansion <= MaxExpansion, $"the model's names and attributes are too large, once its functions are written out.");
    }
}
