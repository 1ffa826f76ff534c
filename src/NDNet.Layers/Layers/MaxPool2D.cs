namespace NDNet.Layers;

/// <summary>The settings of a <see cref="MaxPool2D"/> beyond its window's size.</summary>
public sealed record MaxPool2DOptions
{
    /// <summary>The distance between windows; by default, their size.</summary>
    public Pair? Stride { get; init; }

    /// <summary>The cells around the image, at most half a window.</summary>
    public Padding Padding { get; init; }

    /// <summary>The distance between a window's taps.</summary>
    public Pair Dilation { get; init; } = 1;

    /// <summary>Keeps a last window that sticks out of the input, if it starts inside it.</summary>
    public bool CeilMode { get; init; }
}

/// <summary>The largest value in each window of (N, C, H, W) images. Padding never wins.</summary>
public sealed class MaxPool2D : Layer
{
    /// <param name="kernelSize">The window's height and width.</param>
    /// <param name="options">Stride, padding, dilation and ceil mode.</param>
    public MaxPool2D(Pair kernelSize, MaxPool2DOptions? options = null) => Configure(kernelSize, options ?? new());

    /// <summary>The window's size. A new one leaves the stride as it is.</summary>
    public Pair KernelSize
    {
        get => Configuration<(Pair Size, MaxPool2DOptions Options)>().Size;
        set => Configure(value, Options);
    }

    /// <summary>The other settings, with the stride filled in.</summary>
    public MaxPool2DOptions Options
    {
        get => Configuration<(Pair Size, MaxPool2DOptions Options)>().Options;
        set => Configure(KernelSize, value ?? throw new ArgumentNullException(nameof(value)));
    }

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings =>
        $"{KernelSize}{WindowSettings.Describe(Stride, Options.Padding, Options.Dilation)}{WindowSettings.Ceil(Options.CeilMode)}";

    private Pair Stride => Options.Stride!.Value;

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(x.Rank == 4, $"MaxPool2D: expected input of shape (N, C, H, W), got {x.Shape}.");
        return ND.MaxPool2D(Promotion.AsFloat(x), KernelSize, Stride, Options.Padding, Options.Dilation, Options.CeilMode);
    }

    private void Configure(Pair size, MaxPool2DOptions options)
    {
        Pair stride = options.Stride ?? size;
        WindowSettings.Check(Kind, size, stride, options.Padding, options.Dilation);
        options.Padding.CheckForPool(Kind, size);
        Configure((size, options with { Stride = stride }));
    }
}
