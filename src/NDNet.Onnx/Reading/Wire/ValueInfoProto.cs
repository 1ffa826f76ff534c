using NDNet.Layers;

namespace NDNet.Onnx;

/// <summary>What the file declares of a value.</summary>
internal sealed class ValueInfoProto
{
    private const int NameField = 1, TypeField = 2;

    // Of TypeProto, its Tensor, TensorShapeProto and its Dimension.
    private const int TensorTypeField = 1;
    private const int ElemTypeField = 1, ShapeField = 2;
    private const int DimField = 1;
    private const int DimValueField = 1, DimParamField = 2;

    public ValueInfoProto(WireReader wire)
    {
        for (long end = wire.Enter(); wire.Next(end);)
        {
            switch (wire.Field)
            {
                case NameField: Name = wire.Text(); break;
                case TypeField: ReadTypeProto(wire); break;
                default: wire.Skip(); break;
            }
        }
    }

    private ValueInfoProto()
    {
    }

    public string Name { get; } = "";

    /// <summary>Null unless it is declared as a tensor.</summary>
    public ElementType? Type { get; private set; }

    /// <summary>Null if the rank is unknown.</summary>
    public AxisSignature[]? Axes { get; private set; }

    /// <summary>Reads a TypeProto that stands alone.</summary>
    public static ValueInfoProto ReadType(WireReader wire)
    {
        var value = new ValueInfoProto();
        value.ReadTypeProto(wire);
        return value;
    }

    public OnnxValue As(string name) => new(name, Type?.Element()?.DType, Axes);

    private static AxisSignature[] ReadShape(WireReader wire)
    {
        List<AxisSignature> axes = [];
        for (long end = wire.Enter(); wire.Next(end);)
        {
            switch (wire.Field)
            {
                case DimField: axes.Add(ReadDimension(wire)); break;
                default: wire.Skip(); break;
            }

            Expect(axes.Count <= Shape.MaxRank, $"a value is declared with more than {Shape.MaxRank} axes.");
        }

        return axes.ToArray();
    }

    /// <summary>Some exporters write -1 or "?" for an axis of which they know nothing.</summary>
    private static AxisSignature ReadDimension(WireReader wire)
    {
        long length = -1;
        string name = "";
        for (long end = wire.Enter(); wire.Next(end);)
        {
            switch (wire.Field)
            {
                case DimValueField: length = wire.Integer(); break;
                case DimParamField: name = wire.Text().Trim('?'); break;
                default: wire.Skip(); break;
            }
        }

        Expect(length <= int.MaxValue, $"a value is declared with an axis of length {length}, past {int.MaxValue}.");
        return length >= 0 ? new((int)length, null) : new(null, name.Length > 0 ? name : null);
    }

    private void ReadTypeProto(WireReader wire)
    {
        for (long end = wire.Enter(); wire.Next(end);)
        {
            switch (wire.Field)
            {
                case TensorTypeField: ReadTensorType(wire); break;
                default: wire.Skip(); break;
            }
        }
    }

    private void ReadTensorType(WireReader wire)
    {
        Type = ElementType.Undefined;
        for (long end = wire.Enter(); wire.Next(end);)
        {
            switch (wire.Field)
            {
                case ElemTypeField: Type = ElementTypes.Of(wire.Integer()); break;
                case ShapeField: Axes = ReadShape(wire); break;
                default: wire.Skip(); break;
            }
        }
    }
}
