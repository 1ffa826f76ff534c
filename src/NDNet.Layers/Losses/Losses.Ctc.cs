using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

public static partial class Losses
{
    /// <summary>
    /// Connectionist temporal classification: −log of the probability that the steps spell the target, once repeated classes are
    /// merged and blanks dropped.
    /// </summary>
    /// <param name="logProbs">Of shape (N, T, C), with the batch first. Each step is normalized, so logits serve too.</param>
    /// <param name="targets">Labels, padded to (N, S) or end to end in one vector. None may be the blank.</param>
    /// <param name="inputLengths">Each row's number of steps.</param>
    /// <param name="targetLengths">Each row's number of labels.</param>
    /// <param name="blank">The class that stands for no label.</param>
    /// <param name="reduction">The mean first divides each row's loss by its number of labels.</param>
    /// <param name="zeroInfinity">Whether a row with too few steps for its target gives 0, and not infinity.</param>
    public static NDarray CtcLoss(
        NDarray logProbs, NDarray targets, NDarray inputLengths, NDarray targetLengths,
        int blank = 0, Reduction reduction = Reduction.Mean, bool zeroInfinity = false)
    {
        const string Name = "ctc_loss";
        Shape shape = Promotion.Given(logProbs).Shape;
        Require(shape.Count == 3, $"{Name}: expected log-probabilities of shape (N, T, C), got {shape}.");
        NDarray labels = Integers(targets, "targets");
        NDarray steps = Integers(inputLengths, "input_lengths"), lengths = Integers(targetLengths, "target_lengths");
        string hint = steps.Size == shape[1] ? " The batch comes first: use log_probs.swapaxes(0, 1)." : "";
        Require(
            steps.Shape == shape[..1] && lengths.Shape == steps.Shape,
            $"{Name}: log-probabilities of shape (N, T, C) = {shape} need {shape[0]} input_lengths and target_lengths, got shapes "
            + $"{steps.Shape} and {lengths.Shape}.{hint}");

        // PyTorch's gradient is that of a loss which normalizes its input. Padding is hidden first, since it may hold anything.
        NDarray isStep = ND.Less(ND.Arange(shape[1]).Beside(logProbs), steps.ExpandDims(1));
        NDarray normalized = ND.Where(isStep.ExpandDims(2), logProbs, 0).LogSoftmax();
        NDarray losses = NDarray.Apply(CtcOps.CtcLoss, new(("blank", blank)), normalized.Value, labels.Value, steps.Value, lengths.Value);
        losses = zeroInfinity ? ND.Where(losses.IsInf(), 0, losses) : losses;
        return Reduce(reduction == Reduction.Mean ? losses / ND.Maximum(lengths, 1).AsType(losses.DType) : losses, reduction, Name);

        // An empty list arrives as floats.
        NDarray Integers(NDarray given, string what) => Promotion.Given(given).DType.IsInteger() || given.Size == 0
            ? given.AsType(DType.Int64).Beside(logProbs)
            : throw Errors.Value($"{Name}: {what} must be integers, got {given.DType.Name()}. Convert them with astype.");
    }
}
