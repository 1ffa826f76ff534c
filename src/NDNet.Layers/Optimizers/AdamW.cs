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
/// <param name="parameters">What to train.</param>
/// <param name="lr">The learning rate.</param>
/// <param name="options">As for <see cref="Adam"/>.</param>
public sealed class AdamW(IEnumerable<NDarray> parameters, double lr = 1e-3, AdamWOptions? options = null)
    : Adam(parameters, lr, (options ?? new()) with { DecoupledWeightDecay = true });
