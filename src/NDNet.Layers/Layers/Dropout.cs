namespace NDNet.Layers;

/// <summary>
/// In training, zeroes each element with probability p and scales the rest by 1 / (1 − p). In evaluation, does nothing.
/// </summary>
public sealed class Dropout : Layer
{
    /// <param name="p">From 0 to 1.</param>
    public Dropout(double p = 0.5) => P = p;

    /// <summary>The probability, from 0 to 1.</summary>
    public double P
    {
        get => Configuration<double>();
        set
        {
            Require(value is >= 0 and <= 1, $"Dropout: p must be from 0 to 1, got {value}.");
            Configure(value);
        }
    }

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings => $"{P}";

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x) => ND.Dropout(Promotion.AsFloat(x), P, Training);
}
