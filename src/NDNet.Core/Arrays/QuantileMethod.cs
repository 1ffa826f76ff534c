namespace NDNet;

/// <summary>What a quantile is when it falls between two elements.</summary>
public enum QuantileMethod
{
    /// <summary>As far between the two as it falls.</summary>
    Linear,

    /// <summary>The smaller.</summary>
    Lower,

    /// <summary>The larger.</summary>
    Higher,

    /// <summary>The nearer; from halfway, the one whose position in the order is even.</summary>
    Nearest,

    /// <summary>The mean of the two.</summary>
    Midpoint,
}
