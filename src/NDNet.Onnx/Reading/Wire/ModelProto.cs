namespace NDNet.Onnx;

/// <summary>A file's outermost message. This and the other messages have only the fields of onnx.proto that NDNet uses.</summary>
internal sealed class ModelProto
{
    public ModelProto(WireReader wire, long end)
    {
        while (wire.Next(end))
        {
            switch ((Field)wire.Field)
            {
                case Field.IrVersion: IrVersion = wire.Integer(); break;
                case Field.Graph: Graph = new(wire, depth: 0); break;
                case Field.OpsetImport: Opsets.Read(wire); break;
                case Field.MetadataProps: wire.AddEntry(Notes); break;
                case Field.Functions: Functions.Add(new(wire)); break;
                default: wire.Skip(); break;
            }
        }
    }

    private enum Field
    {
        IrVersion = 1,
        Graph = 7,
        OpsetImport = 8,
        MetadataProps = 14,
        Functions = 25,
    }

    public long IrVersion { get; }

    public GraphProto? Graph { get; }

    public Opsets Opsets { get; } = new();

    public Dictionary<string, string> Notes { get; } = [];

    public List<FunctionProto> Functions { get; } = [];
}
