namespace NDNet.Onnx;

/// <summary>An input of a node.</summary>
internal sealed class Operand(OnnxNode node, int index)
{
    public OnnxNode Node => node;

    public int Index => index;

    /// <summary>The value that the node reads there.</summary>
    public string Name
    {
        get => node.Inputs[index];
        set => node.Inputs[index] = value;
    }
}

/// <summary>Who made and who read each value, in a graph and its subgraphs, at the time when this was built.</summary>
internal sealed class Dataflow
{
    private readonly Dictionary<string, OnnxNode> _makers = [];
    private readonly Dictionary<string, List<Operand>> _readers = [];
    private readonly HashSet<string> _outputs = [];

    public Dataflow(OnnxGraph graph) => Add(graph);

    public List<OnnxGraph> Graphs { get; } = [];

    /// <summary>Each node comes after those of its subgraphs.</summary>
    public List<OnnxNode> Nodes { get; } = [];

    /// <summary>The inputs that are given, in the order of the nodes.</summary>
    public List<Operand> Operands { get; } = [];

    public OnnxNode? Maker(string name) => _makers.GetValueOrDefault(name);

    public List<Operand> Readers(string name) => _readers.GetValueOrDefault(name) ?? [];

    /// <summary>Whether a value is an output of the model or of a subgraph.</summary>
    public bool IsOutput(string name) => _outputs.Contains(name);

    public bool IsRead(string name) => _readers.ContainsKey(name) || IsOutput(name);

    private void Add(OnnxGraph graph)
    {
        Graphs.Add(graph);
        Array.ForEach(graph.Outputs, output => _outputs.Add(output.Name));
        foreach (OnnxNode node in graph.Nodes)
        {
            foreach (OnnxGraph subgraph in node.Subgraphs)
            {
                Add(subgraph);
            }

            Add(node);
        }
    }

    private void Add(OnnxNode node)
    {
        Nodes.Add(node);
        Array.ForEach(node.Outputs, output => _makers[output] = node);
        for (int index = 0; index < node.Inputs.Length; index++)
        {
            if (node.Inputs[index] is { Length: > 0 } name)
            {
                Operands.Add(new(node, index));
                _ = _readers.TryAdd(name, []);
                _readers[name].Add(Operands[^1]);
            }
        }
    }
}
