using static Google.Protobuf.WireFormat;

namespace NDNet.Onnx;

/// <summary>What the file says of a tensor, and where its data lies.</summary>
internal sealed class TensorProto
{
    private const int ExternalLocation = 1;

    private readonly long _start;
    private readonly long _end;
    private readonly (long Start, long Length)? _floats, _doubles;

    public TensorProto(WireReader wire)
    {
        _end = wire.Enter();
        _start = wire.Position;
        while (wire.Next(_end))
        {
            switch ((Field)wire.Field)
            {
                case Field.Dims: wire.AddNumbers(WireType.Varint, Lengths); break;
                case Field.DataType: Type = ElementTypes.Of(wire.Integer()); break;
                case Field.Name: Name = wire.Text(); break;
                case Field.RawData: Raw = wire.Locate(); break;
                case Field.FloatData when wire.Kind == WireType.LengthDelimited: _floats = wire.Locate(); break;
                case Field.DoubleData when wire.Kind == WireType.LengthDelimited: _doubles = wire.Locate(); break;
                case Field.ExternalData: wire.AddEntry(Location ??= []); break;
                case Field.DataLocation: IsExternal = wire.Integer() == ExternalLocation; break;
                default: wire.Skip(); break;
            }
        }
    }

    private TensorProto(TensorProto values, TensorProto indices, List<long> lengths)
    {
        Name = values.Name;
        Type = values.Type;
        Lengths = lengths;
        SparseValues = values;
        SparseIndices = indices;
    }

    private enum Field
    {
        Dims = 1,
        DataType = 2,
        FloatData = 4,
        Int32Data = 5,
        Int64Data = 7,
        Name = 8,
        RawData = 9,
        DoubleData = 10,
        UInt64Data = 11,
        ExternalData = 13,
        DataLocation = 14,
    }

    private enum SparseField
    {
        Values = 1,
        Indices = 2,
        Dims = 3,
    }

    public string Name { get; } = "";

    public ElementType Type { get; }

    public List<long> Lengths { get; } = [];

    /// <summary>Where in the stream its raw_data lies.</summary>
    public (long Start, long Length)? Raw { get; }

    /// <summary>The same for the packed float_data or double_data of its type, which have the bytes of raw data.</summary>
    public (long Start, long Length)? PackedFloats => Type == ElementType.Float ? _floats : Type == ElementType.Double ? _doubles : null;

    public bool IsExternal { get; }

    /// <summary>The entries of external_data.</summary>
    public Dictionary<string, string>? Location { get; }

    public TensorProto? SparseValues { get; }

    public TensorProto? SparseIndices { get; }

    /// <summary>The bytes of the message, in which each number takes at least one.</summary>
    public long Size => _end - _start;

    /// <summary>Reads a SparseTensorProto.</summary>
    public static TensorProto ReadSparse(WireReader wire)
    {
        TensorProto? values = null, indices = null;
        List<long> lengths = [];
        for (long end = wire.Enter(); wire.Next(end);)
        {
            switch ((SparseField)wire.Field)
            {
                case SparseField.Values: values = new(wire); break;
                case SparseField.Indices: indices = new(wire); break;
                case SparseField.Dims: wire.AddNumbers(WireType.Varint, lengths); break;
                default: wire.Skip(); break;
            }
        }

        Expect(values is not null && indices is not null, $"a sparse tensor lacks its values or its indices.");
        return new(values, indices, lengths);
    }

    /// <summary>Reads the message again, for the bits of the numbers in the field that its type has.</summary>
    public void ReadNumbers(WireReader wire, Action<long> take)
    {
        var (field, kind) = Type switch
        {
            ElementType.Float => (Field.FloatData, WireType.Fixed32),
            ElementType.Double => (Field.DoubleData, WireType.Fixed64),
            ElementType.Int64 => (Field.Int64Data, WireType.Varint),
            ElementType.UInt32 or ElementType.UInt64 => (Field.UInt64Data, WireType.Varint),
            _ => (Field.Int32Data, WireType.Varint),
        };
        for (wire.Seek(_start); wire.Next(_end);)
        {
            if ((Field)wire.Field == field)
            {
                wire.Numbers(kind, take);
            }
            else
            {
                wire.Skip();
            }
        }
    }
}
