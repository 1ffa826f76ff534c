namespace NDNet.Onnx;

/// <summary>An operator that the file itself defines, by other nodes.</summary>
internal sealed class FunctionProto
{
    public FunctionProto(WireReader wire)
    {
        for (long end = wire.Enter(); wire.Next(end);)
        {
            switch ((Field)wire.Field)
            {
                case Field.Name: Name = wire.Text(); break;
                case Field.Input: Inputs.Add(wire.Text()); break;
                case Field.Output: Outputs.Add(wire.Text()); break;
                case Field.Node: Nodes.Add(new(wire, depth: 0)); break;
                case Field.OpsetImport: Opsets.Read(wire); break;
                case Field.Domain: Domain = Opsets.ReadDomain(wire); break;
                case Field.AttributeProto: Defaults.Add(new(wire, depth: 0)); break;
                case Field.Overload: Overload = wire.Text(); break;
                default: wire.Skip(); break;
            }
        }
    }

    private enum Field
    {
        Name = 1,
        Input = 4,
        Output = 5,
        Node = 7,
        OpsetImport = 9,
        Domain = 10,
        AttributeProto = 11,
        Overload = 13,
    }

    public string Domain { get; } = "";

    public string Name { get; } = "";

    public string Overload { get; } = "";

    public List<string> Inputs { get; } = [];

    public List<string> Outputs { get; } = [];

    /// <summary>The attributes that have a default.</summary>
    public List<AttributeProto> Defaults { get; } = [];

    public List<NodeProto> Nodes { get; } = [];

    public Opsets Opsets { get; } = new();
}
