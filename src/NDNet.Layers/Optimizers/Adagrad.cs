using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>The settings of <see cref="Adagrad"/>.</summary>
public sealed record AdagradOptions : OptimizerOptions
{
    /// <summary>Divides the rate of a parameter's step t, counted from 0, by 1 + t times this.</summary>
    public double LrDecay { get; init; }

    /// <summary>What v starts as.</summary>
    public double InitialAccumulatorValue { get; init; }

    /// <summary>Added to the denominator.</summary>
    public double Eps { get; init; } = 1e-10;

    private protected override (string Name, object? Value)[] OwnFields =>
        [("lr_decay", LrDecay), ("initial_accumulator_value", InitialAccumulatorValue), ("eps", Eps)];
}

/// <summary>Adagrad: v ← v + g², and p ← p − lr·g / (√v + eps).</summary>
public sealed class Adagrad : Optimizer
{
    /// <param name="parameters">What to train.</param>
    /// <param name="lr">The learning rate.</param>
    /// <param name="options">The rate's decay, the start of v, eps, and the settings that all optimizers have.</param>
    public Adagrad(IEnumerable<NDarray> parameters, double lr = 1e-2, AdagradOptions? options = null)
        : base(parameters, lr, (options ??= new()).InitialAccumulatorValue) => Adopt(options);

    /// <summary>The settings. New ones count from the next step. The start of v cannot change.</summary>
    public AdagradOptions Options
    {
        get => (AdagradOptions)CommonOptions;
        set
        {
            ArgumentNullException.ThrowIfNull(value);
            FixedSetting.Keep(Kind, "initial_accumulator_value", Options.InitialAccumulatorValue, value.InitialAccumulatorValue);
            Adopt(value);
        }
    }

    private protected override void Configure(ref UpdateSettings settings, long step)
    {
        settings.Rate /= 1 + (step - 1) * Options.LrDecay;
        settings.Eps = Options.Eps;
    }

    private void Adopt(AdagradOptions options)
    {
        RequireNotNegative("lr_decay", options.LrDecay);
        RequireNotNegative("initial_accumulator_value", options.InitialAccumulatorValue);
        RequireNotNegative("eps", options.Eps);
        Adopt(options, OptimizerOps.Adagrad, ["sum"]);
    }
}
