using NDNet.Layers;

namespace NDNet.Interop;

/// <summary>Training as Python drives it: in stretches short enough for Ctrl-C and a progress bar.</summary>
internal static class TrainingFacade
{
    private static readonly TimeSpan Stretch = TimeSpan.FromMilliseconds(100);

    /// <summary>With a loss by its name in <see cref="Losses"/>.</summary>
    public static Trainer Trainer(Layer model, string loss, Optimizer[] optimizers, TrainerOptions options) => new(
        model,
        typeof(Losses).GetMethod(loss, [typeof(NDarray), typeof(NDarray)])!.CreateDelegate<Func<NDarray, NDarray, NDarray>>(),
        optimizers,
        options);

    public static Trainer Trainer(Layer model, PythonFunction loss, Optimizer[] optimizers, TrainerOptions options) =>
        new(model, Measured("loss", loss), optimizers, options);

    [TransientLoans]
    public static double Step(Trainer trainer, NDarray[] x, string[]? names, NDarray[] y, NDarray? sampleWeight)
    {
        double loss = sampleWeight is null ? trainer.Step(new Arguments(x, names), y) : trainer.Step(Batch(x, names, y, sampleWeight));
        Loans.EndTransient(sampleWeight is null ? [.. x, .. y] : [.. x, .. y, sampleWeight]);
        return loss;
    }

    public static object? Route(Trainer trainer, NDarray x, NDarray y) => ModelFacade.Offer(StepRoute.For(trainer, x, y));

    public static Column Column(NDarray array) => Layers.Column.Of(array);

    /// <summary>An array that kernels cannot read where it lies. Python converts the rows that are asked for.</summary>
    public static Column Column(DType dtype, Shape shape, PythonFunction rows, int? mostRows) => new(new(dtype, shape), (range, indices) =>
    {
        var (start, count) = range.GetOffsetAndLength(shape[0]);
        return indices is null ? rows.Call<NDarray>(start, start + count) : rows.Call<NDarray>(indices);
    })
    {
        MostRows = Math.Max(1, mostRows ?? int.MaxValue),
    };

    /// <summary>What such a column's function gives.</summary>
    [TransientLoans]
    public static NDarray Rows(NDarray rows) => rows;

    public static Dataset Data(Column[] x, string[]? names, Column[] y, Column? sampleWeight)
    {
        var data = new Dataset([.. x, .. y], y.Length, names);
        return sampleWeight is null ? data : data.WithWeights(sampleWeight).Checked();
    }

    [TransientLoans]
    public static Dataset Batch(NDarray[] x, string[]? names, NDarray[] y, NDarray? sampleWeight)
    {
        var batch = new Dataset(new(x, names), y);
        return sampleWeight is null ? batch : batch.WithWeights(Column(sampleWeight));
    }

    /// <param name="next">Is told whether to start again, and gives a batch or, at the end, None.</param>
    /// <param name="count">How many batches there are, if that is known.</param>
    public static BatchStream Stream(PythonFunction next, int? count)
    {
        return new(Batches(), count);

        IEnumerable<Dataset> Batches()
        {
            for (bool first = true; next.Call<object?>(first) is Dataset batch; first = false)
            {
                yield return batch;
            }
        }
    }

    public static Metric Metric(string name) => Layers.Metric.Named(name);

    public static Metric Metric(string name, PythonFunction function, bool takesWeights) => new(Measured(name, function) with
    {
        Weighted = !takesWeights ? null : (predictions, targets, weights) =>
            Conversions.To<NDarray>(function.Call<object?>(predictions, targets, weights), $"The {name}"),
    });

    /// <summary>A callback returns whether to stop.</summary>
    public static FitRun BeginFit(
        Trainer trainer, IData data, IData? validation, FitOptions options, double checkpointInterval, PythonFunction? onStep,
        PythonFunction? onEpoch, CancellationTokenSource? canceller)
    {
        Require(!double.IsNaN(checkpointInterval), $"checkpoint_interval must be a number of seconds, got NaN.");
        TimeSpan interval = TimeSpan.FromSeconds(Math.Clamp(checkpointInterval, -int.MaxValue, int.MaxValue));
        options = options with { CheckpointInterval = interval, OnStep = Told(onStep), OnEpoch = Told(onEpoch) };
        return new(trainer, data, validation, options with { CancellationToken = canceller?.Token ?? default });
    }

    public static CancellationTokenSource Canceller() => new();

    public static void Cancel(CancellationTokenSource canceller) => canceller.Cancel();

    public static (int, int, int?, bool, IReadOnlyDictionary<string, double>)? Advance(FitRun run) =>
        run.Advance(Stretch) is { } progress
            ? (progress.Epoch, progress.Done, progress.Batches, progress.EpochEnded, progress.Measures)
            : null;

    public static IEnumerable<(string, IReadOnlyList<double>)> History(FitRun run) =>
        run.History.Names.Select(name => (name, run.History[name]));

    public static BatchLoop BeginEvaluation(Trainer trainer, IData data, Metric[] metrics, int batchSize) =>
        trainer.BeginEvaluation(data, metrics, batchSize);

    /// <summary>Null until the pass is finished.</summary>
    public static IReadOnlyDictionary<string, double>? Evaluate(BatchLoop pass) => pass.Advance(Stretch) ? null : pass.Means();

    public static ICommunicator Communicator(int rank, int size, PythonFunction sum, PythonFunction broadcast) =>
        new PythonCommunicator(rank, size, sum, broadcast);

    private static Measure Measured(string name, PythonFunction function) => new(
        name,
        (predictions, targets) => Conversions.To<NDarray>(function.Call<object?>(predictions, targets), $"The {name}"),
        IsBuiltIn: false);

    private static Action<FitEvent>? Told(PythonFunction? callback) => callback is null ? null : news =>
    {
        if (callback.Call<bool>(news.Epoch, news.Step, news.Values))
        {
            news.Stop();
        }
    };

    private sealed class PythonCommunicator(int rank, int size, PythonFunction sum, PythonFunction broadcast) : ICommunicator
    {
        public int Rank => rank;

        public int Size => size;

        public void Sum(NDarray buffer) => sum.Call<object?>(buffer);

        public void Broadcast(NDarray buffer) => broadcast.Call<object?>(buffer);
    }
}
