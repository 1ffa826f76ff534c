namespace NDNet.Layers;

/// <summary>
/// Loss functions. Any function of a prediction and a target that is made of array functions serves as one too, so a trainer
/// takes a loss with options as <c>(p, t) => Losses.HuberLoss(p, t, delta: 2)</c>.
/// </summary>
public static partial class Losses
{
    /// <summary>Those that are known to do the same on every call, so that a trainer need not trace them again.</summary>
    private static readonly Dictionary<Func<NDarray, NDarray, NDarray>, string> BuiltIn = new()
    {
        [CrossEntropy] = "cross_entropy",
        [BinaryCrossEntropy] = "binary_cross_entropy",
        [BinaryCrossEntropyWithLogits] = "binary_cross_entropy_with_logits",
        [KLDiv] = "kl_div",
        [MseLoss] = "mse_loss",
        [L1Loss] = "l1_loss",
        [HuberLoss] = "huber_loss",
        [HingeLoss] = "hinge_loss",
    };

    /// <inheritdoc cref="MseLoss(NDarray, NDarray, Reduction)"/>
    public static NDarray MseLoss(NDarray prediction, NDarray target) => MseLoss(prediction, target, Reduction.Mean);

    /// <summary>(prediction − target)².</summary>
    /// <param name="prediction">The model's output.</param>
    /// <param name="target">What it should be, in the same shape.</param>
    /// <param name="reduction">How the elements are combined.</param>
    public static NDarray MseLoss(NDarray prediction, NDarray target, Reduction reduction) =>
        Reduce((prediction - Alike(prediction, target, "mse_loss")).Square(), reduction, "mse_loss");

    /// <inheritdoc cref="L1Loss(NDarray, NDarray, Reduction)"/>
    public static NDarray L1Loss(NDarray prediction, NDarray target) => L1Loss(prediction, target, Reduction.Mean);

    /// <summary>|prediction − target|.</summary>
    /// <param name="prediction">The model's output.</param>
    /// <param name="target">What it should be, in the same shape.</param>
    /// <param name="reduction">How the elements are combined.</param>
    public static NDarray L1Loss(NDarray prediction, NDarray target, Reduction reduction) =>
        Reduce((prediction - Alike(prediction, target, "l1_loss")).Abs(), reduction, "l1_loss");

    /// <inheritdoc cref="HuberLoss(NDarray, NDarray, Reduction, double)"/>
    public static NDarray HuberLoss(NDarray prediction, NDarray target) => HuberLoss(prediction, target, Reduction.Mean);

    /// <summary>½d² for d = |prediction − target| up to delta, and delta·(d − ½delta) beyond.</summary>
    /// <param name="prediction">The model's output.</param>
    /// <param name="target">What it should be, in the same shape.</param>
    /// <param name="reduction">How the elements are combined.</param>
    /// <param name="delta">Where the loss turns from quadratic to linear.</param>
    public static NDarray HuberLoss(NDarray prediction, NDarray target, Reduction reduction = Reduction.Mean, double delta = 1)
    {
        Require(delta > 0, $"huber_loss: delta must be positive, got {delta}.");
        NDarray error = prediction - Alike(prediction, target, "huber_loss"), near = error.Clip(-delta, delta);
        return Reduce(near * (error - near * 0.5), reduction, "huber_loss");
    }

    /// <inheritdoc cref="HingeLoss(NDarray, NDarray, Reduction)"/>
    public static NDarray HingeLoss(NDarray prediction, NDarray target) => HingeLoss(prediction, target, Reduction.Mean);

    /// <summary>max(0, 1 − target·prediction).</summary>
    /// <param name="prediction">Scores, whose sign is the class.</param>
    /// <param name="target">−1 or 1 for each score.</param>
    /// <param name="reduction">How the elements are combined.</param>
    public static NDarray HingeLoss(NDarray prediction, NDarray target, Reduction reduction)
    {
        LossNotes.Scale(Promotion.Given(prediction), 0, isBinary: false);
        return Reduce((1 - prediction * Alike(prediction, target, "hinge_loss")).Relu(), reduction, "hinge_loss");
    }

    internal static Measure Measured(Func<NDarray, NDarray, NDarray> loss) => BuiltIn.TryGetValue(loss, out string? name)
        ? Measure.Of("loss", loss, isBuiltIn: true) with { Description = name }
        : Measure.Of("loss", loss, isBuiltIn: false);

    /// <summary>The target in the prediction's dtype. Broadcasting is refused: (N, 1) against (N,) would compare all pairs.</summary>
    private static NDarray Alike(NDarray prediction, NDarray target, string loss)
    {
        Require(
            Promotion.Given(prediction).Shape == Promotion.Given(target).Shape,
            $"{loss}: the prediction has shape {prediction.Shape} but the target has shape {target.Shape}. "
            + $"They must be the same, as broadcasting would compare the wrong pairs."
            + $"{(prediction.Size == target.Size ? " Reshape the target, as with y.reshape(-1, 1) or y.ravel()." : "")}");

        // Unless a loss has said otherwise, a prediction is on the scale of its target.
        LossNotes.Scale(prediction, 0.5, isBinary: false);
        return target.AsType(Promotion.Mean(prediction.DType));
    }

    private static NDarray Reduce(NDarray losses, Reduction reduction, string loss) => reduction switch
    {
        Reduction.Mean => LossNotes.Mean(losses.Mean(), losses.Size),
        Reduction.Sum => LossNotes.Sum(losses.Sum()),
        Reduction.None => losses,
        Reduction.Batchmean => throw Errors.Value($"{loss}: the reduction must be mean, sum or none. Only kl_div takes batchmean."),
        _ => throw Errors.Value($"{loss}: {reduction} is not a reduction."),
    };
}
