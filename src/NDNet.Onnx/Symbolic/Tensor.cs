using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>
/// An array of the graph that is being built. Its dtype and rank are known, and each length is an exact formula: at worst just
/// "the length of this axis". It is an input, a source, a list of known <see cref="Elements"/>, or an instruction's result.
/// </summary>
internal sealed partial class Tensor : GraphValue
{
    /// <summary>The most elements of an array in arithmetic on shapes.</summary>
    public const int MaxElements = 256;

    private Expr[]? _elements;
    private NDarray? _constant;

    /// <param name="builder">The graph that it belongs to.</param>
    /// <param name="dtype">Its dtype.</param>
    /// <param name="shape">Null for a length of which nothing is known.</param>
    public Tensor(GraphBuilder builder, DType dtype, IReadOnlyList<Expr?> shape)
    {
        Require(shape.Count <= NDNet.Shape.MaxRank, $"an array may have {NDNet.Shape.MaxRank} axes, got {shape.Count}.");
        Builder = builder;
        Id = builder.NextId();
        DType = dtype;
        Shape = new Expr[shape.Count];
        for (int axis = 0; axis < Shape.Length; axis++)
        {
            Require(shape[axis]?.Constant is null or (>= 0 and <= int.MaxValue), $"an axis cannot have the length {shape[axis]}.");
            Shape[axis] = shape[axis] is { Size: <= Expr.MaxSize, ReadsData: false } known ? known : new Atom.Length(this, axis);
        }
    }

    public GraphBuilder Builder { get; }

    public int Id { get; }

    public DType DType { get; }

    public Expr[] Shape { get; }

    public int Rank => Shape.Length;

    /// <summary>Its shape, if no length varies.</summary>
    public Shape? FixedShape => Array.TrueForAll(Shape, length => length.Constant is not null)
        ? NDNet.Shape.From(Array.ConvertAll(Shape, length => length.Constant!.Value))
        : (Shape?)null;

    public Instruction? Producer { get; init; }

    /// <summary>The array, if it is a constant or a layer's state.</summary>
    public NDarray? Source { get; init; }

    public OnnxState? State { get; init; }

    /// <summary>The elements in row-major order, if it is a small array of int32, int64 or bool that follows from lengths alone.</summary>
    public Expr[]? Elements
    {
        get => _elements ??= Source is { Size: <= MaxElements } array && State is null && HoldsExprs(DType) ? Integers(array) : null;
        init => _elements = value;
    }

    /// <summary>Its values, if they are the same in every call and stay so in training. A large result is not worked out.</summary>
    public NDarray? Constant => _constant ??= ConstantFolding.Evaluate(this);

    /// <summary>Its one value, if it has one and that is constant.</summary>
    public double? Number => FixedShape?.Size == 1 ? Constant?.Value.Item().Real : null;

    /// <summary>Whether it depends on no element of the model's inputs, and is cheap enough to make wherever it is needed.</summary>
    public bool IsDerived => Producer?.IsDerived ?? (Source is not null || Elements is not null);

    public override Tensor[] Tensors => [this];

    /// <summary>Whether it is known to hold integers, and none below zero.</summary>
    public bool IsNeverNegative => DType.IsUnsigned() || (Elements?.All(element => element.Least >= 0) ?? false);

    /// <summary>The value that <see cref="GraphBuilder.Full"/> was given, if that made it.</summary>
    public object? Filler => MadeBy(ConversionOps.Full) is null ? null : Producer!.Settings.Get<object>("value", "a number");

    public static bool HoldsExprs(DType dtype) => dtype is DType.Int64 or DType.Int32 or DType.Bool;

    public override GraphValue Select(Converter<Tensor, Tensor> replace) => replace(this);

    /// <summary>The inputs of its producer, if that applies this op. Another layer's work is not looked into: it may be replaced.</summary>
    public Tensor[]? MadeBy(Op op)
    {
        if (Producer?.Op != op || Producer.Outputs[0] != this)
        {
            return null;
        }

        return Producer.IsDerived || Producer.Scope == Builder.Node?.Scope ? Producer.Inputs : null;
    }

    /// <summary>Counts an axis from the front.</summary>
    public int Axis(long axis) => Axes.Resolve(axis, Rank);

    /// <summary>A few integers or bools, for use as attributes. Those that depend on data are read as the model runs.</summary>
    public Expr[] Items()
    {
        Require(!DType.IsFloat(), $"expected integers, got {DType.Name()}.");
        if ((Elements ?? (Constant is { } known ? Integers(known) : null)) is { } elements)
        {
            return elements;
        }

        Require(FixedShape?.Size <= MaxElements, $"a list of settings must have a fixed length of at most {MaxElements}.");
        return [.. Enumerable.Range(0, (int)FixedShape!.Value.Size).Select(index => (Expr)new Atom.Item(this, index))];
    }

    /// <summary>An element as a real attribute: a double if it is constant, and else what reads it as the model runs.</summary>
    public object Real(int index = 0)
    {
        Require(index < FixedShape?.Size, $"expected a fixed number of elements, and at least {index + 1}.");
        return Constant is { } known ? known.AsType<double>().ToArray()[index] : (Expr)new Atom.Item(Cast(DType.Float64), index);
    }

    private static Expr[] Integers(NDarray array) => Array.ConvertAll(array.AsType<long>().ToArray(), item => (Expr)item);
}
