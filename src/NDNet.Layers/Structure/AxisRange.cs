using System.Globalization;

namespace NDNet.Layers;

/// <summary>The lengths that a dynamic axis may have. Both ends belong to it.</summary>
/// <param name="Least">Null if there is no lower end.</param>
/// <param name="Greatest">Null if there is no upper end.</param>
public readonly record struct AxisRange(int? Least, int? Greatest)
{
    /// <summary>As "at most 4,096".</summary>
    public override string ToString() => this switch
    {
        ({ } least, { } greatest) => string.Create(CultureInfo.InvariantCulture, $"at least {least:N0} and at most {greatest:N0}"),
        ({ } least, null) => string.Create(CultureInfo.InvariantCulture, $"at least {least:N0}"),
        (null, { } greatest) => string.Create(CultureInfo.InvariantCulture, $"at most {greatest:N0}"),
        _ => "any length",
    };

    internal bool Contains(long length) => !(length < Least || length > Greatest);
}
