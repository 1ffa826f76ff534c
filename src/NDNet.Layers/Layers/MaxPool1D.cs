namespace NDNet.Layers;

/// <summary>The settings of a <see cref="MaxPool1D"/> beyond its window's size.</summary>
public sealed record MaxPool1DOptions
{
    /// <inheritdoc cref="MaxPool2DOptions.Stride"/>
    public int? Stride { get; init; }

    /// <summary>The cells at each end, at most half a window: one number, "same" or "valid".</summary>
    public Padding Padding { get; init; }

    /// <inheritdoc cref="MaxPool2DOptions.Dilation"/>
    public int Dilation { get; init; } = 1;

    /// <inheritdoc cref="MaxPool2DOptions.CeilMode"/>
    public bool CeilMode { get; init; }
}

/// <summary>The largest value in each window of (N, C, L) signals. Padding never wins.</summary>
public sealed class MaxPool1D : Layer
{
    /// <param name="kernelSize">The window's length.</param>
    /// <param name="options">Stride, padding, dilation and ceil mode.</param>
    public MaxPool1D(int kernelSize, MaxPool1DOptions? options = null) => Configure(kernelSize, options ?? new());

    /// <summary>The window's size. A new one leaves the stride as it is.</summary>
    public int KernelSize
    {
        get => Configuration<(int Size, MaxPool1DOptions Options)>().Size;
        set => Configure(value, Options);
    }

    /// <summary>The other settings, with the stride filled in.</summary>
    public MaxPool1DOptions Options
    {
        get => Configuration<(int Size, MaxPool1DOptions Options)>().Options;
        set => Configure(KernelSize, value ?? throw new ArgumentNullException(nameof(value)));
    }

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings =>
        $"{KernelSize}{WindowSettings.DescribeAlong(Stride, Options.Padding, Options.Dilation)}{WindowSettings.Ceil(Options.CeilMode)}";

    private int Stride => Options.Stride!.Value;

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(x.Rank == 3, $"MaxPool1D: expected input of shape (N, C, L), got {x.Shape}.");
        return ND.MaxPool1D(
            Promotion.AsFloat(x), KernelSize, Stride, Options.Padding, Options.Dilation, Options.CeilMode);
    }

    private void Configure(int size, MaxPool1DOptions options)
    {
        int stride = options.Stride ?? size;
        WindowSettings.CheckAlong(Kind, size, stride, options.Padding, options.Dilation);
        _ = options.Padding.PoolAlong(Kind, size, stride, options.Dilation);
        Configure((size, options with { Stride = stride }));
    }
}
