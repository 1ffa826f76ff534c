namespace NDNet.Layers;

/// <summary>The settings of an <see cref="AvgPool2D"/> beyond its window's size.</summary>
public sealed record AvgPool2DOptions
{
    /// <inheritdoc cref="MaxPool2DOptions.Stride"/>
    public Pair? Stride { get; init; }

    /// <inheritdoc cref="MaxPool2DOptions.Padding"/>
    public Padding Padding { get; init; }

    /// <inheritdoc cref="MaxPool2DOptions.CeilMode"/>
    public bool CeilMode { get; init; }

    /// <summary>Whether the padding's zeros count towards the mean.</summary>
    public bool CountIncludePad { get; init; } = true;
}

/// <summary>The mean of each window of (N, C, H, W) images.</summary>
public sealed class AvgPool2D : Layer
{
    /// <param name="kernelSize">The window's height and width.</param>
    /// <param name="options">Stride, padding, ceil mode, and whether the padding counts.</param>
    public AvgPool2D(Pair kernelSize, AvgPool2DOptions? options = null) => Configure(kernelSize, options ?? new());

    /// <summary>The window's size. A new one leaves the stride as it is.</summary>
    public Pair KernelSize
    {
        get => Configuration<(Pair Size, AvgPool2DOptions Options)>().Size;
        set => Configure(value, Options);
    }

    /// <summary>The other settings, with the stride filled in.</summary>
    public AvgPool2DOptions Options
    {
        get => Configuration<(Pair Size, AvgPool2DOptions Options)>().Options;
        set => Configure(KernelSize, value ?? throw new ArgumentNullException(nameof(value)));
    }

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings => $"{KernelSize}{WindowSettings.Describe(Stride, Options.Padding, 1)}{OtherSettings}";

    private string OtherSettings => WindowSettings.Ceil(Options.CeilMode) + WindowSettings.Counting(Options.CountIncludePad);

    private Pair Stride => Options.Stride!.Value;

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(x.Rank == 4, $"AvgPool2D: expected input of shape (N, C, H, W), got {x.Shape}.");
        return ND.AvgPool2D(
            Promotion.AsFloat(x), KernelSize, Stride, Options.Padding, Options.CeilMode, Options.CountIncludePad);
    }

    private void Configure(Pair size, AvgPool2DOptions options)
    {
        Pair stride = options.Stride ?? size;
        WindowSettings.Check(Kind, size, stride, options.Padding, 1);
        options.Padding.CheckForPool(Kind, size);
        Configure((size, options with { Stride = stride }));
    }
}
