using System.Runtime.CompilerServices;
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
        : base(parameters, lr, options ?? new())
    {
    }

    /// <param name="groups">What to train, in groups with settings of their own.</param>
    /// <param name="lr">The learning rate of those that give none.</param>
    /// <param name="options">The same for the other settings.</param>
    [OverloadResolutionPriority(-1)]
    public Adagrad(IEnumerable<ParameterGroup> groups, double lr = 1e-2, AdagradOptions? options = null)
        : base(groups, lr, options ?? new())
    {
    }

    /// <summary>The settings. New ones count from the next step. The start of v cannot change.</summary>
    public AdagradOptions Options
    {
        get => (AdagradOptions)CommonOptions;
        set => Adopt(value);
    }

    private protected override void Configure(ref UpdateSettings settings, OptimizerOptions options, long step)
    {
        var own = (AdagradOptions)options;
        settings.Rate /= 1 + (step - 1) * own.LrDecay;
        settings.Eps = own.Eps;
    }

    private protected override UpdateRule RuleOf(OptimizerOptions options)
    {
        AdagradOptions own = As<AdagradOptions>(options);
        RequireNotNegative("lr_decay", own.LrDecay);
        RequireNotNegative("initial_accumulator_value", own.InitialAccumulatorValue);
        RequireNotNegative("eps", own.Eps);
        return new(own, OptimizerOps.Adagrad, ["sum"], own.InitialAccumulatorValue);
    }
}
