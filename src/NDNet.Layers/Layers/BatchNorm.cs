using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>
/// y = (x − mean) / √(variance + eps) · weight + bias for each channel, axis 1, of an input of rank 2 to 5. Training uses the
/// batch's mean and variance, and moves the running ones towards them; evaluation, and a frozen layer, use the running ones.
/// </summary>
public sealed class BatchNorm : Layer
{
    /// <param name="numFeatures">The number of channels.</param>
    /// <param name="eps">Added to the variance.</param>
    /// <param name="momentum">The weight of each new batch in the running statistics.</param>
    public BatchNorm(int numFeatures, double eps = 1e-5, double momentum = 0.1)
    {
        Require(numFeatures > 0, $"BatchNorm: the number of features must be positive, got {numFeatures}.");
        Configure(eps, momentum);
        AddParameter("weight", DefaultInit.Constant([numFeatures], 1.0));
        AddParameter("bias", DefaultInit.Constant([numFeatures], 0.0));
        AddBuffer("running_mean", DefaultInit.Constant([numFeatures], 0.0));
        AddBuffer("running_var", DefaultInit.Constant([numFeatures], 1.0));
        AddBuffer("num_batches_tracked", DefaultInit.Constant([], 0));
    }

    /// <summary>The number of channels.</summary>
    public int NumFeatures => Weight.Shape[0];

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

    /// <summary>The scale of each channel.</summary>
    public NDarray Weight => State("weight");

    /// <summary>The shift of each channel.</summary>
    public NDarray Bias => State("bias");

    /// <summary>The mean that evaluation uses.</summary>
    public NDarray RunningMean => State("running_mean");

    /// <summary>The variance that evaluation uses: a running average of unbiased estimates.</summary>
    public NDarray RunningVar => State("running_var");

    internal override bool IsBuiltIn => true;

    internal override bool UsesBatchStatistics => Trainable;

    internal override FormattableString Settings => $"{Weight.Size}, eps={Eps}, momentum={Momentum}";

    internal static bool IsLoneRow(Shape x) => CallContext.Current.TakesLoneRows && x.Count > 1 && x.Size == x[1];

    internal static void CheckSettings(string kind, double eps, double momentum) => Require(
        eps >= 0 && momentum is >= 0 and <= 1,
        $"{kind}: eps must not be negative and momentum must be from 0 to 1, got {eps} and {momentum}.");

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        int channels = Weight.Shape[0];
        Require(
            x.Rank is >= 2 and <= 5 && x.Shape[1] == channels,
            $"BatchNorm: expected input of shape (N, {channels}), (N, {channels}, L), (N, {channels}, H, W) or (N, {channels}, D, H, W), "
            + $"got {x.Shape}.{(x.Rank == 4 ? Hints.Layout2D(x.Shape, channels) : "")}");
        return NDarray.Apply(
            BatchNormOps.BatchNorm,
            new(("training", Training && Trainable && !IsLoneRow(x.Shape)), ("eps", Eps), ("momentum", Momentum)),
            [.. Promotion.To(Weight.DType, x, Weight, Bias, RunningMean, RunningVar), State("num_batches_tracked").Value]);
    }

    private void Configure(double eps, double momentum)
    {
        CheckSettings(Kind, eps, momentum);
        Configure((eps, momentum));
    }
}
