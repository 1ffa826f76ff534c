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
    private readonly SGDOptions _options;

    /// <param name="parameters">What to train.</param>
    /// <param name="lr">The learning rate.</param>
    /// <param name="options">Momentum, and the settings that all optimizers have.</param>
    public SGD(IEnumerable<NDarray> parameters, double lr = 1e-3, SGDOptions? options = null)
        : base(parameters, lr, options ??= new(), OptimizerOps.Momentum, options.Momentum > 0 ? ["momentum_buffer"] : [])
    {
        RequireNotNegative("momentum", options.Momentum);
        Require(double.IsFinite(options.Dampening), $"SGD: dampening must be finite, got {options.Dampening}.");
        Require(
            !options.Nesterov || (options.Momentum > 0 && options.Dampening == 0),
            $"SGD: nesterov needs a momentum above 0 and no dampening, got {options.Momentum} and {options.Dampening}.");
        _options = options;
    }

    private protected override void Configure(ref UpdateSettings settings, long step)
    {
        settings.A = _options.Momentum;
        settings.B = step == 1 ? 1 : 1 - _options.Dampening;

        // The step is along g + momentum·v, or else along v alone.
        bool addsGradient = _options.Nesterov || _options.Momentum == 0;
        settings.C = addsGradient ? 1 : 0;
        settings.D = addsGradient ? _options.Momentum : 1;
    }
}
