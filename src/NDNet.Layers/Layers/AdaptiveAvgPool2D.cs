namespace NDNet.Layers;

/// <summary>Averages (N, C, H, W) images of any size down to one height and width, by windows that cover them evenly.</summary>
public sealed class AdaptiveAvgPool2D : Layer
{
    /// <param name="outputSize">The result's height and width. Null keeps the input's.</param>
    public AdaptiveAvgPool2D((int? Height, int? Width) outputSize) => OutputSize = outputSize;

    /// <param name="outputSize">The result's height, and its width too.</param>
    public AdaptiveAvgPool2D(int outputSize)
        : this((outputSize, outputSize))
    {
    }

    /// <summary>The result's height and width. Null keeps the input's.</summary>
    public (int? Height, int? Width) OutputSize
    {
        get => Configuration<(int?, int?)>();
        set
        {
            Require(value is (null or > 0, null or > 0), $"{Kind}: output_size must be at least 1, got {Describe(value)}.");
            Configure(value);
        }
    }

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings => Describe(OutputSize);

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(x.Rank == 4, $"AdaptiveAvgPool2D: expected input of shape (N, C, H, W), got {x.Shape}.");
        return ND.AdaptiveAvgPool2D(Promotion.AsFloat(x), OutputSize);
    }

    private static FormattableString Describe((int? Height, int? Width) size) =>
        $"({size.Height ?? (object)"None"}, {size.Width ?? (object)"None"})";
}
