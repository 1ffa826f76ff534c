namespace NDNet.Layers;

/// <summary>The mean of each channel over all the axes after it: (N, C, …) becomes (N, C).</summary>
public sealed class GlobalAvgPool : Layer
{
    /// <param name="keepDims">Keeps those axes, at length 1.</param>
    public GlobalAvgPool(bool keepDims = false) => KeepDims = keepDims;

    /// <summary>Whether those axes are kept, at length 1.</summary>
    public bool KeepDims
    {
        get => Configuration<bool>();
        set => Configure(value);
    }

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings => $"{(KeepDims ? "keepdims=True" : "")}";

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(
            x.Rank > 2 && x.Shape[2..].Size > 0,
            $"GlobalAvgPool: expected input of shape (N, C, ...) with at least one cell in each channel, got {x.Shape}.");
        return Promotion.AsFloat(x).Mean(Enumerable.Range(2, x.Rank - 2).ToArray(), KeepDims);
    }
}
