namespace NDNet.Diagnostics;

/// <summary>The finer kinds of bad input that NumPy tells apart.</summary>
internal enum Fault
{
    Value,
    Type,
    Index,
    Axis,
    Overflow,
    LinAlg,
}

/// <summary>Makes the exceptions for bad input. C# sees a plain <see cref="ArgumentException"/> whatever the kind.</summary>
internal static class Errors
{
    private const string FaultKey = "NDNet.Fault";

    public static ArgumentException Value(FormattableString message) => new(FormattableString.Invariant(message));

    public static ArgumentException Type(FormattableString message) => Tag(Value(message), Fault.Type);

    public static ArgumentException Index(FormattableString message) => Tag(Value(message), Fault.Index);

    public static ArgumentException Axis(FormattableString message) => Tag(Value(message), Fault.Axis);

    public static ArgumentException Overflow(FormattableString message) => Tag(Value(message), Fault.Overflow);

    public static ArgumentException LinAlg(FormattableString message) => Tag(Value(message), Fault.LinAlg);

    public static InvalidOperationException State(FormattableString message) => new(FormattableString.Invariant(message));

    public static InvalidDataException File(FormattableString message, Exception? cause = null) =>
        new(FormattableString.Invariant(message), cause);

    /// <summary>The same fault, with the name of the operation or layer that met it in front.</summary>
    public static ArgumentException In(string name, ArgumentException error) =>
        Tag(new ArgumentException($"{name}: {error.Message}", error), KindOf(error));

    /// <summary>As <see cref="In"/>, but the name takes the place of any that is in front already.</summary>
    public static ArgumentException As(string name, ArgumentException error)
    {
        string text = error.Message.Split(": ", 2) is [var title, var rest] && !title.Contains(' ') ? rest : error.Message;
        return Tag(new ArgumentException($"{name}: {text}", error), KindOf(error));
    }

    public static Fault KindOf(Exception error) => error.Data[FaultKey] is int kind ? (Fault)kind : Fault.Value;

    private static ArgumentException Tag(ArgumentException error, Fault kind)
    {
        error.Data[FaultKey] = (int)kind;
        return error;
    }
}
