namespace NDNet.Layers;

/// <summary>y = activation(x·Wᵀ + b), for x of shape (…, in) and W of shape (out, in).</summary>
public sealed class Dense : Layer
{
    /// <param name="inFeatures">The length of the input's last axis.</param>
    /// <param name="outFeatures">The length of the output's last axis.</param>
    /// <param name="bias">Whether there is a bias.</param>
    /// <param name="activation">A name such as "relu", or null for none.</param>
    public Dense(int inFeatures, int outFeatures, bool bias = true, string? activation = null)
    {
        Require(inFeatures > 0 && outFeatures > 0, $"Dense: the sizes must be positive, got {inFeatures} and {outFeatures}.");
        Activation = activation;
        AddWeightAndBias([outFeatures, inFeatures], outFeatures, bias);
    }

    /// <summary>Takes over parameters that were read from a file.</summary>
    internal Dense(StateArray weight, StateArray? bias)
    {
        Activation = null;
        Set("weight", weight);
        Set("bias", bias);
    }

    /// <summary>The length of the input's last axis.</summary>
    public int InFeatures => Weight.Shape[1];

    /// <summary>The length of the output's last axis.</summary>
    public int OutFeatures => Weight.Shape[0];

    /// <summary>A name such as "relu", or null for none.</summary>
    public string? Activation
    {
        get => Configuration<Activation>().Name;
        set => Configure(Layers.Activation.Named(value));
    }

    /// <summary>Of shape (out, in).</summary>
    public NDarray Weight => State("weight");

    /// <summary>Of shape (out,), or null.</summary>
    public NDarray? Bias => Members.State("bias");

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings => $"{Weight.Shape[1]}, {Weight.Shape[0]}{OtherSettings}";

    private string OtherSettings =>
        (Bias is null ? ", bias=False" : "") + (Activation is { } name ? $", activation='{name}'" : "");

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(
            x.Rank > 0 && x.Shape[^1] == Weight.Shape[1],
            $"Dense: expected input of shape (..., {Weight.Shape[1]}), got {x.Shape}.{Hints.Flatten(x.Shape, Weight.Shape[1])}");
        return Configuration<Activation>().Apply(ND.Linear(x, Weight, Bias));
    }
}
