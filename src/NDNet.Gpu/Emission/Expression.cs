using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>A number that generated code has for each element. An object that is used twice is computed once.</summary>
internal abstract class Expression(DType dtype)
{
    public DType DType => dtype;
}

/// <summary>A number that follows from where the element lies in a layout, which has the shape of the loop.</summary>
internal abstract class Indexed(DType dtype, Layout layout) : Expression(dtype)
{
    public Layout Layout => layout;

    public abstract Indexed With(Layout other);
}

/// <summary>An element of an array.</summary>
internal sealed class Load(Operand view) : Indexed(view.DType, view.Layout)
{
    public Operand View => view;

    public override Indexed With(Layout other) => new Load(view with { Layout = other });
}

/// <summary>The element's place itself, as an int64.</summary>
internal sealed class Position(Layout layout) : Indexed(DType.Int64, layout)
{
    public override Indexed With(Layout other) => new Position(other);
}

/// <summary>A number that is known already. It is an argument, so that its value makes no new program.</summary>
internal sealed class Immediate(DType dtype, Scalar value) : Expression(dtype)
{
    public Scalar Value => value;
}

/// <summary>A formula's result.</summary>
/// <param name="formula">The function.</param>
/// <param name="dtype">The result's.</param>
/// <param name="inputs">At least one.</param>
/// <param name="origin">The op that a refusal is reported for.</param>
internal sealed class Call(Formula formula, DType dtype, Expression[] inputs, Op? origin) : Expression(dtype)
{
    public Formula Formula => formula;

    public Expression[] Inputs => inputs;

    public Op? Origin => origin;
}

/// <summary>The value that a kernel passes to STORE.</summary>
internal sealed class Stored(DType dtype) : Expression(dtype);

/// <summary>Writes each element of an array, which has the shape of the loop.</summary>
internal readonly record struct Assignment(Operand To, Expression Value);
