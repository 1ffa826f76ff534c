using System.Runtime.CompilerServices;
using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>The settings of <see cref="SGD"/>.</summary>
public sealed record SGDOptions : OptimizerOptions
{
    /// <summary>How much of the velocity is kept from step to step.</summary>
    public double Momentum { get; init; }

    /// <summary>The share of each gradient, after the first, that is left out of the velocity.</summary>
    public double Dampening { get; init; }

    /// <summary>Whether to step along g + momentum·v. It needs momentum, and no dampening.</summary>
    public bool Nesterov { get; init; }

    private protected override (string Name, object? Value)[] OwnFields =>
        [("momentum", Momentum), ("dampening", Dampening), ("nesterov", Nesterov)];
}

/// <summary>Stochastic gradient descent: v ← momentum·v + (1 − dampening)·g, and p ← p − lr·v.</summary>
public sealed class SGD : Optimizer
{
    /// <param name="parameters">What to train.</param>
    /// <param name="lr">The learning rate.</param>
    /// <param name="options">Momentum, and the settings that all optimizers have.</param>
    public SGD(IEnumerable<NDarray> parameters, double lr = 1e-3, SGDOptions? options = null)
        : base(parameters, lr, options ?? new())
    {
    }

    /// <param name="groups">What to train, in groups with settings of their own.</param>
    /// <param name="lr">The learning rate of those that give none.</param>
    /// <param name="options">The same for the other settings.</param>
    [OverloadResolutionPriority(-1)]
    public SGD(IEnumerable<ParameterGroup> groups, double lr = 1e-3, SGDOptions? options = null)
        : base(groups, lr, options ?? new())
    {
    }

    /// <summary>The settings. New ones count from the next step.</summary>
    public SGDOptions Options
    {
        get => (SGDOptions)CommonOptions;
        set => Adopt(value);
    }

    private protected override void Configure(ref UpdateSettings settings, OptimizerOptions options, long step)
    {
        var own = (SGDOptions)options;
        settings.A = own.Momentum;
        settings.B = step == 1 ? 1 : 1 - own.Dampening;

        // The step is along g + momentum·v, or else along v alone.
        bool addsGradient = own.Nesterov || own.Momentum == 0;
        settings.C = addsGradient ? 1 : 0;
        settings.D = addsGradient ? own.Momentum : 1;
    }

    private protected override UpdateRule RuleOf(OptimizerOptions options)
    {
        SGDOptions own = As<SGDOptions>(options);
        RequireNotNegative("momentum", own.Momentum);
        Require(double.IsFinite(own.Dampening), $"SGD: dampening must be finite, got {own.Dampening}.");
        Require(
            !own.Nesterov || (own.Momentum > 0 && own.Dampening == 0),
            $"SGD: nesterov needs a momentum above 0 and no dampening, got {own.Momentum} and {own.Dampening}.");
        return new(own, OptimizerOps.Momentum, own.Momentum > 0 ? ["momentum_buffer"] : []);
    }
}
