using static NDNet.Layers.RecurrentOptions;

namespace NDNet.Layers;

/// <summary>
/// y = (x − mean) / √(variance + eps) · weight + bias, for x of shape (N, C, L, …), with the statistics of each channel of each sample.
/// If it tracks running statistics, evaluation and a frozen layer use those.
/// </summary>
public sealed class InstanceNorm : Layer
{
    /// <param name="numFeatures">The number of channels.</param>
    /// <param name="eps">Added to the variance.</param>
    /// <param name="momentum">The weight of each new batch in the running statistics.</param>
    /// <param name="affine">Whether there are parameters.</param>
    /// <param name="trackRunningStats">Whether there are running statistics.</param>
    public InstanceNorm(int numFeatures, double eps = 1e-5, double momentum = 0.1, bool affine = false, bool trackRunningStats = false)
    {
        Require(numFeatures > 0, $"InstanceNorm: the number of features must be positive, got {numFeatures}.");
        NumFeatures = numFeatures;
        Configure(eps, momentum);
        if (affine)
        {
            AddParameter("weight", DefaultInit.Constant([numFeatures], 1.0));
            AddParameter("bias", DefaultInit.Constant([numFeatures], 0.0));
        }

        if (trackRunningStats)
        {
            AddBuffer("running_mean", DefaultInit.Constant([numFeatures], 0.0));
            AddBuffer("running_var", DefaultInit.Constant([numFeatures], 1.0));

            // PyTorch stores this too, and never counts.
            AddBuffer("num_batches_tracked", DefaultInit.Constant([], 0));
        }
    }

    /// <summary>The number of channels.</summary>
    public int NumFeatures { get; }

    /// <summary>Added to the variance.</summary>
    public double Eps
    {
        get => Configuration<(double Eps, double Momentum)>().Eps;
        set => Configure(value, Momentum);
    }

    /// <summary>The weight of each new batch in the running statistics.</summary>
    public double Momentum
    {
        get => Configuration<(double Eps, double Momentum)>().Momentum;
        set => Configure(Eps, value);
    }

    /// <summary>Whether there are parameters.</summary>
    public bool Affine => Weight is not null;

    /// <summary>Whether there are running statistics.</summary>
    public bool TrackRunningStats => Members.State("running_mean") is not null;

    /// <summary>The scale of each channel, or null.</summary>
    public NDarray? Weight => Members.State("weight");

    /// <summary>The shift of each channel, or null.</summary>
    public NDarray? Bias => Members.State("bias");

    internal override bool IsBuiltIn => true;

    internal override bool MayWriteBuffers => TrackRunningStats;

    internal override FormattableString Settings => $"{NumFeatures}, eps={Eps}, momentum={Momentum}{OtherSettings}";

    private string OtherSettings => Changed("affine", Affine, false) + Changed("track_running_stats", TrackRunningStats, false);

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(
            x.Rank >= 3 && x.Shape[1] == NumFeatures,
            $"InstanceNorm: expected input of shape (N, {NumFeatures}, L, ...), got {x.Shape}.{Hints.Channels(x.Shape, NumFeatures)}");
        if (!TrackRunningStats)
        {
            return ND.GroupNorm(x, NumFeatures, Weight, Bias, Eps);
        }

        NDarray mean = State("running_mean"), variance = State("running_var");
        x = x.AsType(mean.DType);
        if (!Training || !Trainable)
        {
            return ND.ScaleChannels((x - ND.PerChannel(mean, x)) / ND.Sqrt(ND.PerChannel(variance, x) + Eps), Weight, Bias);
        }

        Require(
            x.Shape[0] > 0 && x.Shape[2..].Size > 1,
            $"InstanceNorm: a running variance needs a sample with more than one value in each channel, got shape {x.Shape}.");
        Track(x.Detach().Flatten(2), mean, variance);
        return ND.GroupNorm(x, NumFeatures, Weight, Bias, Eps);
    }

    /// <summary>A batch whose variance overflows or is NaN leaves the statistics as they were, since they would never recover.</summary>
    private void Track(NDarray values, NDarray mean, NDarray variance)
    {
        NDarray nextMean = mean * (1 - Momentum) + values.Mean(2).Mean(0) * Momentum;
        NDarray nextVariance = variance * (1 - Momentum) + values.Var(2, correction: 1).Mean(0) * Momentum;
        NDarray isSound = nextVariance.IsFinite().All();
        mean[..] = ND.Where(isSound, nextMean, mean);
        variance[..] = ND.Where(isSound, nextVariance, variance);
    }

    private void Configure(double eps, double momentum)
    {
        BatchNorm.CheckSettings(Kind, eps, momentum);
        Configure((eps, momentum));
    }
}
