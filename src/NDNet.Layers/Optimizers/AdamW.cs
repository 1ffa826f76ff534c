using System.Runtime.CompilerServices;

namespace NDNet.Layers;

/// <summary>The settings of <see cref="AdamW"/>.</summary>
public sealed record AdamWOptions : AdamOptions
{
    /// <summary>Adam's defaults, with a decoupled weight decay of 0.01.</summary>
    public AdamWOptions()
    {
        WeightDecay = 1e-2;
        DecoupledWeightDecay = true;
    }
}

/// <summary>Adam with decoupled weight decay: p ← p·(1 − lr·weight_decay), and then Adam's step.</summary>
public sealed class AdamW : Adam
{
    /// <param name="parameters">What to train.</param>
    /// <param name="lr">The learning rate.</param>
    /// <param name="options">As for <see cref="Adam"/>.</param>
    public AdamW(IEnumerable<NDarray> parameters, double lr = 1e-3, AdamWOptions? options = null)
        : base(parameters, lr, options ?? new())
    {
    }

    /// <param name="groups">What to train, in groups with settings of their own.</param>
    /// <param name="lr">The learning rate of those that give none.</param>
    /// <param name="options">The same for the other settings.</param>
    [OverloadResolutionPriority(-1)]
    public AdamW(IEnumerable<ParameterGroup> groups, double lr = 1e-3, AdamWOptions? options = null)
        : base(groups, lr, options ?? new())
    {
    }
}
