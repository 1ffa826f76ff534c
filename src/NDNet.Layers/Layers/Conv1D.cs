namespace NDNet.Layers;

/// <summary>The settings of a <see cref="Conv1D"/> beyond its sizes.</summary>
public sealed record Conv1DOptions
{
    /// <summary>The distance between windows.</summary>
    public int Stride { get; init; } = 1;

    /// <summary>The zeros at each end: one number, "same", "valid" or "causal".</summary>
    public Padding Padding { get; init; }

    /// <inheritdoc cref="Conv2DOptions.Dilation"/>
    public int Dilation { get; init; } = 1;

    /// <inheritdoc cref="Conv2DOptions.Groups"/>
    public int Groups { get; init; } = 1;

    /// <inheritdoc cref="Conv2DOptions.Bias"/>
    public bool Bias { get; init; } = true;

    /// <summary>
    /// With causal padding and a stride of 1: each call goes on from the last steps of the one before, in place of the zeros. So a
    /// signal can come in pieces, as it can for a stateful recurrent layer.
    /// </summary>
    public bool Stateful { get; init; }
}

/// <summary>Cross-correlates (N, in, L) signals with a weight of shape (out, in/groups, k), and adds a bias.</summary>
public sealed class Conv1D : Layer
{
    /// <param name="inChannels">The channels of the input.</param>
    /// <param name="outChannels">The channels of the output.</param>
    /// <param name="kernelSize">The window's length.</param>
    /// <param name="options">Stride, padding, dilation, groups, bias, and whether it is stateful.</param>
    public Conv1D(int inChannels, int outChannels, int kernelSize, Conv1DOptions? options = null)
    {
        options ??= new();
        WindowSettings.CheckChannels(Kind, inChannels, outChannels, options.Groups);
        Configure(kernelSize, options);
        Memory.IsStateful = options.Stateful;
        AddWeightAndBias([outChannels, inChannels / options.Groups, kernelSize], outChannels, options.Bias);
    }

    /// <summary>The channels of the input.</summary>
    public int InChannels => Weight.Shape[1] * Options.Groups;

    /// <summary>The channels of the output.</summary>
    public int OutChannels => Weight.Shape[0];

    /// <summary>The window's size.</summary>
    public int KernelSize => Weight.Shape[2];

    /// <summary>The other settings. The groups, the bias and being stateful cannot change, nor a stateful layer's dilation.</summary>
    public Conv1DOptions Options
    {
        get => Configuration<Conv1DOptions>();
        set
        {
            ArgumentNullException.ThrowIfNull(value);
            FixedSetting.Keep(Kind, "groups", Options.Groups, value.Groups);
            FixedSetting.Keep(Kind, "bias", Options.Bias, value.Bias);
            FixedSetting.Keep(Kind, "stateful", Options.Stateful, value.Stateful);
            if (value.Stateful)
            {
                FixedSetting.Keep(Kind, "dilation", Options.Dilation, value.Dilation);
            }

            Configure(KernelSize, value);
        }
    }

    /// <summary>Of shape (out, in/groups, k).</summary>
    public NDarray Weight => State("weight");

    /// <summary>Of shape (out,), or null.</summary>
    public NDarray? Bias => Members.State("bias");

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings => $"{InChannels}, {Weight.Shape[0]}, {Weight.Shape[2]}{OtherSettings}";

    private string OtherSettings =>
        WindowSettings.DescribeAlong(Options.Stride, Options.Padding, Options.Dilation)
        + WindowSettings.Describe(Options.Groups, Bias) + (Options.Stateful ? ", stateful=True" : "");

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(
            x.Rank == 3 && x.Shape[1] == InChannels,
            $"Conv1D: expected input of shape (N, {InChannels}, L), got {x.Shape}.{Hints.Layout1D(x.Shape, InChannels)}");
        Require(x.Shape[2] > 0 || !Options.Stateful, $"Conv1D: expected input with at least one step, got {x.Shape}.");
        return Options.Stateful && KernelSize > 1
            ? ND.Conv1D(AfterHistory(x.AsType(Weight.DType)), Weight, Bias, 1, Padding.Valid, Options.Dilation, Options.Groups)
            : ND.Conv1D(x, Weight, Bias, Options.Stride, Options.Padding, Options.Dilation, Options.Groups);
    }

    /// <summary>The signals behind the steps that their first window reaches back to. Those are carried as (steps, batch, in).</summary>
    private NDarray AfterHistory(NDarray x)
    {
        const string Key = "x";
        long steps = (KernelSize - 1L) * Options.Dilation;
        NDarray history = Carries.Read(this, Key, ND.Zeros(Shape.From([steps, x.Shape[0], InChannels]), x.DType));
        NDarray joined = ND.Concat([history.Beside(x).Transpose(1, 2, 0), x], 2);
        _ = Carries.Write(this, Key, joined.At(.., .., Subscript.Slice(-steps)).Transpose(2, 0, 1));
        return joined;
    }

    private void Configure(int kernelSize, Conv1DOptions options)
    {
        WindowSettings.CheckAlong(Kind, kernelSize, options.Stride, options.Padding.IsCausal ? 0 : options.Padding, options.Dilation);
        Require(
            !options.Stateful || (options.Padding.IsCausal && options.Stride == 1),
            $"{Kind}: a stateful layer needs padding 'causal' and a stride of 1, so that a signal can be cut anywhere.");
        Configure(options);
    }
}
