using System.Runtime.CompilerServices;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

public static partial class Losses
{
    /// <inheritdoc cref="CrossEntropy(NDarray, NDarray, Reduction)"/>
    public static NDarray CrossEntropy(NDarray prediction, NDarray target) => CrossEntropy(prediction, target, Reduction.Mean);

    /// <summary>−log softmax(prediction) at the target's class.</summary>
    /// <param name="prediction">Logits of shape (N, C, …), or (C,) for one example.</param>
    /// <param name="target">Integer classes of shape (N, …), or probabilities of the prediction's shape.</param>
    /// <param name="reduction">How the examples are combined.</param>
    public static NDarray CrossEntropy(NDarray prediction, NDarray target, Reduction reduction) =>
        CrossEntropy(prediction, target, new CrossEntropyOptions { Reduction = reduction });

    /// <inheritdoc cref="CrossEntropy(NDarray, NDarray, Reduction)"/>
    /// <param name="prediction">Logits of shape (N, C, …), or (C,) for one example.</param>
    /// <param name="target">Integer classes of shape (N, …), or probabilities of the prediction's shape.</param>
    /// <param name="options">The reduction, class weights, an index to ignore, and label smoothing.</param>
    [OverloadResolutionPriority(1)]
    public static NDarray CrossEntropy(NDarray prediction, NDarray target, CrossEntropyOptions options)
    {
        const string Name = "cross_entropy";
        ArgumentNullException.ThrowIfNull(options);
        int axis = Classes.AxisOf(prediction, Name), classes = prediction.Shape[axis];
        double smoothing = options.LabelSmoothing;
        Require(smoothing is >= 0 and <= 1, $"{Name}: label_smoothing must be from 0 to 1, got {smoothing}.");
        Require(
            options.Weight is null || (options.Weight.Rank == 1 && options.Weight.Shape[0] == classes),
            $"{Name}: weight must have one number for each class, in shape ({classes},), got {options.Weight?.Shape}.");
        LossNotes.Classify(prediction, target);
        NDarray log = prediction.LogSoftmax(axis);
        NDarray? weight = options.Weight?.AsType(log.DType).Beside(log);
        if (weight is not null)
        {
            log = Times(weight.Reshape([classes, .. Enumerable.Repeat(1, log.Rank - axis - 1)]), log);
        }

        if (Classes.AreProbabilities(prediction, target))
        {
            Require(options.IgnoreIndex < 0, $"{Name}: ignore_index={options.IgnoreIndex} needs class indices, not probabilities.");
            return Reduce(Smoothed(Times(target.AsType(log.DType), log).Sum(axis)), options.Reduction, Name);
        }

        LossNotes.Current?.Labels.Add(new(target.Value, classes, options.IgnoreIndex));
        target = LossNotes.Current is { TakesFloatLabels: true } ? target.AsType(DType.Int64) : target;
        NDarray labels = Classes.Labels(prediction, target, Name).AsType(DType.Int64);
        NDarray kept = ND.NotEqual(labels, options.IgnoreIndex);
        labels = NDarray.Apply(LabelOps.ClassLabels, new(("classes", classes)), ND.Where(kept, labels, 0).Value);
        NDarray losses = ND.Where(kept, Smoothed(log.TakeAlongAxis(labels.ExpandDims(axis), axis).Squeeze(axis)), 0);
        if (options.Reduction != Reduction.Mean)
        {
            return Reduce(losses, options.Reduction, Name);
        }

        NDarray total = losses.Sum(), count = (weight is null ? kept.AsType(log.DType) : ND.Where(kept, weight.Take(labels, 0), 0)).Sum();
        return LossNotes.Mean(total / count, count);

        NDarray Smoothed(NDarray atTarget) => smoothing == 0 ? -atTarget : atTarget * (smoothing - 1) - log.Mean(axis) * smoothing;
    }

    /// <inheritdoc cref="BinaryCrossEntropy(NDarray, NDarray, Reduction, NDarray?)"/>
    public static NDarray BinaryCrossEntropy(NDarray prediction, NDarray target) =>
        BinaryCrossEntropy(prediction, target, Reduction.Mean);

    /// <summary>−target·log(prediction) − (1 − target)·log(1 − prediction), each logarithm at least −100.</summary>
    /// <param name="prediction">Probabilities, from 0 to 1.</param>
    /// <param name="target">Probabilities of the same shape.</param>
    /// <param name="reduction">How the elements are combined.</param>
    /// <param name="weight">Factors that broadcast to the prediction's shape.</param>
    public static NDarray BinaryCrossEntropy(
        NDarray prediction, NDarray target, Reduction reduction = Reduction.Mean, NDarray? weight = null)
    {
        const string Name = "binary_cross_entropy";
        LossNotes.Scale(Promotion.Given(prediction), 0.5, isBinary: true);
        target = Alike(prediction, target, Name);
        NDarray losses = Promotion.Elementwise(LikelihoodOps.BinaryCrossEntropy, null, prediction, target);
        return Reduce(Weighted(losses, weight, Name, "weight"), reduction, Name);
    }

    /// <inheritdoc cref="BinaryCrossEntropyWithLogits(NDarray, NDarray, Reduction, NDarray?, NDarray?)"/>
    public static NDarray BinaryCrossEntropyWithLogits(NDarray prediction, NDarray target) =>
        BinaryCrossEntropyWithLogits(prediction, target, Reduction.Mean);

    /// <summary>The binary cross-entropy of sigmoid(prediction), accurate for logits of any size.</summary>
    /// <param name="prediction">Logits.</param>
    /// <param name="target">Probabilities of the same shape.</param>
    /// <param name="reduction">How the elements are combined.</param>
    /// <param name="weight">Factors that broadcast to the prediction's shape.</param>
    /// <param name="posWeight">The same, for the term of the positive class alone.</param>
    public static NDarray BinaryCrossEntropyWithLogits(
        NDarray prediction, NDarray target, Reduction reduction = Reduction.Mean, NDarray? weight = null, NDarray? posWeight = null)
    {
        const string Name = "binary_cross_entropy_with_logits";
        LossNotes.Scale(Promotion.Given(prediction), 0, isBinary: true);
        target = Alike(prediction, target, Name);
        NDarray logits = prediction.AsType(target.DType);
        NDarray positive = Times(target, (-logits).Softplus(threshold: double.PositiveInfinity));
        NDarray negative = Times(1 - target, logits.Softplus(threshold: double.PositiveInfinity));
        return Reduce(Weighted(Weighted(positive, posWeight, Name, "pos_weight") + negative, weight, Name, "weight"), reduction, Name);
    }

    /// <inheritdoc cref="KLDiv(NDarray, NDarray, Reduction, bool)"/>
    public static NDarray KLDiv(NDarray prediction, NDarray target) => KLDiv(prediction, target, Reduction.Mean);

    /// <summary>target·(log target − prediction), and 0 where the target is 0.</summary>
    /// <param name="prediction">Logarithms of probabilities.</param>
    /// <param name="target">Probabilities of the same shape.</param>
    /// <param name="reduction"><see cref="Reduction.Batchmean"/> gives the mean divergence of an example.</param>
    /// <param name="logTarget">Whether the target holds logarithms too.</param>
    public static NDarray KLDiv(NDarray prediction, NDarray target, Reduction reduction = Reduction.Mean, bool logTarget = false)
    {
        target = Alike(prediction, target, "kl_div");

        // An impossible class gets a finite logarithm, so that its gradients are not NaN.
        NDarray log = logTarget
            ? ND.Where(ND.Equal(target, double.NegativeInfinity), 0, target)
            : ND.Where(ND.Equal(target, 0), 1, target).Log();
        NDarray losses = Times(logTarget ? target.Exp() : target, log - prediction);
        return reduction == Reduction.Batchmean
            ? (losses.Rank > 1 ? losses.Sum(Axes.Range(losses.Rank)[1..]) : losses).Mean()
            : Reduce(losses, reduction, "kl_div");
    }

    /// <summary>A product in which 0·∞ is 0: what has no weight adds nothing, however unlikely it is.</summary>
    private static NDarray Times(NDarray weight, NDarray x) => ND.Where(x.IsInf() * ND.Equal(weight, 0), 0, x) * weight;

    private static NDarray Weighted(NDarray losses, NDarray? weight, string loss, string option)
    {
        if (weight is null)
        {
            return losses;
        }

        Require(
            Axes.Broadcasts(weight.Shape, losses.Shape),
            $"{loss}: {option} of shape {weight.Shape} does not broadcast to the prediction's shape {losses.Shape}.");
        return Times(weight.AsType(losses.DType).Beside(losses), losses);
    }
}
