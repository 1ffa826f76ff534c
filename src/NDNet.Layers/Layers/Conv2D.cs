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
    private readonly Conv2DOptions _options;

    /// <param name="inChannels">The channels of the input.</param>
    /// <param name="outChannels">The channels of the output.</param>
    /// <param name="kernelSize">The window's height and width.</param>
    /// <param name="options">Stride, padding, dilation, groups and bias.</param>
    public Conv2D(int inChannels, int outChannels, Pair kernelSize, Conv2DOptions? options = null)
    {
        _options = options ??= new();
        WindowSettings.CheckChannels(Kind, inChannels, outChannels, options.Groups);
        WindowSettings.Check(Kind, kernelSize, options.Stride, options.Padding, options.Dilation);
        AddWeightAndBias([outChannels, inChannels / options.Groups, .. kernelSize.ToArray()], outChannels, options.Bias);
    }

    /// <summary>Of shape (out, in/groups, kh, kw).</summary>
    public NDarray Weight => State("weight");

    /// <summary>Of shape (out,), or null.</summary>
    public NDarray? Bias => Members.State("bias");

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings => $"{Channels}, {Weight.Shape[0]}, {Weight.Shape[2..]}{OtherSettings}";

    private string OtherSettings =>
        WindowSettings.Describe(_options.Stride, _options.Padding, _options.Dilation) + WindowSettings.Describe(_options.Groups, Bias);

    private int Channels => Weight.Shape[1] * _options.Groups;

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(
            x.Rank == 4 && x.Shape[1] == Channels,
            $"Conv2D: expected input of shape (N, {Channels}, H, W), got {x.Shape}.{Hints.Layout2D(x.Shape, Channels)}");
        return ND.Conv2D(x, Weight, Bias, _options.Stride, _options.Padding, _options.Dilation, _options.Groups);
    }
}
