namespace NDNet.Layers;

/// <summary>The settings of a <see cref="Conv1D"/> beyond its sizes.</summary>
public sealed record Conv1DOptions
{
    /// <summary>The distance between windows.</summary>
    public int Stride { get; init; } = 1;

    /// <summary>The zeros at each end: one number, "same" or "valid".</summary>
    public Padding Padding { get; init; }

    /// <inheritdoc cref="Conv2DOptions.Dilation"/>
    public int Dilation { get; init; } = 1;

    /// <inheritdoc cref="Conv2DOptions.Groups"/>
    public int Groups { get; init; } = 1;

    /// <inheritdoc cref="Conv2DOptions.Bias"/>
    public bool Bias { get; init; } = true;
}

/// <summary>Cross-correlates (N, in, L) signals with a weight of shape (out, in/groups, k), and adds a bias.</summary>
public sealed class Conv1D : Layer
{
    private readonly Conv1DOptions _options;

    /// <param name="inChannels">The channels of the input.</param>
    /// <param name="outChannels">The channels of the output.</param>
    /// <param name="kernelSize">The window's length.</param>
    /// <param name="options">Stride, padding, dilation, groups and bias.</param>
    public Conv1D(int inChannels, int outChannels, int kernelSize, Conv1DOptions? options = null)
    {
        _options = options ??= new();
        WindowSettings.CheckChannels(Kind, inChannels, outChannels, options.Groups);
        WindowSettings.CheckAlong(Kind, kernelSize, options.Stride, options.Padding, options.Dilation);
        AddWeightAndBias([outChannels, inChannels / options.Groups, kernelSize], outChannels, options.Bias);
    }

    /// <summary>Of shape (out, in/groups, k).</summary>
    public NDarray Weight => State("weight");

    /// <summary>Of shape (out,), or null.</summary>
    public NDarray? Bias => Members.State("bias");

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings => $"{Channels}, {Weight.Shape[0]}, {Weight.Shape[2]}{OtherSettings}";

    private string OtherSettings =>
        WindowSettings.DescribeAlong(_options.Stride, _options.Padding, _options.Dilation)
        + WindowSettings.Describe(_options.Groups, Bias);

    private int Channels => Weight.Shape[1] * _options.Groups;

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(
            x.Rank == 3 && x.Shape[1] == Channels,
            $"Conv1D: expected input of shape (N, {Channels}, L), got {x.Shape}.{Hints.Layout1D(x.Shape, Channels)}");
        return ND.Conv1D(x, Weight, Bias, _options.Stride, _options.Padding, _options.Dilation, _options.Groups);
    }
}
