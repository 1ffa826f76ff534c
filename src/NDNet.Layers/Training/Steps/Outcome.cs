namespace NDNet.Layers;

/// <summary>How a step ended. Only the first changes a weight.</summary>
internal enum Outcome
{
    Done,

    /// <summary>The loss or a gradient is not finite.</summary>
    NotFinite,

    /// <summary>Every label is ignored or has no weight. Only carried state has moved on.</summary>
    NoLabels,

    /// <summary>No rank had any rows.</summary>
    NoRows,

    /// <summary>Every rank has run out of batches.</summary>
    Exhausted,
}
