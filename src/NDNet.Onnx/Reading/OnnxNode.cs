namespace NDNet.Onnx;

/// <summary>One use of an operator. An optional input or output that is left out has the name "".</summary>
internal sealed class OnnxNode
{
    /// <summary>Outside ONNX's own domain it starts with the domain: "com.microsoft.MatMulNBits".</summary>
    public required string Op { get; set; }

    public string Name { get; init; } = "";

    /// <summary>The version of the operator's domain.</summary>
    public required int Opset { get; init; }

    public required string[] Inputs { get; set; }

    public required string[] Outputs { get; set; }

    /// <summary>Each is a long, a double, a string, an array of one of those, an <see cref="NDarray"/>, a graph or a type.</summary>
    public Dictionary<string, object> Attributes { get; init; } = [];

    /// <summary>Its metadata_props.</summary>
    public Dictionary<string, string> Notes { get; init; } = [];

    /// <summary>The path of the layer that it belongs to.</summary>
    public string Scope { get; set; } = "";

    public IEnumerable<OnnxGraph> Subgraphs => Attributes.Values.OfType<OnnxGraph>();

    /// <summary>An input's name, or "" if it is left out.</summary>
    public string Input(int index) => index < Inputs.Length ? Inputs[index] : "";

    public override string ToString() => $"the {Op} node '{(Name.Length > 0 ? Name : Outputs.FirstOrDefault())}'";
}
