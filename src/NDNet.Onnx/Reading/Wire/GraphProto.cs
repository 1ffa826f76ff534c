namespace NDNet.Onnx;

/// <summary>A graph as the file has it.</summary>
internal sealed class GraphProto
{
    /// <summary>How deep subgraphs and calls of functions may nest. Every stage recurses into them.</summary>
    public const int MaxDepth = 32;

    public GraphProto(WireReader wire, int depth)
    {
        ExpectDepth(depth);
        for (long end = wire.Enter(); wire.Next(end);)
        {
            switch ((Field)wire.Field)
            {
                case Field.Node: Nodes.Add(new(wire, depth)); break;
                case Field.Initializer: Initializers.Add(new(wire)); break;
                case Field.Input: Inputs.Add(new(wire)); break;
                case Field.Output: Outputs.Add(new(wire)); break;
                case Field.ValueInfo: Declared.Add(new(wire)); break;
                case Field.SparseInitializer: Initializers.Add(TensorProto.ReadSparse(wire)); break;
                case Field.MetadataProps: wire.AddEntry(Notes); break;
                default: wire.Skip(); break;
            }
        }
    }

    private enum Field
    {
        Node = 1,
        Initializer = 5,
        Input = 11,
        Output = 12,
        ValueInfo = 13,
        SparseInitializer = 15,
        MetadataProps = 16,
    }

    public List<NodeProto> Nodes { get; } = [];

    public List<TensorProto> Initializers { get; } = [];

    public List<ValueInfoProto> Inputs { get; } = [];

    public List<ValueInfoProto> Outputs { get; } = [];

    public List<ValueInfoProto> Declared { get; } = [];

    public Dictionary<string, string> Notes { get; } = [];

    public static void ExpectDepth(int depth) =>
        Expect(depth <= MaxDepth, $"subgraphs and calls of functions nest more than {MaxDepth} deep, or a function calls itself.");
}
