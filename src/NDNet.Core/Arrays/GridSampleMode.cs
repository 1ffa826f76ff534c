namespace NDNet;

/// <summary>How <see cref="ND.GridSample"/> reads between cells.</summary>
public enum GridSampleMode
{
    /// <summary>Linear interpolation along each axis.</summary>
    Bilinear,

    /// <summary>The nearest cell; halfway between two, the even one.</summary>
    Nearest,

    /// <summary>Cubic convolution with a = −0.75, for images only.</summary>
    Bicubic,
}
