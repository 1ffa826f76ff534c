namespace NDNet.Layers;

/// <summary>The settings of a <see cref="ConvTranspose2D"/> beyond its sizes.</summary>
public sealed record ConvTranspose2DOptions
{
    /// <summary>How far apart neighbouring input cells land in the output.</summary>
    public Pair Stride { get; init; } = 1;

    /// <summary>The cells cut from each side of the output. "same" leaves stride times the input's size.</summary>
    public Padding Padding { get; init; }

    /// <summary>The cells added below and to the right; fewer than the stride or the dilation.</summary>
    public Pair OutputPadding { get; init; }

    /// <inheritdoc cref="Conv2DOptions.Groups"/>
    public int Groups { get; init; } = 1;

    /// <inheritdoc cref="Conv2DOptions.Bias"/>
    public bool Bias { get; init; } = true;

    /// <inheritdoc cref="Conv2DOptions.Dilation"/>
    public Pair Dilation { get; init; } = 1;
}

/// <summary>
/// The adjoint of <see cref="Conv2D"/>, plus a bias: each cell of (N, in, H, W) images adds its multiple of the weight to the
/// output, whose height is (H − 1)·stride − 2·padding + dilation·(kh − 1) + output padding + 1.
/// </summary>
public sealed class ConvTranspose2D : Layer
{
    /// <param name="inChannels">The channels of the input.</param>
    /// <param name="outChannels">The channels of the output.</param>
    /// <param name="kernelSize">The window's height and width.</param>
    /// <param name="options">Stride, padding, output padding, groups, bias and dilation.</param>
    public ConvTranspose2D(int inChannels, int outChannels, Pair kernelSize, ConvTranspose2DOptions? options = null)
    {
        options ??= new();
        WindowSettings.CheckChannels(Kind, inChannels, outChannels, options.Groups);
        Configure(kernelSize, options);
        AddWeightAndBias([inChannels, outChannels / options.Groups, .. kernelSize.ToArray()], outChannels, options.Bias);
    }

    /// <summary>The channels of the input.</summary>
    public int InChannels => Weight.Shape[0];

    /// <summary>The channels of the output.</summary>
    public int OutChannels => Weight.Shape[1] * Options.Groups;

    /// <summary>The window's size.</summary>
    public Pair KernelSize => (Weight.Shape[2], Weight.Shape[3]);

    /// <summary>The other settings. All but the groups and the bias can change.</summary>
    public ConvTranspose2DOptions Options
    {
        get => Configuration<ConvTranspose2DOptions>();
        set
        {
            ArgumentNullException.ThrowIfNull(value);
            FixedSetting.Keep(Kind, "groups", Options.Groups, value.Groups);
            FixedSetting.Keep(Kind, "bias", Options.Bias, value.Bias);
            Configure(KernelSize, value);
        }
    }

    /// <summary>Of shape (in, out/groups, kh, kw).</summary>
    public NDarray Weight => State("weight");

    /// <summary>Of shape (out,), or null.</summary>
    public NDarray? Bias => Members.State("bias");

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings =>
        $"{Weight.Shape[0]}, {Weight.Shape[1] * Options.Groups}, {Weight.Shape[2..]}{OtherSettings}";

    private string OtherSettings =>
        WindowSettings.Describe(Options.Stride, Options.Padding, Options.Dilation)
        + (Options.OutputPadding == 0 ? "" : $", output_padding={Options.OutputPadding}")
        + WindowSettings.Describe(Options.Groups, Bias);

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        int channels = Weight.Shape[0];
        Require(
            x.Rank == 4 && x.Shape[1] == channels,
            $"ConvTranspose2D: expected input of shape (N, {channels}, H, W), got {x.Shape}.{Hints.Layout2D(x.Shape, channels)}");
        return ND.ConvTranspose2D(
            x, Weight, Bias, Options.Stride, Options.Padding, Options.OutputPadding, Options.Groups, Options.Dilation);
    }

    private void Configure(Pair kernelSize, ConvTranspose2DOptions options)
    {
        WindowSettings.Check(Kind, kernelSize, options.Stride, options.Padding, options.Dilation);
        options.Padding.CheckForTranspose(Kind, options.OutputPadding, options.Stride, options.Dilation);
        Configure(options);
    }
}
