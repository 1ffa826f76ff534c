namespace NDNet.Layers;

/// <summary>How a step ended. Only the first changes anything.</summary>
internal enum Outcome
{
    Done,

    /// <summary>The loss or a gradient is not finite.</summary>
    NotFinite,

    /// <summary>No rank had any rows.</summary>
    NoRows,

    /// <summary>Every rank has run out of batches.</summary>
    Exhausted,
}
