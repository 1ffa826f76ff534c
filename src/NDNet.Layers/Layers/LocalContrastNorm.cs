namespace NDNet.Layers;

/// <summary>
/// y = v / (√(mean over channels of K∗v²) + eps), where v = x − mean over channels of K∗x, for (N, C, H, W) images.
/// </summary>
public sealed class LocalContrastNorm : Layer
{
    /// <param name="kernel">
    /// K: weights that are not negative, of odd height and width, used as they are. A vector, as from
    /// <see cref="ND.GaussianKernel"/>, stands for its outer product.
    /// </param>
    /// <param name="eps">Added to the local deviation.</param>
    public LocalContrastNorm(NDarray kernel, double eps = 0.1)
    {
        ArgumentNullException.ThrowIfNull(kernel);
        ND.CheckContrast(Kind, kernel.Shape, eps);
        AddBuffer("kernel", DefaultInit.Given(Kind, "kernel", kernel, "finite and not negative", weight => weight >= 0));
        Eps = eps;
    }

    /// <summary>A buffer: it is saved, and never trained.</summary>
    public NDarray Kernel => State("kernel");

    /// <summary>Added to the local deviation.</summary>
    public double Eps
    {
        get => Configuration<double>();
        set
        {
            ND.CheckContrast(Kind, Kernel.Shape, value);
            Configure(value);
        }
    }

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings => $"{Kernel.Shape}, eps={Eps}";

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(x.Rank == 4, $"LocalContrastNorm: expected input of shape (N, C, H, W), got {x.Shape}.");
        return ND.LocalContrastNorm(x, Kernel, Eps);
    }
}
