namespace NDNet.Layers;

/// <summary>What a callback is told.</summary>
public sealed class FitEvent
{
    internal FitEvent(int epoch, long step, IReadOnlyDictionary<string, double> values)
    {
        Epoch = epoch;
        Step = step;
        Values = values;
    }

    /// <summary>The epoch, from 1.</summary>
    public int Epoch { get; }

    /// <summary>How many updates the trainer has made.</summary>
    public long Step { get; }

    /// <summary>"loss" and each metric; after an epoch with validation, the same again after "val_".</summary>
    public IReadOnlyDictionary<string, double> Values { get; }

    internal bool Stops { get; private set; }

    /// <summary>Ends the run once the callback has returned. With a checkpoint, it can be resumed from there.</summary>
    public void Stop() => Stops = true;
}
