namespace NDNet.Ops;

/// <summary>
/// (x − mean) / σ over some axes, and its gradient, in plain ops. A normalization's fused backward op takes the statistics for
/// constants, so a backward pass that is itself differentiated uses this.
/// </summary>
internal sealed class Standardization
{
    private readonly Attributes _over;
    private readonly Term _deviation;

    public Standardization(Term x, int[] axes, double eps)
    {
        _over = new(("axes", axes), ("keepdims", true));

        // Twice, since the rounding of a large mean can be as large as the deviations themselves.
        Term centred = Centred(Centred(x));
        _deviation = (Mean(centred.Apply(ArithmeticOps.Square)) + eps).Apply(ArithmeticOps.Sqrt);
        Result = centred / _deviation;
    }

    public Term Result { get; }

    /// <summary>The gradient of x, from that of <see cref="Result"/>.</summary>
    public Term InputGradient(Term gradient) => (Centred(gradient) - Result * Mean(gradient * Result)) / _deviation;

    private Term Mean(Term x) => x.Apply(ReductionOps.Mean, _over);

    private Term Centred(Term x) => x - Mean(x);
}
