namespace NDNet.Layers;

/// <summary>y = (x − mean) / √(variance + eps) · weight + bias, over the trailing axes of each sample, in both modes.</summary>
public sealed class LayerNorm : Layer
{
    /// <param name="normalizedShape">The lengths of the trailing axes that are normalized together.</param>
    /// <param name="eps">Added to the variance.</param>
    /// <param name="elementwiseAffine">Whether there are parameters.</param>
    /// <param name="bias">Whether they include a bias.</param>
    public LayerNorm(Shape normalizedShape, double eps = 1e-5, bool elementwiseAffine = true, bool bias = true)
    {
        Require(
            normalizedShape.Count > 0 && normalizedShape.Size > 0,
            $"LayerNorm: normalized_shape must be one or more positive lengths, got {normalizedShape}.");
        NormalizedShape = normalizedShape;
        Eps = eps;
        if (elementwiseAffine)
        {
            AddParameter("weight", DefaultInit.Constant(NormalizedShape, 1.0));
            if (bias)
            {
                AddParameter("bias", DefaultInit.Constant(NormalizedShape, 0.0));
            }
        }
    }

    /// <summary>The lengths of the trailing axes that are normalized together.</summary>
    public Shape NormalizedShape { get; }

    /// <summary>Added to the variance.</summary>
    public double Eps
    {
        get => Configuration<double>();
        set
        {
            Require(value >= 0, $"LayerNorm: eps must not be negative, got {value}.");
            Configure(value);
        }
    }

    /// <summary>Whether there are parameters.</summary>
    public bool ElementwiseAffine => Weight is not null;

    /// <summary>The scale of each element, or null.</summary>
    public NDarray? Weight => Members.State("weight");

    /// <summary>The shift of each element, or null.</summary>
    public NDarray? Bias => Members.State("bias");

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings =>
        $"{NormalizedShape}, eps={Eps}{(Weight is null ? ", elementwise_affine=False" : Bias is null ? ", bias=False" : "")}";

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        ND.CheckNormalized(Kind, x.Shape, NormalizedShape);
        return ND.LayerNorm(x, NormalizedShape, Weight, Bias, Eps);
    }
}
