namespace NDNet.Gpu;

/// <summary>An elementwise function, as an expression in the dialect.</summary>
/// <param name="Code">
/// $0, $1 and so on are the inputs, and T is the type of the last of those. A bool is 0 or 1. The value is converted to the result's
/// type. A formula with a <see cref="Refusal"/> has its Check as $check.
/// </param>
/// <param name="File">The kernel file whose functions it calls. Those are written for T, and are made once for each type.</param>
internal sealed record Formula(string Code, string? File = null)
{
    public Refusal? Refusal { get; init; }

    public static implicit operator Formula(string code) => new(code);
}
