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
        : base(parameters, lr) => Adopt(options ?? new());

    /// <summary>The settings. New ones count from the next step.</summary>
    public RMSpropOptions Options
    {
        get => (RMSpropOptions)CommonOptions;
        set
        {
            ArgumentNullException.ThrowIfNull(value);
            Adopt(value);
        }
    }

    private protected override void Configure(ref UpdateSettings settings, long step)
    {
        settings.A = Options.Alpha;
        settings.B = Options.Momentum;
        settings.C = Options.Centered ? 1 : 0;
        settings.Eps = Options.Eps;
    }

    private void Adopt(RMSpropOptions options)
    {
        RequireShare("alpha", options.Alpha);
        RequireNotNegative("eps", options.Eps);
        RequireNotNegative("momentum", options.Momentum);
        Adopt(options, OptimizerOps.RmsProp, StateNames[..(options.Centered ? 3 : options.Momentum > 0 ? 2 : 1)]);
    }
}
