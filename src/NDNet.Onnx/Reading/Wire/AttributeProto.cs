using static Google.Protobuf.WireFormat;

namespace NDNet.Onnx;

/// <summary>An attribute as the file has it.</summary>
internal sealed class AttributeProto
{
    public AttributeProto(WireReader wire, int depth)
    {
        var kind = Kind.Undefined;
        object? single = null;
        List<long> integers = [], floats = [];
        List<string> texts = [];
        for (long end = wire.Enter(); wire.Next(end);)
        {
            switch ((Field)wire.Field)
            {
                case Field.Name: Name = wire.Text(); break;
                case Field.F: single = (double)wire.Float(); break;
                case Field.I: single = wire.Integer(); break;
                case Field.S: single = wire.Text(); break;
                case Field.T: single = new TensorProto(wire); break;
                case Field.G: single = new GraphProto(wire, depth + 1); break;
                case Field.Floats: wire.AddNumbers(WireType.Fixed32, floats); break;
                case Field.Ints: wire.AddNumbers(WireType.Varint, integers); break;
                case Field.Strings: texts.Add(wire.Text()); break;
                case Field.Tp: single = ValueInfoProto.ReadType(wire); break;
                case Field.Type: kind = (Kind)wire.Integer(); break;
                case Field.RefAttrName: Reference = wire.Text(); break;
                case Field.SparseTensor: single = TensorProto.ReadSparse(wire); break;
                default: wire.Skip(); break;
            }
        }

        // A writer may leave out a zero, and the oldest leave out the kind.
        Value = kind switch
        {
            Kind.Float => single as double? ?? 0.0,
            Kind.Int => single as long? ?? 0L,
            Kind.String => single as string ?? "",
            _ when kind == Kind.Floats || floats.Count > 0 => Array.ConvertAll(floats.ToArray(), Real),
            _ when kind == Kind.Ints || integers.Count > 0 => integers.ToArray(),
            _ when kind == Kind.Strings || texts.Count > 0 => texts.ToArray(),
            _ => single,
        };

        static double Real(long bits) => BitConverter.Int32BitsToSingle((int)bits);
    }

    private enum Field
    {
        Name = 1,
        F = 2,
        I = 3,
        S = 4,
        T = 5,
        G = 6,
        Floats = 7,
        Ints = 8,
        Strings = 9,
        Tp = 14,
        Type = 20,
        RefAttrName = 21,
        SparseTensor = 22,
    }

    private enum Kind
    {
        Undefined = 0,
        Float = 1,
        Int = 2,
        String = 3,
        Floats = 6,
        Ints = 7,
        Strings = 8,
    }

    public string Name { get; } = "";

    /// <summary>In a function: the attribute of the call whose value this takes. Otherwise "".</summary>
    public string Reference { get; } = "";

    /// <summary>A long, a double, a string, an array of one of those, or a message; null for a kind that no operator takes.</summary>
    public object? Value { get; }
}
