using System.Runtime.CompilerServices;
using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>The settings of <see cref="Adam"/>.</summary>
public record AdamOptions : OptimizerOptions
{
    /// <summary>How slowly the averages of the gradient and of its square forget.</summary>
    public (double First, double Second) Betas { get; init; } = (0.9, 0.999);

    /// <summary>Added to the denominator.</summary>
    public double Eps { get; init; } = 1e-8;

    /// <summary>Adds eps to √v before its bias is corrected, as in the second form of Adam's paper. PyTorch adds it after.</summary>
    public bool EpsUncorrected { get; init; }

    /// <summary>Whether to divide by the largest v so far.</summary>
    public bool Amsgrad { get; init; }

    /// <summary>Whether weight decay shrinks the parameter directly, as it always does in <see cref="AdamW"/>.</summary>
    public bool DecoupledWeightDecay { get; init; }

    private protected override (string Name, object? Value)[] OwnFields =>
    [
        ("betas", Betas), ("eps", Eps), ("eps_uncorrected", EpsUncorrected), ("amsgrad", Amsgrad),
        ("decoupled_weight_decay", DecoupledWeightDecay),
    ];
}

/// <summary>Adam: p ← p − lr·m̂ / (√v̂ + eps), where m̂ and v̂ are the bias-corrected averages of g and g².</summary>
public class Adam : Optimizer
{
    private static readonly string[] StateNames = ["exp_avg", "exp_avg_sq", "max_exp_avg_sq"];

    /// <param name="parameters">What to train.</param>
    /// <param name="lr">The learning rate.</param>
    /// <param name="options">Betas, eps, AMSGrad, and the settings that all optimizers have.</param>
    public Adam(IEnumerable<NDarray> parameters, double lr = 1e-3, AdamOptions? options = null)
        : base(parameters, lr, options ?? new())
    {
    }

    /// <param name="groups">What to train, in groups with settings of their own.</param>
    /// <param name="lr">The learning rate of those that give none.</param>
    /// <param name="options">The same for the other settings.</param>
    [OverloadResolutionPriority(-1)]
    public Adam(IEnumerable<ParameterGroup> groups, double lr = 1e-3, AdamOptions? options = null)
        : base(groups, lr, options ?? new())
    {
    }

    /// <summary>The settings. New ones count from the next step.</summary>
    public AdamOptions Options
    {
        get => (AdamOptions)CommonOptions;
        set => Adopt(value);
    }

    private protected override void Configure(ref UpdateSettings settings, OptimizerOptions options, long step)
    {
        var own = (AdamOptions)options;
        if (own.DecoupledWeightDecay)
        {
            settings.Shrink = 1 - settings.Rate * settings.Decay;
            settings.Decay = 0;
        }

        (settings.A, settings.B) = own.Betas;
        settings.Rate /= 1 - Math.Pow(settings.A, step);
        settings.C = 1 / Math.Sqrt(1 - Math.Pow(settings.B, step));
        settings.Eps = own.Eps * (own.EpsUncorrected ? settings.C : 1);
    }

    private protected override UpdateRule RuleOf(OptimizerOptions options)
    {
        AdamOptions own = As<AdamOptions>(options);
        own = this is AdamW ? own with { DecoupledWeightDecay = true } : own;
        RequireBetas(own.Betas);
        RequireNotNegative("eps", own.Eps);
        return new(own, own.Amsgrad ? OptimizerOps.AmsGrad : OptimizerOps.Adam, StateNames[..(own.Amsgrad ? 3 : 2)]);
    }
}
