namespace NDNet;

/// <summary>The norms of a matrix that have a name, and no number.</summary>
public enum MatrixNormKind
{
    /// <summary>The root of the sum of the elements' squares.</summary>
    Frobenius,

    /// <summary>The sum of the singular values.</summary>
    Nuclear,
}
