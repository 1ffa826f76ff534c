using System.Runtime.CompilerServices;
using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>The settings of <see cref="Adadelta"/>.</summary>
public sealed record AdadeltaOptions : OptimizerOptions
{
    /// <summary>How slowly both averages forget.</summary>
    public double Rho { get; init; } = 0.9;

    /// <summary>Added under both roots. It sets the size of the first steps.</summary>
    public double Eps { get; init; } = 1e-6;

    private protected override (string Name, object? Value)[] OwnFields => [("rho", Rho), ("eps", Eps)];
}

/// <summary>Adadelta: p ← p − lr·d, where d = g·√(u + eps) / √(v + eps), and u and v are averages of d² and g².</summary>
public sealed class Adadelta : Optimizer
{
    /// <param name="parameters">What to train.</param>
    /// <param name="lr">The learning rate.</param>
    /// <param name="options">Rho, eps, and the settings that all optimizers have.</param>
    public Adadelta(IEnumerable<NDarray> parameters, double lr = 1, AdadeltaOptions? options = null)
        : base(parameters, lr, options ?? new())
    {
    }

    /// <param name="groups">What to train, in groups with settings of their own.</param>
    /// <param name="lr">The learning rate of those that give none.</param>
    /// <param name="options">The same for the other settings.</param>
    [OverloadResolutionPriority(-1)]
    public Adadelta(IEnumerable<ParameterGroup> groups, double lr = 1, AdadeltaOptions? options = null)
        : base(groups, lr, options ?? new())
    {
    }

    /// <summary>The settings. New ones count from the next step.</summary>
    public AdadeltaOptions Options
    {
        get => (AdadeltaOptions)CommonOptions;
        set => Adopt(value);
    }

    private protected override void Configure(ref UpdateSettings settings, OptimizerOptions options, long step)
    {
        var own = (AdadeltaOptions)options;
        settings.A = own.Rho;
        settings.Eps = own.Eps;
    }

    private protected override UpdateRule RuleOf(OptimizerOptions options)
    {
        AdadeltaOptions own = As<AdadeltaOptions>(options);
        RequireShare("rho", own.Rho);
        RequireNotNegative("eps", own.Eps);
        return new(own, OptimizerOps.Adadelta, ["square_avg", "acc_delta"]);
    }
}
