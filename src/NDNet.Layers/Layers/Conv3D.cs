namespace NDNet.Layers;

/// <summary>The settings of a <see cref="Conv3D"/> beyond its sizes.</summary>
public sealed record Conv3DOptions
{
    /// <inheritdoc cref="Conv2DOptions.Stride"/>
    public Triple Stride { get; init; } = 1;

    /// <summary>The zeros around the volume.</summary>
    public Padding3D Padding { get; init; }

    /// <inheritdoc cref="Conv2DOptions.Dilation"/>
    public Triple Dilation { get; init; } = 1;

    /// <inheritdoc cref="Conv2DOptions.Groups"/>
    public int Groups { get; init; } = 1;

    /// <inheritdoc cref="Conv2DOptions.Bias"/>
    public bool Bias { get; init; } = true;
}

/// <summary>Cross-correlates (N, in, D, H, W) volumes with a weight of shape (out, in/groups, kd, kh, kw), and adds a bias.</summary>
public sealed class Conv3D : Layer
{
    /// <param name="inChannels">The channels of the input.</param>
    /// <param name="outChannels">The channels of the output.</param>
    /// <param name="kernelSize">The window's depth, height and width.</param>
    /// <param name="options">Stride, padding, dilation, groups and bias.</param>
    public Conv3D(int inChannels, int outChannels, Triple kernelSize, Conv3DOptions? options = null)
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
    public Triple KernelSize => (Weight.Shape[2], Weight.Shape[3], Weight.Shape[4]);

    /// <summary>The other settings. All but the groups and the bias can change.</summary>
    public Conv3DOptions Options
    {
        get => Configuration<Conv3DOptions>();
        set
        {
            ArgumentNullException.ThrowIfNull(value);
            FixedSetting.Keep(Kind, "groups", Options.Groups, value.Groups);
            FixedSetting.Keep(Kind, "bias", Options.Bias, value.Bias);
            Configure(KernelSize, value);
        }
    }

    /// <summary>Of shape (out, in/groups, kd, kh, kw).</summary>
    public NDarray Weight => State("weight");

    /// <summary>Of shape (out,), or null.</summary>
    public NDarray? Bias => Members.State("bias");

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings => $"{InChannels}, {Weight.Shape[0]}, {Weight.Shape[2..]}{OtherSettings}";

    private string OtherSettings =>
        WindowSettings.Describe3D(Options.Stride, Options.Padding, Options.Dilation) + WindowSettings.Describe(Options.Groups, Bias);

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(
            x.Rank == 5 && x.Shape[1] == InChannels,
            $"Conv3D: expected input of shape (N, {InChannels}, D, H, W), got {x.Shape}.{Hints.Layout3D(x.Shape, InChannels)}");
        return ND.Conv3D(x, Weight, Bias, Options.Stride, Options.Padding, Options.Dilation, Options.Groups);
    }

    private void Configure(Triple kernelSize, Conv3DOptions options)
    {
        WindowSettings.Check3D(Kind, kernelSize, options.Stride, options.Padding, options.Dilation);
        Configure(options);
    }
}
