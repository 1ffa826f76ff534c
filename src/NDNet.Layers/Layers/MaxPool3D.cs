namespace NDNet.Layers;

/// <summary>The settings of a <see cref="MaxPool3D"/> beyond its window's size.</summary>
public sealed record MaxPool3DOptions
{
    /// <inheritdoc cref="MaxPool2DOptions.Stride"/>
    public Triple? Stride { get; init; }

    /// <summary>The cells around the volume, at most half a window.</summary>
    public Padding3D Padding { get; init; }

    /// <inheritdoc cref="MaxPool2DOptions.Dilation"/>
    public Triple Dilation { get; init; } = 1;

    /// <inheritdoc cref="MaxPool2DOptions.CeilMode"/>
    public bool CeilMode { get; init; }
}

/// <summary>The largest value in each window of (N, C, D, H, W) volumes. Padding never wins.</summary>
public sealed class MaxPool3D : Layer
{
    /// <param name="kernelSize">The window's depth, height and width.</param>
    /// <param name="options">Stride, padding, dilation and ceil mode.</param>
    public MaxPool3D(Triple kernelSize, MaxPool3DOptions? options = null) => Configure(kernelSize, options ?? new());

    /// <summary>The window's size. A new one leaves the stride as it is.</summary>
    public Triple KernelSize
    {
        get => Configuration<(Triple Size, MaxPool3DOptions Options)>().Size;
        set => Configure(value, Options);
    }

    /// <summary>The other settings, with the stride filled in.</summary>
    public MaxPool3DOptions Options
    {
        get => Configuration<(Triple Size, MaxPool3DOptions Options)>().Options;
        set => Configure(KernelSize, value ?? throw new ArgumentNullException(nameof(value)));
    }

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings =>
        $"{KernelSize}{WindowSettings.Describe3D(Stride, Options.Padding, Options.Dilation)}{WindowSettings.Ceil(Options.CeilMode)}";

    private Triple Stride => Options.Stride!.Value;

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(x.Rank == 5, $"MaxPool3D: expected input of shape (N, C, D, H, W), got {x.Shape}.");
        return ND.MaxPool3D(Promotion.AsFloat(x), KernelSize, Stride, Options.Padding, Options.Dilation, Options.CeilMode);
    }

    private void Configure(Triple size, MaxPool3DOptions options)
    {
        Triple stride = options.Stride ?? size;
        WindowSettings.Check3D(Kind, size, stride, options.Padding, options.Dilation);
        options.Padding.CheckForPool(Kind, size);
        Configure((size, options with { Stride = stride }));
    }
}
