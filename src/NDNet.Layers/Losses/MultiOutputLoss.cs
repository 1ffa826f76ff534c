namespace NDNet.Layers;

/// <summary>
/// A trainer's loss for a model with several outputs, or for several targets, such as
/// <c>new MultiOutputLoss((p, t) => Losses.CrossEntropy(p[0], t[0]) + 0.1 * Losses.MseLoss(p[1], t[1]))</c>.
/// </summary>
public sealed class MultiOutputLoss
{
    /// <param name="function">Gives one number from all the predictions and all the targets, and is made of array functions.</param>
    public MultiOutputLoss(Func<IReadOnlyList<NDarray>, IReadOnlyList<NDarray>, NDarray> function)
    {
        ArgumentNullException.ThrowIfNull(function);
        Measure = new("loss", function, IsBuiltIn: false);
    }

    internal Measure Measure { get; }
}
