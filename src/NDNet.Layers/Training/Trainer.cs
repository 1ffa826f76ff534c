using System.Runtime.CompilerServices;
using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// Trains a model. Forward pass, backward pass and update are compiled into a plan for each shape of batch, which is then
/// replayed without allocating. A step that fails changes nothing. The parameters' <see cref="NDarray.Grad"/> is not used.
/// </summary>
public sealed partial class Trainer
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

    /// <param name="model">What to train.</param>
    /// <param name="loss">A loss of several predictions or targets.</param>
    /// <param name="optimizer">What updates the parameters.</param>
    /// <param name="options">The seed, the threads and the other ranks.</param>
    [OverloadResolutionPriority(-1)]
    public Trainer(Layer model, MultiOutputLoss loss, Optimizer optimizer, TrainerOptions? options = null)
        : this(model, loss, [optimizer], options)
    {
    }

    /// <param name="model">What to train.</param>
    /// <param name="loss">A loss of several predictions or targets.</param>
    /// <param name="optimizers">Each with parameters of its own.</param>
    /// <param name="options">The seed, the threads and the other ranks.</param>
    [OverloadResolutionPriority(-1)]
    public Trainer(Layer model, MultiOutputLoss loss, IEnumerable<Optimizer> optimizers, TrainerOptions? options = null)
        : this(model, (loss ?? throw new ArgumentNullException(nameof(loss))).Measure, optimizers, options)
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

    internal BatchLoop BeginEvaluation(IData data, IEnumerable<Metric> metrics, int batchSize) =>
        new(this, Runner(metrics, training: false), data, batchSize);

    internal StepRunner Runner(IEnumerable<Metric> metrics, bool training, bool inParts = false)
    {
        ArgumentNullException.ThrowIfNull(metrics);
        Measure[] given = [.. metrics.Select(metric => metric?.Measure ?? throw Errors.Value($"A metric is null."))];
        foreach (var same in given.GroupBy(measure => measure.Name))
        {
            Require(same.Count() == 1 || same.All(measure => measure.IsBuiltIn), $"Two metrics are named '{same.Key}'.");
        }

        var objective = new Objective(Model, [Loss, .. given.DistinctBy(measure => measure.Name)], inParts);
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
