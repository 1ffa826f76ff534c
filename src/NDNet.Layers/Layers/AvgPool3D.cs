namespace NDNet.Layers;

/// <summary>The settings of an <see cref="AvgPool3D"/> beyond its window's size.</summary>
public sealed record AvgPool3DOptions
{
    /// <inheritdoc cref="AvgPool2DOptions.Stride"/>
    public Triple? Stride { get; init; }

    /// <inheritdoc cref="MaxPool3DOptions.Padding"/>
    public Padding3D Padding { get; init; }

    /// <inheritdoc cref="AvgPool2DOptions.CeilMode"/>
    public bool CeilMode { get; init; }

    /// <inheritdoc cref="AvgPool2DOptions.CountIncludePad"/>
    public bool CountIncludePad { get; init; } = true;
}

/// <summary>The mean of each window of (N, C, D, H, W) volumes.</summary>
public sealed class AvgPool3D : Layer
{
    /// <param name="kernelSize">The window's depth, height and width.</param>
    /// <param name="options">Stride, padding, ceil mode, and whether the padding counts.</param>
    public AvgPool3D(Triple kernelSize, AvgPool3DOptions? options = null) => Configure(kernelSize, options ?? new());

    /// <summary>The window's size. A new one leaves the stride as it is.</summary>
    public Triple KernelSize
    {
        get => Configuration<(Triple Size, AvgPool3DOptions Options)>().Size;
        set => Configure(value, Options);
    }

    /// <summary>The other settings, with the stride filled in.</summary>
    public AvgPool3DOptions Options
    {
        get => Configuration<(Triple Size, AvgPool3DOptions Options)>().Options;
        set => Configure(KernelSize, value ?? throw new ArgumentNullException(nameof(value)));
    }

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings => $"{KernelSize}{WindowSettings.Describe3D(Stride, Options.Padding, 1)}{OtherSettings}";

    private string OtherSettings => WindowSettings.Ceil(Options.CeilMode) + WindowSettings.Counting(Options.CountIncludePad);

    private Triple Stride => Options.Stride!.Value;

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(x.Rank == 5, $"AvgPool3D: expected input of shape (N, C, D, H, W), got {x.Shape}.");
        return ND.AvgPool3D(
            Promotion.AsFloat(x), KernelSize, Stride, Options.Padding, Options.CeilMode, Options.CountIncludePad);
    }

    private void Configure(Triple size, AvgPool3DOptions options)
    {
        Triple stride = options.Stride ?? size;
        WindowSettings.Check3D(Kind, size, stride, options.Padding, 1);
        options.Padding.CheckForPool(Kind, size);
        Configure((size, options with { Stride = stride }));
    }
}
