using System.Runtime.CompilerServices;
using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>The settings of <see cref="Adamax"/>.</summary>
public sealed record AdamaxOptions : OptimizerOptions
{
    /// <summary>How slowly the gradient's average and its largest size forget.</summary>
    public (double First, double Second) Betas { get; init; } = (0.9, 0.999);

    /// <summary>Added to the gradient's size.</summary>
    public double Eps { get; init; } = 1e-8;

    private protected override (string Name, object? Value)[] OwnFields => [("betas", Betas), ("eps", Eps)];
}

/// <summary>Adamax: u ← max(β₂·u, |g| + eps), and p ← p − lr·m̂ / u, where m̂ is the bias-corrected average of g.</summary>
public sealed class Adamax : Optimizer
{
    /// <param name="parameters">What to train.</param>
    /// <param name="lr">The learning rate.</param>
    /// <param name="options">Betas, eps, and the settings that all optimizers have.</param>
    public Adamax(IEnumerable<NDarray> parameters, double lr = 2e-3, AdamaxOptions? options = null)
        : base(parameters, lr, options ?? new())
    {
    }

    /// <param name="groups">What to train, in groups with settings of their own.</param>
    /// <param name="lr">The learning rate of those that give none.</param>
    /// <param name="options">The same for the other settings.</param>
    [OverloadResolutionPriority(-1)]
    public Adamax(IEnumerable<ParameterGroup> groups, double lr = 2e-3, AdamaxOptions? options = null)
        : base(groups, lr, options ?? new())
    {
    }

    /// <summary>The settings. New ones count from the next step.</summary>
    public AdamaxOptions Options
    {
        get => (AdamaxOptions)CommonOptions;
        set => Adopt(value);
    }

    private protected override void Configure(ref UpdateSettings settings, OptimizerOptions options, long step)
    {
        var own = (AdamaxOptions)options;
        (settings.A, settings.B) = own.Betas;
        settings.Eps = own.Eps;
        settings.Rate /= 1 - Math.Pow(settings.A, step);
    }

    private protected override UpdateRule RuleOf(OptimizerOptions options)
    {
        AdamaxOptions own = As<AdamaxOptions>(options);
        RequireBetas(own.Betas);
        RequireNotNegative("eps", own.Eps);
        return new(own, OptimizerOps.Adamax, ["exp_avg", "exp_inf"]);
    }
}
