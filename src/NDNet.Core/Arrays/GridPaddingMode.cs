namespace NDNet;

/// <summary>What <see cref="ND.GridSample"/> finds outside its input.</summary>
public enum GridPaddingMode
{
    /// <summary>Zeros.</summary>
    Zeros,

    /// <summary>The nearest cell of the border.</summary>
    Border,

    /// <summary>The input, mirrored at −1 and 1 again and again.</summary>
    Reflection,
}
