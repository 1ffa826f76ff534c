using System.Runtime.CompilerServices;
using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>The settings of <see cref="RMSprop"/>.</summary>
public sealed record RMSpropOptions : OptimizerOptions
{
    /// <summary>How slowly the average of the squared gradient forgets.</summary>
    public double Alpha { get; init; } = 0.99;

    /// <summary>Added to the denominator.</summary>
    public double Eps { get; init; } = 1e-8;

    /// <summary>How much of the velocity is kept from step to step.</summary>
    public double Momentum { get; init; }

    /// <summary>Whether to divide by the gradient's standard deviation, and not by its root mean square.</summary>
    public bool Centered { get; init; }

    private protected override (string Name, object? Value)[] OwnFields =>
        [("alpha", Alpha), ("eps", Eps), ("momentum", Momentum), ("centered", Centered)];
}

/// <summary>RMSprop: v ← alpha·v + (1 − alpha)·g², and p ← p − lr·g / (√v + eps).</summary>
public sealed class RMSprop : Optimizer
{
    private static readonly string[] StateNames = ["square_avg", "momentum_buffer", "grad_avg"];

    /// <param name="parameters">What to train.</param>
    /// <param name="lr">The learning rate.</param>
    /// <param name="options">Alpha, eps, momentum, centring, and the settings that all optimizers have.</param>
    public RMSprop(IEnumerable<NDarray> parameters, double lr = 1e-2, RMSpropOptions? options = null)
        : base(parameters, lr, options ?? new())
    {
    }

    /// <param name="groups">What to train, in groups with settings of their own.</param>
    /// <param name="lr">The learning rate of those that give none.</param>
    /// <param name="options">The same for the other settings.</param>
    [OverloadResolutionPriority(-1)]
    public RMSprop(IEnumerable<ParameterGroup> groups, double lr = 1e-2, RMSpropOptions? options = null)
        : base(groups, lr, options ?? new())
    {
    }

    /// <summary>The settings. New ones count from the next step.</summary>
    public RMSpropOptions Options
    {
        get => (RMSpropOptions)CommonOptions;
        set => Adopt(value);
    }

    private protected override void Configure(ref UpdateSettings settings, OptimizerOptions options, long step)
    {
        var own = (RMSpropOptions)options;
        settings.A = own.Alpha;
        settings.B = own.Momentum;
        settings.C = own.Centered ? 1 : 0;
        settings.Eps = own.Eps;
    }

    private protected override UpdateRule RuleOf(OptimizerOptions options)
    {
        RMSpropOptions own = As<RMSpropOptions>(options);
        RequireShare("alpha", own.Alpha);
        RequireNotNegative("eps", own.Eps);
        RequireNotNegative("momentum", own.Momentum);
        return new(own, OptimizerOps.RmsProp, StateNames[..(own.Centered ? 3 : own.Momentum > 0 ? 2 : 1)]);
    }
}
