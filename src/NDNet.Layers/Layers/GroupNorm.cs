namespace NDNet.Layers;

/// <summary>
/// y = (x − mean) / √(variance + eps) · weight + bias, for x of shape (N, C, …). Each sample's statistics are taken over a group of
/// consecutive channels, in both modes. The weight and the bias have one value for each channel.
/// </summary>
public sealed class GroupNorm : Layer
{
    /// <param name="numGroups">The number of groups, which must divide that of the channels.</param>
    /// <param name="numChannels">The length of axis 1.</param>
    /// <param name="eps">Added to the variance.</param>
    /// <param name="affine">Whether there are parameters.</param>
    public GroupNorm(int numGroups, int numChannels, double eps = 1e-5, bool affine = true)
    {
        Require(numChannels > 0, $"GroupNorm: num_channels must be positive, got {numChannels}.");
        ND.CheckGroups(Kind, numGroups, numChannels);
        NumGroups = numGroups;
        NumChannels = numChannels;
        Eps = eps;
        if (affine)
        {
            AddParameter("weight", DefaultInit.Constant([numChannels], 1.0));
            AddParameter("bias", DefaultInit.Constant([numChannels], 0.0));
        }
    }

    /// <summary>The number of groups.</summary>
    public int NumGroups { get; }

    /// <summary>The length of axis 1.</summary>
    public int NumChannels { get; }

    /// <summary>Added to the variance.</summary>
    public double Eps
    {
        get => Configuration<double>();
        set
        {
            Require(value >= 0, $"GroupNorm: eps must not be negative, got {value}.");
            Configure(value);
        }
    }

    /// <summary>Whether there are parameters.</summary>
    public bool Affine => Weight is not null;

    /// <summary>The scale of each channel, or null.</summary>
    public NDarray? Weight => Members.State("weight");

    /// <summary>The shift of each channel, or null.</summary>
    public NDarray? Bias => Members.State("bias");

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings => $"{NumGroups}, {NumChannels}, eps={Eps}{(Affine ? "" : ", affine=False")}";

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(
            x.Rank >= 2 && x.Shape[1] == NumChannels,
            $"GroupNorm: expected input of shape (N, {NumChannels}, ...), got {x.Shape}.{Hints.Channels(x.Shape, NumChannels)}");
        return ND.GroupNorm(x, NumGroups, Weight, Bias, Eps);
    }
}
