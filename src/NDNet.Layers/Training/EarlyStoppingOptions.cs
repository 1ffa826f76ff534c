namespace NDNet.Layers;

/// <summary>When a run has stopped improving.</summary>
public sealed record EarlyStoppingOptions
{
    /// <summary>How many epochs in a row without improvement end the run.</summary>
    public int Patience { get; init; } = 5;

    /// <summary>A name in the history. By default "val_loss", or "loss" if there is no validation.</summary>
    public string? Monitor { get; init; }

    /// <summary>An improvement must be larger than this to count against the patience.</summary>
    public double MinDelta { get; init; }

    /// <summary>Whether higher is better. It must be given for a metric of your own.</summary>
    public bool? Maximize { get; init; }
}
