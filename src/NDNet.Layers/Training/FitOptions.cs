namespace NDNet.Layers;

/// <summary>The settings of <see cref="Trainer.Fit(NDarray, NDarray, FitOptions)"/>.</summary>
public sealed record FitOptions
{
    /// <summary>How many times to go through the data, counting the epochs in a checkpoint.</summary>
    public required int Epochs { get; init; }

    /// <summary>
    /// The rows of arrays in each step. The last batch of an epoch may be shorter, or one row longer if the model has BatchNorm.
    /// </summary>
    public int BatchSize { get; init; } = 32;

    /// <summary>
    /// How many batches make one update, which is that of one batch so many times as large. Only one is in memory at a time.
    /// </summary>
    public int Accumulate { get; init; } = 1;

    /// <summary>The <see cref="Examples.SampleWeight"/> of the arrays to train on. Batches and validation data bring their own.</summary>
    public NDarray? SampleWeight { get; init; }

    /// <summary>Data to evaluate on after each epoch, which gives "val_loss" and so on.</summary>
    public Examples? Validation { get; init; }

    /// <summary>The same as batches, in place of <see cref="Validation"/>. They are enumerated once for each epoch.</summary>
    public IEnumerable<Examples>? ValidationBatches { get; init; }

    /// <summary>Names such as "accuracy", or metrics of your own.</summary>
    public IReadOnlyList<Metric> Metrics { get; init; } = [];

    /// <summary>Whether each epoch takes the rows of arrays in a new random order.</summary>
    public bool Shuffle { get; init; } = true;

    /// <summary>Ends the run once it has stopped improving, and restores the weights of its best epoch.</summary>
    public EarlyStoppingOptions? EarlyStopping { get; init; }

    /// <summary>
    /// A file that keeps the state of the run. If it exists, the run resumes from it; one from other data or settings is refused.
    /// </summary>
    public string? Checkpoint { get; init; }

    /// <summary>How often the checkpoint is written within an epoch. It is also written at the end of each, and on cancellation.</summary>
    public TimeSpan CheckpointInterval { get; init; } = TimeSpan.FromMinutes(1);

    /// <summary>Is called after each update, with the values of its batch.</summary>
    public Action<FitEvent>? OnStep { get; init; }

    /// <summary>Is called after each epoch, with its values in the history.</summary>
    public Action<FitEvent>? OnEpoch { get; init; }

    /// <summary>Ends the run between two batches, on every rank, with an <see cref="OperationCanceledException"/>.</summary>
    public CancellationToken CancellationToken { get; init; }
}
