namespace NDNet.Layers;

/// <summary>The settings of a <see cref="Conv2D"/> beyond its sizes.</summary>
public sealed record Conv2DOptions
{
    /// <summary>The distance between windows.</summary>
    public Pair Stride { get; init; } = 1;

    /// <summary>The zeros around the image.</summary>
    public Padding Padding { get; init; }

    /// <summary>The distance between a window's taps.</summary>
    public Pair Dilation { get; init; } = 1;

    /// <summary>Splits the input and output channels into this many groups, which do not mix.</summary>
    public int Groups { get; init; } = 1;

    /// <summary>Whether there is a bias.</summary>
    public bool Bias { get; init; } = true;
}

/// <summary>Cross-correlates (N, in, H, W) images with a weight of shape (out, in/groups, kh, kw), and adds a bias.</summary>
public sealed class Conv2D : Layer
{
    /// <param name="inChannels">The channels of the input.</param>
    /// <param name="outChannels">The channels of the output.</param>
    /// <param name="kernelSize">The window's height and width.</param>
    /// <param name="options">Stride, padding, dilation, groups and bias.</param>
    public Conv2D(int inChannels, int outChannels, Pair kernelSize, Conv2DOptions? options = null)
    {
        options ??= new();
        WindowSettings.CheckChannels(Kind, inChannels, outChannels, options.Groups);
        Configure(kernelSize, options);
        AddWeightAndBias([outChannels, inChannels / options.Groups, .. kernelSize.ToArray()], outChannels, options.Bias);
    }

    /// <summary>The channels of the input.</summary>
    public int InChannels => Weight.Shape[1] * Options.Groups;

    /// <summary>The channels of the output.</summary>
    public int OutChannels => Weight.Shape[0];

    /// <summary>The window's size.</summary>
    public Pair KernelSize => (Weight.Shape[2], Weight.Shape[3]);

    /// <summary>The other settings. All but the groups and the bias can change.</summary>
    public Conv2DOptions Options
    {
        get => Configuration<Conv2DOptions>();
        set
        {
            ArgumentNullException.ThrowIfNull(value);
            FixedSetting.Keep(Kind, "groups", Options.Groups, value.Groups);
            FixedSetting.Keep(Kind, "bias", Options.Bias, value.Bias);
            Configure(KernelSize, value);
        }
    }

    /// <summary>Of shape (out, in/groups, kh, kw).</summary>
    public NDarray Weight => State("weight");

    /// <summary>Of shape (out,), or null.</summary>
    public NDarray? Bias => Members.State("bias");

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings => $"{InChannels}, {Weight.Shape[0]}, {Weight.Shape[2..]}{OtherSettings}";

    private string OtherSettings =>
        WindowSettings.Describe(Options.Stride, Options.Padding, Options.Dilation) + WindowSettings.Describe(Options.Groups, Bias);

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(
            x.Rank == 4 && x.Shape[1] == InChannels,
            $"Conv2D: expected input of shape (N, {InChannels}, H, W), got {x.Shape}.{Hints.Layout2D(x.Shape, InChannels)}");
        return ND.Conv2D(x, Weight, Bias, Options.Stride, Options.Padding, Options.Dilation, Options.Groups);
    }

    private void Configure(Pair kernelSize, Conv2DOptions options)
    {
        WindowSettings.Check(Kind, kernelSize, options.Stride, options.Padding, options.Dilation);
        Configure(options);
    }
}
