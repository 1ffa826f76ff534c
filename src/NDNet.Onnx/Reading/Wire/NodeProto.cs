namespace NDNet.Onnx;

/// <summary>A node as the file has it.</summary>
internal sealed class NodeProto
{
    public NodeProto(WireReader wire, int depth)
    {
        for (long end = wire.Enter(); wire.Next(end);)
        {
            switch ((Field)wire.Field)
            {
                case Field.Input: Inputs.Add(wire.Text()); break;
                case Field.Output: Outputs.Add(wire.Text()); break;
                case Field.Name: Name = wire.Text(); break;
                case Field.OpType: Op = wire.Text(); break;
                case Field.Attribute: Attributes.Add(new(wire, depth)); break;
                case Field.Domain: Domain = Opsets.ReadDomain(wire); break;
                case Field.Overload: Overload = wire.Text(); break;
                case Field.MetadataProps: wire.AddEntry(Notes); break;
                default: wire.Skip(); break;
            }
        }

        if (Op.Length == 0)
        {
            throw WireReader.Damaged();
        }
    }

    private enum Field
    {
        Input = 1,
        Output = 2,
        Name = 3,
        OpType = 4,
        Attribute = 5,
        Domain = 7,
        Overload = 8,
        MetadataProps = 9,
    }

    public string Domain { get; } = "";

    public string Op { get; } = "";

    public string Overload { get; } = "";

    public string Name { get; } = "";

    public List<string> Inputs { get; } = [];

    public List<string> Outputs { get; } = [];

    public List<AttributeProto> Attributes { get; } = [];

    public Dictionary<string, string> Notes { get; } = [];
}
