using NDNet.Layers;

namespace NDNet.Onnx;

/// <summary>What a file declares of a value. An axis has a length, a name or neither.</summary>
internal sealed class OnnxValue(string name, DType? dtype, AxisSignature[]? axes)
{
    public string Name => name;

    /// <summary>Null if the file does not say.</summary>
    public DType? DType => dtype;

    /// <summary>Null if the rank is unknown.</summary>
    public AxisSignature[]? Axes => axes;
}

/// <summary>A model's graph, or one inside a node, which may read the values of those around it.</summary>
internal sealed class OnnxGraph
{
    /// <summary>In an order in which they can run, and only those that the outputs need.</summary>
    public required List<OnnxNode> Nodes { get; set; }

    public required OnnxValue[] Inputs { get; set; }

    public required OnnxValue[] Outputs { get; set; }

    /// <summary>The nodes, each followed by those of its subgraphs.</summary>
    public IEnumerable<OnnxNode> AllNodes => Nodes.SelectMany(node => node.Subgraphs.SelectMany(graph => graph.AllNodes).Prepend(node));
}
