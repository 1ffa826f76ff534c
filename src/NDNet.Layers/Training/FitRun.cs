using System.Diagnostics;
using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>
/// The loop of <c>Fit</c>. Its caller pulls it along in short stretches, so that Python can draw progress and be
/// interrupted.
/// </summary>
internal sealed class FitRun : IDisposable
{
    private readonly Trainer _trainer;
    private readonly IData _data;
    private readonly IData? _validation;
    private readonly FitOptions _options;
    private readonly StepRunner _training;
    private readonly StepRunner _evaluation;
    private readonly EarlyStopping? _stopping;
    private readonly IEnumerator<FitProgress?> _work;
    private Checkpoint? _checkpoint;
    private BatchLoop _epoch;
    private bool _begun;
    private bool _warnedOfParts;

    /// <summary>Whether a callback, on any rank, has asked to stop.</summary>
    private bool _stopped;

    /// <summary>False while a checkpoint would catch an epoch's end or a callback half done.</summary>
    private bool _settled;

    public FitRun(Trainer trainer, IData data, IData? validation, FitOptions options)
    {
        Require(options.Epochs >= 0, $"epochs must not be negative, got {options.Epochs}.");
        Require(
            options.CheckpointInterval >= TimeSpan.Zero,
            $"checkpoint_interval must not be negative, got {options.CheckpointInterval.TotalSeconds} seconds.");
        _trainer = trainer;
        _data = data;
        _validation = validation;
        _options = options;
        Require(
            !Shuffles || !trainer.Model.Inventory.IsStateful,
            $"A stateful model's batches follow on from each other, so they cannot be shuffled. Pass shuffle=False.");
        _training = trainer.Runner(options.Metrics, training: true, inParts: options.Accumulate > 1);
        _evaluation = trainer.Runner(options.Metrics, training: false);
        History = new(_training.Names.Concat(validation is null ? [] : _training.Names.Select(name => History.ValidationPrefix + name)));
        _stopping = options.EarlyStopping is { } rule ? new(rule, History, options.Metrics) : null;
        _epoch = NewEpoch();
        _work = Work().GetEnumerator();
    }

    public History History { get; }

    private bool Shuffles => _options.Shuffle && _data is Dataset;

    /// <summary>Works until the time is up or an epoch ends. Returns null once the run has ended.</summary>
    public FitProgress? Advance(TimeSpan time)
    {
        long start = Stopwatch.GetTimestamp();
        do
        {
            // A rank that left by itself would leave the others waiting, so ranks vote on this in Notify.
            if (_trainer.Replicas is null && _options.CancellationToken.IsCancellationRequested)
            {
                Suspend();
                _options.CancellationToken.ThrowIfCancellationRequested();
            }

            if (!_work.MoveNext())
            {
                return null;
            }
        }
        while (_work.Current is null && Stopwatch.GetElapsedTime(start) < time);
        return _work.Current ?? new(_begun ? History.Epochs + 1 : 0, _epoch.Done, _epoch.Batches, EpochEnded: false, _epoch.Means());
    }

    /// <summary>Keeps what an interrupted run has done. One rank among several may have been cut off within a step.</summary>
    public void Suspend()
    {
        if (_settled && _trainer.Replicas is null)
        {
            _checkpoint?.Write(_epoch);
        }
    }

    /// <summary>However a run ends, the model is left ready to predict.</summary>
    public void Dispose()
    {
        _work.Dispose();
        _epoch.Dispose();
        if (_begun)
        {
            _trainer.Model.Eval();
        }

        // Else runs that are each cut short would all train on the same first rows.
        if (Shuffles && _epoch.Done > 0)
        {
            _trainer.Reshuffle();
        }
    }

    /// <summary>Pauses after each small piece of work, and reports the end of each epoch.</summary>
    private IEnumerable<FitProgress?> Work()
    {
        var settings = new RunSettings(_trainer, _data, _validation, _options, _stopping);
        IEnumerable<int> checks = _epoch.Inspect("the training data").Concat(Validate()?.Inspect("the validation data") ?? []);
        foreach (int _ in checks.Concat(settings.Read()))
        {
            yield return null;
        }

        Begin(settings);

        // Only some ranks may have a callback or a token, and each of them may ask to stop.
        bool mayCancel = _trainer.Replicas is not null && _options.CancellationToken.CanBeCanceled;
        bool watchesSteps = Anyone(_options.OnStep is not null || mayCancel);
        while (!_stopped && History.Epochs < _options.Epochs && _stopping?.HasEnded != true)
        {
            foreach (FitProgress? progress in Epoch(watchesSteps))
            {
                yield return progress;
            }
        }

        // The last checkpoint holds the latest weights, and not the best, so that the run can be extended.
        WaitForAllRanks();
        _settled = false;
        if (_stopping is { Best.Count: > 0 })
        {
            TrainerState.SetWeights(_trainer, _stopping.Best);
        }
    }

    /// <summary>Trains for an epoch, or what is left of it, and validates. It ends early if a step's callback asks to stop.</summary>
    private IEnumerable<FitProgress?> Epoch(bool watchesSteps)
    {
        RowOrder? order = Shuffles ? _trainer.Order(((Dataset)_data).Rows) : null;
        foreach (bool stepped in _epoch.Walk(order))
        {
            if (stepped)
            {
                AfterStep(watchesSteps);
            }

            if (_stopped)
            {
                yield break;
            }

            yield return null;
        }

        BatchLoop? check = Validate();
        foreach (bool _ in check?.Walk(null) ?? [])
        {
            yield return null;
        }

        FitProgress ended = EndEpoch(check);
        Notify(_options.OnEpoch, ended.Epoch, new OrderedDictionary<string, double>(ended.Measures));
        _checkpoint?.Write(_epoch);
        yield return ended;
    }

    private void AfterStep(bool isWatched)
    {
        if (_training.LossNeedsWholeBatch && !_warnedOfParts)
        {
            _warnedOfParts = true;
            _trainer.Warn(
                "fit: the loss is not a sum or a mean over the rows, or it adds up means that leave out different elements. So with "
                + "accumulate the update is not that of one large batch: it follows the mean of the batches' losses.");
        }

        if (isWatched)
        {
            Notify(_options.OnStep, History.Epochs + 1, _training.Latest());
        }

        if (_stopped || _checkpoint?.Age >= _options.CheckpointInterval)
        {
            _checkpoint?.Write(_epoch);
        }
    }

    private void Begin(RunSettings settings)
    {
        _trainer.Replicas?.RequireSame(settings.ForRanks());
        _trainer.Synchronize();
        if (_options.Checkpoint is { } path)
        {
            _checkpoint = new(path, _trainer, settings, History, _stopping);
            _checkpoint.Resume(_epoch, _options.Epochs);
        }

        _training.TakesLoneRows = History.Epochs > 0;
        _begun = true;
        _settled = true;
    }

    private FitProgress EndEpoch(BatchLoop? check)
    {
        _settled = false;
        OrderedDictionary<string, double> measures = _epoch.Means();
        foreach (var (name, value) in check?.Means() ?? [])
        {
            measures[History.ValidationPrefix + name] = value;
        }

        History.Add(measures);
        _trainer.EndEpoch();
        if (Shuffles)
        {
            _trainer.Reshuffle();
        }

        bool isBest = _stopping?.CatchUp() ?? false;
        if (isBest)
        {
            _stopping!.Best = TrainerState.Weights(_trainer).ToDictionary(entry => entry.Key, Value (entry) => entry.Value.Clone());
        }

        var ended = new FitProgress(History.Epochs, _epoch.Done, _epoch.Batches, EpochEnded: true, measures);
        _epoch = NewEpoch();
        return ended;
    }

    /// <summary>Runs a callback, and finds out whether any rank wants to stop or has been cancelled.</summary>
    private void Notify(Action<FitEvent>? callback, int epoch, IReadOnlyDictionary<string, double> values)
    {
        var news = new FitEvent(epoch, _trainer.Position.Steps, values);
        _settled = false;
        callback?.Invoke(news);
        _settled = true;
        if (_trainer.Replicas is not { } replicas)
        {
            _stopped = news.Stops;
            return;
        }

        const int Stop = 0, Cancel = 1;
        double[] votes = [news.Stops ? 1 : 0, _options.CancellationToken.IsCancellationRequested ? 1 : 0];
        replicas.Sum(votes);
        if (votes[Cancel] > 0)
        {
            _checkpoint?.Write(_epoch);
            WaitForAllRanks();
            throw new OperationCanceledException(_options.CancellationToken);
        }

        _stopped = votes[Stop] > 0;
    }

    private bool Anyone(bool says) => _trainer.Replicas?.Any(says) ?? says;

    /// <summary>So that no rank goes on before the first has written the checkpoint.</summary>
    private void WaitForAllRanks() => _ = Anyone(false);

    private BatchLoop NewEpoch() => new(_trainer, _training, _data, _options.BatchSize, _options.Accumulate);

    private BatchLoop? Validate() => _validation is null ? null : new(_trainer, _evaluation, _validation, _options.BatchSize);
}
