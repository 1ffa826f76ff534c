using System.Runtime.CompilerServices;

namespace NDNet.Layers;

// Step, Fit and Evaluate, for each form in which data come.
public sealed partial class Trainer
{
    /// <summary>One update, in training mode.</summary>
    /// <returns>The loss before the update; NaN, with no update, if every label is ignored.</returns>
    /// <exception cref="NotFiniteNumberException">The loss or a gradient is not finite. Nothing was updated.</exception>
    public double Step(NDarray x, NDarray y) => Step(new StepBatch([Promotion.Given(x).Value, Promotion.Given(y).Value], 1, null));

    /// <summary>As <see cref="Step(NDarray, NDarray)"/>, for a model with several inputs.</summary>
    public double Step(IReadOnlyList<NDarray> x, NDarray y) => Step(Arguments.Of(x), [y]);

    /// <summary>As <see cref="Step(NDarray, NDarray)"/>, with the several targets of a <see cref="MultiOutputLoss"/>.</summary>
    [OverloadResolutionPriority(-1)]
    public double Step(IReadOnlyList<NDarray> x, IReadOnlyList<NDarray> y) => Step(Arguments.Of(x), Arguments.Of(y).Arrays);

    /// <summary>As <see cref="Step(NDarray, NDarray)"/>, on examples that may have sample weights.</summary>
    public double Step(Examples batch) => Step(DataOf(batch));

    /// <summary>Trains for some epochs, and leaves the model in evaluation mode.</summary>
    public History Fit(NDarray x, NDarray y, FitOptions options) => Fit([x], y, options);

    /// <summary>As <see cref="Fit(NDarray, NDarray, FitOptions)"/>, for a model with several inputs.</summary>
    public History Fit(IReadOnlyList<NDarray> x, NDarray y, FitOptions options) => Fit(new Examples(x, y), options);

    /// <summary>As <see cref="Fit(NDarray, NDarray, FitOptions)"/>, with the several targets of a <see cref="MultiOutputLoss"/>.</summary>
    [OverloadResolutionPriority(-1)]
    public History Fit(IReadOnlyList<NDarray> x, IReadOnlyList<NDarray> y, FitOptions options) => Fit(new Examples(x, y), options);

    /// <summary>As <see cref="Fit(NDarray, NDarray, FitOptions)"/>, on examples that may have sample weights.</summary>
    [OverloadResolutionPriority(-1)]
    public History Fit(Examples examples, FitOptions options)
    {
        ArgumentNullException.ThrowIfNull(options);
        Dataset data = DataOf(examples);
        return FitOn((options.SampleWeight is { } weights ? data.WithWeights(Column.Of(weights)) : data).Checked(), options);
    }

    /// <summary>As <see cref="Fit(NDarray, NDarray, FitOptions)"/>, on batches that are enumerated once for each epoch.</summary>
    public History Fit(IEnumerable<Examples> batches, FitOptions options)
    {
        ArgumentNullException.ThrowIfNull(options);
        Require(options.SampleWeight is null, $"Fit: SampleWeight goes with arrays. Give each batch its own Examples.SampleWeight.");
        return FitOn(BatchStream.Of(batches), options);
    }

    /// <summary>The mean of "loss", and of each metric, in evaluation mode.</summary>
    /// <param name="x">The inputs, one example a row.</param>
    /// <param name="y">The targets.</param>
    /// <param name="metrics">Names such as "accuracy", or metrics of your own.</param>
    /// <param name="batchSize">How many rows are computed at once.</param>
    public IReadOnlyDictionary<string, double> Evaluate(
        NDarray x, NDarray y, IEnumerable<Metric>? metrics = null, int batchSize = BatchLoop.EvaluationBatch) =>
        Evaluate([x], y, metrics, batchSize);

    /// <summary>As <see cref="Evaluate(NDarray, NDarray, IEnumerable{Metric}?, int)"/>, for a model with several inputs.</summary>
    public IReadOnlyDictionary<string, double> Evaluate(
        IReadOnlyList<NDarray> x, NDarray y, IEnumerable<Metric>? metrics = null, int batchSize = BatchLoop.EvaluationBatch) =>
        Evaluate(new Examples(x, y), metrics, batchSize);

    /// <summary>As <see cref="Evaluate(NDarray, NDarray, IEnumerable{Metric}?, int)"/>, with several targets or sample weights.</summary>
    [OverloadResolutionPriority(-1)]
    public IReadOnlyDictionary<string, double> Evaluate(
        Examples examples, IEnumerable<Metric>? metrics = null, int batchSize = BatchLoop.EvaluationBatch) =>
        EvaluateOn(DataOf(examples).Checked(), metrics, batchSize);

    /// <summary>As <see cref="Evaluate(NDarray, NDarray, IEnumerable{Metric}?, int)"/>, on batches.</summary>
    public IReadOnlyDictionary<string, double> Evaluate(IEnumerable<Examples> batches, IEnumerable<Metric>? metrics = null) =>
        EvaluateOn(BatchStream.Of(batches), metrics, BatchLoop.EvaluationBatch);

    internal double Step(Arguments x, NDarray[] y)
    {
        Require(x.Arrays.Length > 0 && y.Length > 0, $"Step: an input and a target are needed.");
        return Step(new StepBatch([.. x.Arrays.Concat(y).Select(array => Promotion.Given(array).Value)], y.Length, x.Names));
    }

    internal double Step(Dataset examples)
    {
        Batch batch = examples.Read(..);
        if (batch.IsWeighted)
        {
            _ = SampleWeights.Check(batch.Values[^1], 0);
        }

        return Step(new StepBatch(batch));
    }

    private static Dataset DataOf(Examples examples) => (examples ?? throw new ArgumentNullException(nameof(examples))).Data;

    private History FitOn(IData data, FitOptions options)
    {
        Require(options.Validation is null || options.ValidationBatches is null, $"Fit: give Validation or ValidationBatches, not both.");
        IData? validation = options.ValidationBatches is { } batches ? BatchStream.Of(batches) : options.Validation?.Data.Checked();
        using var run = new FitRun(this, data, validation, options);
        while (run.Advance(TimeSpan.MaxValue) is not null)
        {
        }

        return run.History;
    }

    private OrderedDictionary<string, double> EvaluateOn(IData data, IEnumerable<Metric>? metrics, int batchSize)
    {
        using BatchLoop loop = BeginEvaluation(data, metrics ?? [], batchSize);
        loop.Advance(TimeSpan.MaxValue);
        return loop.Means();
    }

    private double Step(StepBatch batch)
    {
        lock (_gate)
        {
            Run(_plain, Replicas is null ? batch : new(Shard(batch.ToBatch())));
            _plain.TakesLoneRows = Replicas is { Size: > 1 };
            return _plain.Scores.Values[0];
        }
    }

    private Batch Shard(Batch batch)
    {
        var all = new Dataset([.. batch.Values.Select(NDarray.Of).Select(Column.Of)], batch.Targets, null);
        Require(all.Rows > 0, $"There are no rows of data.");
        return batch with { Values = all.Read(Replicas!.Shard(0..all.Rows)).Values };
    }
}
