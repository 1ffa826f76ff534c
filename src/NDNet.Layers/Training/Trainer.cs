using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// Trains a model. Forward pass, backward pass and update are compiled into a plan for each shape of batch, which is then
/// replayed without allocating. A step that fails changes nothing. The parameters' <see cref="NDarray.Grad"/> is not used.
/// </summary>
public sealed class Trainer
{
    /// <summary>Ranks draw different amounts, so each step of theirs starts at a multiple of this.</summary>
    private const ulong DrawsPerStep = 1 << 24;
    private const ushort ShuffleStream = 1;

    private readonly Lock _gate = new();
    private readonly Backend _backend;
    private readonly TrainerOptions _options;
    private readonly StepRunner _plain;
    private readonly GradientExchange? _exchange;
    private readonly DeviceRecovery? _recovery;
    private Generator _noise;
    private ulong _shuffles;
    private long _steps;
    private bool _warned;

    /// <param name="model">What to train.</param>
    /// <param name="loss">One of <see cref="Losses"/>, or any function made of array functions that gives one number.</param>
    /// <param name="optimizer">What updates the parameters.</param>
    /// <param name="options">The seed, the threads and the other ranks.</param>
    public Trainer(Layer model, Func<NDarray, NDarray, NDarray> loss, Optimizer optimizer, TrainerOptions? options = null)
        : this(model, loss, [optimizer], options)
    {
    }

    /// <param name="model">What to train.</param>
    /// <param name="loss">One of <see cref="Losses"/>, or any function made of array functions that gives one number.</param>
    /// <param name="optimizers">Each with parameters of its own.</param>
    /// <param name="options">The seed, the threads and the other ranks.</param>
    public Trainer(
        Layer model, Func<NDarray, NDarray, NDarray> loss, IEnumerable<Optimizer> optimizers, TrainerOptions? options = null)
        : this(model, Losses.Measured(loss ?? throw new ArgumentNullException(nameof(loss))), optimizers, options)
    {
    }

    internal Trainer(Layer model, Measure loss, IEnumerable<Optimizer> optimizers, TrainerOptions? options)
    {
        ArgumentNullException.ThrowIfNull(model);
        ArgumentNullException.ThrowIfNull(optimizers);
        Model = model;
        Loss = loss;
        Optimizers = [.. optimizers];
        _options = options ?? new();
        Require(Optimizers.Length > 0 && !Optimizers.Contains(null), $"Trainer: an optimizer is needed.");
        Value[] trained = [.. Optimizer.Trained(Optimizers)];
        Require(
            trained.Distinct().Count() == trained.Length,
            $"Trainer: a parameter belongs to more than one optimizer, so it would be updated twice.");
        _ = Workers.Check(_options.Threads ?? 1);
        _backend = (_options.Device ?? Device.Cpu).Backend;
        _recovery = _options.Device?.Remote is { } device ? new(this, device) : null;
        Replicas = _options.Communicator is { } link ? new(link) : null;
        _exchange = Replicas is null ? null : new(Replicas, Optimizer.SlotsOf(Optimizers));
        _noise = Noise((ulong?)_options.Seed ?? Generator.Current.Next().Block(0).Low);
        _plain = new(_backend, new(Model, [Loss]), Optimizers, _exchange, WarnOfUntraceable);
        Replicas?.RequireSame(RunSettings.Of(this));
        Synchronize();
    }

    internal Layer Model { get; }

    internal Measure Loss { get; }

    internal Optimizer[] Optimizers { get; }

    internal Replicas? Replicas { get; }

    internal bool HasGivenSeed => _options.Seed is not null;

    internal TrainerPosition Position
    {
        get => new(_noise.Seed, _noise.Draws, _shuffles, _steps);
        set
        {
            _noise = Noise(value.Seed);
            _noise.Draws = value.Draws;
            _shuffles = value.Shuffles;
            _steps = value.Steps;
        }
    }

    /// <summary>One update, in training mode.</summary>
    /// <returns>The loss before the update; NaN, with no update, if every label is ignored.</returns>
    /// <exception cref="NotFiniteNumberException">The loss or a gradient is not finite. Nothing was updated.</exception>
    public double Step(NDarray x, NDarray y) => Step([Promotion.Given(x).Value, Promotion.Given(y).Value], 1, null);

    /// <summary>As <see cref="Step(NDarray, NDarray)"/>, for a model with several inputs.</summary>
    public double Step(IReadOnlyList<NDarray> x, NDarray y) => Step(Arguments.Of(x), [y]);

    /// <summary>Trains for some epochs, and leaves the model in evaluation mode.</summary>
    public History Fit(NDarray x, NDarray y, FitOptions options) => Fit([x], y, options);

    /// <summary>As <see cref="Fit(NDarray, NDarray, FitOptions)"/>, for a model with several inputs.</summary>
    public History Fit(IReadOnlyList<NDarray> x, NDarray y, FitOptions options) => Fit(new Examples(x, y).Data, options);

    /// <summary>As <see cref="Fit(NDarray, NDarray, FitOptions)"/>, on batches that are enumerated once for each epoch.</summary>
    public History Fit(IEnumerable<Examples> batches, FitOptions options) => Fit(BatchStream.Of(batches), options);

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
        Evaluate(new Examples(x, y).Data, metrics, batchSize);

    /// <summary>As <see cref="Evaluate(NDarray, NDarray, IEnumerable{Metric}?, int)"/>, on batches.</summary>
    public IReadOnlyDictionary<string, double> Evaluate(IEnumerable<Examples> batches, IEnumerable<Metric>? metrics = null) =>
        Evaluate(BatchStream.Of(batches), metrics, BatchLoop.EvaluationBatch);

    internal double Step(Arguments x, NDarray[] y) =>
        Step([.. x.Arrays.Concat(y).Select(array => Promotion.Given(array).Value)], y.Length, x.Names);

    internal BatchLoop BeginEvaluation(IData data, IEnumerable<Metric> metrics, int batchSize) =>
        new(this, Runner(metrics, training: false), data, batchSize);

    internal StepRunner Runner(IEnumerable<Metric> metrics, bool training)
    {
        ArgumentNullException.ThrowIfNull(metrics);
        Measure[] given = [.. metrics.Select(metric => metric?.Measure ?? throw Errors.Value($"A metric is null."))];
        foreach (var same in given.GroupBy(measure => measure.Name))
        {
            Require(same.Count() == 1 || same.All(measure => measure.IsBuiltIn), $"Two metrics are named '{same.Key}'.");
        }

        var objective = new Objective(Model, [Loss, .. given.DistinctBy(measure => measure.Name)]);
        return new(_backend, objective, training ? Optimizers : [], training ? _exchange : null, WarnOfUntraceable);
    }

    /// <summary>The order of the rows in the epoch that is under way.</summary>
    internal RowOrder Order(int rows) => new(rows, new(_noise.Seed, ShuffleStream) { Draws = _shuffles });

    /// <summary>Moves on to another order of the rows.</summary>
    internal void Reshuffle()
    {
        lock (_gate)
        {
            _shuffles++;
        }
    }

    internal void Warn(string message) => (_options.OnWarning ?? Warnings.Warn)(message);

    internal void EndEpoch()
    {
        lock (_gate)
        {
            Array.ForEach(Optimizers, optimizer => optimizer.EndEpoch());
            _recovery?.BringHome();
        }
    }

    /// <summary>Gives every rank the weights, the optimizers' state and the seed of rank 0.</summary>
    internal void Synchronize()
    {
        if (Replicas is null)
        {
            return;
        }

        SavedState state = Replicas.Share(new(TrainerState.Capture(this), new Dictionary<string, string>()))!;
        if (Replicas.Rank > 0)
        {
            TrainerState.Restore(this, state);
        }
    }

    internal Outcome Run(StepRunner runner, StepBatch batch)
    {
        if (_recovery is null)
        {
            return RunOnce(runner, batch);
        }

        lock (_gate)
        {
            return _recovery.Run(runner, batch);
        }
    }

    /// <summary>Runs one batch with this trainer's random numbers and threads.</summary>
    internal Outcome RunOnce(StepRunner runner, StepBatch batch)
    {
        lock (_gate)
        {
            using Ledger.DeferScope warm = Ledger.Defer();
            using Generator.Scope noise = _noise.Use();
            using Workers.Limit threads = Workers.Use(_options.Threads);
            bool isDistributed = Replicas is { Size: > 1 } && runner.Trains;
            SharedStatistics? statistics = isDistributed ? new(Model) : null;
            ulong drawsBefore = _noise.Draws;

            // Neither a failed step nor an evaluation may change what later steps draw.
            ulong drawsAfter = drawsBefore;
            try
            {
                Outcome outcome = runner.Run(batch);
                if (outcome == Outcome.NotFinite)
                {
                    throw NotFinite(runner.Scores);
                }

                if (outcome == Outcome.Done && runner.Trains)
                {
                    _steps++;
                    drawsAfter = isDistributed ? drawsBefore + DrawsPerStep : _noise.Draws;
                    statistics?.Average(Replicas!, _exchange!.RowShare);
                }

                return outcome;
            }
            finally
            {
                _noise.Draws = drawsAfter;
            }
        }
    }

    private History Fit(IData data, FitOptions options)
    {
        ArgumentNullException.ThrowIfNull(options);
        Require(options.Validation is null || options.ValidationBatches is null, $"Fit: give Validation or ValidationBatches, not both.");
        IData? validation = options.ValidationBatches is { } batches ? BatchStream.Of(batches) : options.Validation?.Data;
        using var run = new FitRun(this, data, validation, options);
        while (run.Advance(TimeSpan.MaxValue) is not null)
        {
        }

        return run.History;
    }

    private OrderedDictionary<string, double> Evaluate(IData data, IEnumerable<Metric>? metrics, int batchSize)
    {
        using BatchLoop loop = BeginEvaluation(data, metrics ?? [], batchSize);
        loop.Advance(TimeSpan.MaxValue);
        return loop.Means();
    }

    private double Step(ReadOnlySpan<Value> batch, int targets, string[]? names)
    {
        lock (_gate)
        {
            Run(_plain, new(Replicas is null ? batch : Shard([.. batch], targets), targets, names));
            _plain.TakesLoneRows = Replicas is { Size: > 1 };
            return _plain.Scores.Values[0];
        }
    }

    private Value[] Shard(Value[] batch, int targets)
    {
        var all = new Dataset([.. batch.Select(NDarray.Of).Select(Column.Of)], targets, null);
        Require(all.Rows > 0, $"There are no rows of data.");
        return all.Read(Replicas!.Shard(0..all.Rows)).Values;
    }

    /// <summary>Each rank has a stream of its own, so that no two drop the same units.</summary>
    private Generator Noise(ulong seed) => new(seed, (ushort)(Replicas is { Rank: > 0 } ? ShuffleStream + Replicas.Rank : 0));

    private NotFiniteNumberException NotFinite(Scores scores)
    {
        double loss = scores.Values[0];
        string fault = double.IsFinite(loss)
            ? "a gradient is not finite, or too large to square,"
            : $"the loss is {(double.IsNaN(loss) ? "NaN" : "infinite")}";
        const string Advice = "Look for NaN or huge values in the data, or lower the learning rate.";
        return new(FormattableString.Invariant($"Trainer: {fault} at step {_steps + 1}, so nothing was updated. {Advice}"), loss);
    }

    private void WarnOfUntraceable(string reason)
    {
        if (!_warned)
        {
            _warned = true;
            Warn(Untraceable.Warning(_backend, reason));
        }
    }
}
