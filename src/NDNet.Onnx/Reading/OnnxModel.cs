using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>
/// An ONNX file as plain data, once it has been checked. No two values have one name, even in different subgraphs; calls of local
/// functions have been replaced by their nodes; and float16 and bfloat16 have become float32.
/// </summary>
internal sealed class OnnxModel
{
    public required OnnxGraph Graph { get; init; }

    /// <summary>The initializers and the values of Constant nodes, of all the graphs.</summary>
    public Dictionary<string, NDarray> Tensors { get; init; } = [];

    /// <summary>Which of the tensors are initializers.</summary>
    public HashSet<string> Initializers { get; init; } = [];

    /// <summary>The file's types of the tensors that were widened: 16-bit floats to float32, and 4-bit integers to 8 bits.</summary>
    public Dictionary<string, ElementType> WidenedFrom { get; } = [];

    /// <summary>The initializers that are also listed as inputs. They are not among the graph's inputs.</summary>
    public List<OnnxValue> OptionalInputs { get; } = [];

    /// <summary>What value_info declares, which may be wrong.</summary>
    public Dictionary<string, OnnxValue> Declared { get; init; } = [];

    /// <summary>The metadata_props of the graph.</summary>
    public Dictionary<string, string> Notes { get; init; } = [];

    /// <summary>The metadata_props of the model, as a JSON object.</summary>
    public string Metadata { get; init; } = "{}";

    /// <summary>Whether any tensor came from a data file.</summary>
    public bool HasExternalData { get; set; }

    /// <summary>The tensors that layers hold, by their names in <see cref="Tensors"/>. All others are constants.</summary>
    public Dictionary<string, OnnxState> State { get; } = [];

    /// <summary>For each optional input that a call can give, the name in <see cref="Tensors"/> of the state that it replaces.</summary>
    public Dictionary<string, string> Defaults { get; } = [];

    public bool IsFloatInitializer(string name) => Initializers.Contains(name) && Tensors[name].DType.IsFloat();
}

/// <summary>Where a tensor stands in the tree of layers, as a parameter or a buffer.</summary>
internal sealed class OnnxState(string path, bool isParameter)
{
    public string Path => path;

    public bool IsParameter => isParameter;

    /// <summary>Its further paths, if it is tied.</summary>
    public string[] Aliases { get; init; } = [];
}
