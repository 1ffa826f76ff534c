using System.Globalization;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>One axis of a model's input or output: either a fixed length, or one that may vary.</summary>
/// <param name="Length">Null if the axis is dynamic.</param>
/// <param name="Name">
/// The name of a dynamic axis; axes of one name have one length. Null for an output's axis that follows no single input's.
/// </param>
public readonly record struct AxisSignature(int? Length, string? Name)
{
    /// <summary>The length, the name, or a question mark.</summary>
    public override string ToString() => Length?.ToString(CultureInfo.InvariantCulture) ?? Name ?? "?";
}

/// <summary>What one input or output of a saved model looks like.</summary>
public sealed class ArraySignature
{
    internal ArraySignature(string name, DType dtype, IReadOnlyList<AxisSignature> axes) =>
        (Name, DType, Axes) = (name, dtype, [.. axes]);

    /// <summary>An input's name is that of the forward function's argument, where that is known.</summary>
    public string Name { get; }

    /// <summary>The type of the elements. A float input takes any dtype, and an integer one any integers that fit.</summary>
    public DType DType { get; }

    /// <summary>The axes.</summary>
    public IReadOnlyList<AxisSignature> Axes { get; }

    /// <summary>Null unless the input may be left out. It is then full of this number, and has the first input's shape.</summary>
    internal long? Default { get; init; }

    internal string ShapeText => $"({string.Join(", ", Axes)}{(Axes.Count == 1 ? "," : "")})";

    /// <summary>As <c>x: float32 (batch, 1, 28, 28)</c>.</summary>
    public override string ToString() => $"{Name}: {DType.Name()} {ShapeText}";

    internal ArraySignature As(DType dtype) => new(Name, dtype, Axes) { Default = Default };

    internal Shape ShapeAt(IReadOnlyDictionary<string, int> sizes) => [.. Axes.Select(axis => axis.Length ?? sizes[axis.Name!])];

    internal bool Fits(Shape shape) =>
        shape.Count == Axes.Count && Axes.Zip(shape).All(pair => (pair.First.Length ?? pair.Second) == pair.Second);
}
