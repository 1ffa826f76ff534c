namespace NDNet.Layers;

/// <summary>What one batch measured.</summary>
internal sealed class Scores(int measures)
{
    public double[] Values { get; } = new double[measures];

    /// <summary>What each value counts for in a mean over batches: the labels, elements or rows that it is a mean of.</summary>
    public double[] Weights { get; } = new double[measures];

    /// <summary>Whether the loss is the mean of nothing, since every label is ignored or has no weight.</summary>
    public bool HasNoLabels => Weights[0] == 0 && double.IsNaN(Values[0]);

    public bool LossIsSum { get; set; }

    /// <summary>
    /// For a part of a step, whose loss may add up several means: a number that changes unless their counts keep in proportion to
    /// the rows. Only while they do can one weight serve them all.
    /// </summary>
    public double CountRatio { get; set; }
}
