namespace NDNet.Layers;

/// <summary>y = x / √(mean(x²) + eps) · weight, over the trailing axes of each sample, in both modes.</summary>
public sealed class RMSNorm : Layer
{
    /// <param name="normalizedShape">The lengths of the trailing axes that are normalized together.</param>
    /// <param name="eps">Added to the mean square; by default, the dtype's machine epsilon.</param>
    /// <param name="elementwiseAffine">Whether there is a weight.</param>
    public RMSNorm(Shape normalizedShape, double? eps = null, bool elementwiseAffine = true)
    {
        Require(
            normalizedShape.Count > 0 && normalizedShape.Size > 0,
            $"RMSNorm: normalized_shape must be one or more positive lengths, got {normalizedShape}.");
        NormalizedShape = normalizedShape;
        Eps = eps;
        if (elementwiseAffine)
        {
            AddParameter("weight", DefaultInit.Constant(NormalizedShape, 1.0));
        }
    }

    /// <summary>The lengths of the trailing axes that are normalized together.</summary>
    public Shape NormalizedShape { get; }

    /// <summary>Added to the mean square; null stands for the dtype's machine epsilon.</summary>
    public double? Eps
    {
        get => Configuration<double?>();
        set
        {
            Require(value is null or >= 0, $"RMSNorm: eps must not be negative, got {value}.");
            Configure(value);
        }
    }

    /// <summary>Whether there is a weight.</summary>
    public bool ElementwiseAffine => Weight is not null;

    /// <summary>The scale of each element, or null.</summary>
    public NDarray? Weight => Members.State("weight");

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings =>
        $"{NormalizedShape}, eps={(object?)Eps ?? "None"}{(Weight is null ? ", elementwise_affine=False" : "")}";

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        ND.CheckNormalized(Kind, x.Shape, NormalizedShape);
        return ND.RmsNorm(x, NormalizedShape, Weight, Eps);
    }
}
