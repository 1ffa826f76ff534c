namespace NDNet.Onnx;

/// <summary>What a name in an ONNX graph stands for.</summary>
internal abstract class GraphValue
{
    public abstract Tensor[] Tensors { get; }

    /// <summary>A value of the same kind, with another tensor in the place of each.</summary>
    public abstract GraphValue Select(Converter<Tensor, Tensor> replace);
}

/// <summary>An optional value that is not there.</summary>
internal sealed class Absent : GraphValue
{
    public static Absent Value { get; } = new();

    public override Tensor[] Tensors => [];

    public override GraphValue Select(Converter<Tensor, Tensor> replace) => this;
}

/// <summary>A sequence of tensors. It exists only during the import, so its length must be known by then.</summary>
internal sealed class Sequence(Tensor[] items) : GraphValue
{
    public override Tensor[] Tensors => items;

    public override GraphValue Select(Converter<Tensor, Tensor> replace) => new Sequence(Array.ConvertAll(items, replace));
}
