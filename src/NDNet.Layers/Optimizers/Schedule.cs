namespace NDNet.Layers;

/// <summary>What a <see cref="Schedule"/> counts.</summary>
public enum Per
{
    /// <summary>The optimizer's steps.</summary>
    Step,

    /// <summary>The epochs of a <see cref="Trainer"/>, or calls of <see cref="Optimizer.EndEpoch"/>.</summary>
    Epoch,
}

/// <summary>
/// A factor on the learning rate, as a function of the number t of steps or epochs that are done. The optimizer keeps that
/// count, so one schedule can serve several.
/// </summary>
public sealed class Schedule
{
    private readonly Func<long, double> _factor;

    /// <param name="factor">Gives the factor for each t from 0 on. It must depend on t alone.</param>
    /// <param name="per">What t counts.</param>
    public Schedule(Func<long, double> factor, Per per)
    {
        ArgumentNullException.ThrowIfNull(factor);
        Require(per is Per.Step or Per.Epoch, $"Schedule: per must be Step or Epoch, got {per}.");
        _factor = factor;
        Per = per;
    }

    /// <summary>What t counts.</summary>
    public Per Per { get; }

    /// <summary>Which schedule it is, as far as a checkpoint can tell.</summary>
    internal string Description => $"{FormattableString.Invariant(Formula)} per {(Per == Per.Step ? "step" : "epoch")}";

    private FormattableString Formula { get; init; } = $"a function";

    /// <summary>1 / (1 + decay·t).</summary>
    public static Schedule InverseTime(double decay, Per per)
    {
        Require(decay >= 0 && double.IsFinite(decay), $"InverseTime: decay must be finite and not negative, got {decay}.");
        return new(t => 1 / (1 + decay * t), per) { Formula = $"inverse_time({decay})" };
    }

    /// <summary>gamma to the power ⌊t / every⌋.</summary>
    public static Schedule StepDecay(long every, double gamma, Per per)
    {
        Require(every > 0, $"StepDecay: every must be positive, got {every}.");
        return Power(nameof(StepDecay), every, gamma, per);
    }

    /// <summary>gamma to the power t.</summary>
    public static Schedule Exponential(double gamma, Per per) => Power(nameof(Exponential), 1, gamma, per);

    /// <summary>Rises in a line to 1 at t = warmup, falls along half a cosine to the floor at t = length, and stays there.</summary>
    /// <param name="length">How many steps or epochs it lasts, the warm-up included.</param>
    /// <param name="per">What t counts.</param>
    /// <param name="warmup">Before this the factor is (t + 1) / (warmup + 1), so that no step has a rate of zero.</param>
    /// <param name="floor">The last factor, from 0 to 1.</param>
    public static Schedule Cosine(long length, Per per, long warmup = 0, double floor = 0)
    {
        Require(length > 0, $"Cosine: length must be positive, got {length}.");
        Require(warmup >= 0 && warmup < length, $"Cosine: warmup must be at least 0 and below the length {length}, got {warmup}.");
        Require(floor is >= 0 and <= 1, $"Cosine: floor must be from 0 to 1, got {floor}.");
        return new(FactorAt, per) { Formula = $"cosine({length}, warmup={warmup}, floor={floor})" };

        double FactorAt(long t)
        {
            if (t < warmup)
            {
                return (t + 1.0) / (warmup + 1);
            }

            double progress = (double)(Math.Min(t, length) - warmup) / (length - warmup);
            return double.Lerp(floor, 1, (1 + double.CosPi(progress)) / 2);
        }
    }

    /// <summary>The factor once t steps or epochs are done.</summary>
    public double Factor(long t)
    {
        Require(t >= 0, $"Schedule: t must not be negative, got {t}.");
        double factor = _factor(t);
        Require(
            factor >= 0 && double.IsFinite(factor),
            $"Schedule: the factor must be finite and not negative, got {factor} at t = {t}.");
        return factor;
    }

    private static Schedule Power(string name, long every, double gamma, Per per)
    {
        Require(gamma > 0 && double.IsFinite(gamma), $"{name}: gamma must be finite and positive, got {gamma}.");
        return new(t => Math.Pow(gamma, t / every), per) { Formula = $"step_decay({every}, {gamma})" };
    }
}
