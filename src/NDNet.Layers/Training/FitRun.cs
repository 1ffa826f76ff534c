using System.Diagnostics;
using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>Where a run stands: within an epoch, counted from 1, with the means of its measures so far. Epoch 0 is the checks.</summary>
internal sealed record FitProgress(int Epoch, int Done, int? Batches, bool EpochEnded, IReadOnlyDictionary<string, double> Measures);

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

    /// <summary>False while a checkpoint would catch an epoch's end or a callback half done.</summary>
    private bool _settled;

    public FitRun(Trainer trainer, IData data, IData? validation, FitOptions options)
    {
        Require(options.Epochs >= 0, $"epochs must not be negative, got {options.Epochs}.");
        Require(
            options.CheckpointInterval >= TimeSpan.Zero,
            $"checkpoint_interval must not be negative, got {options.CheckpointInterval.TotalSeconds} seconds.");
        (_trainer, _data, _validation, _options) = (trainer, data, validation, options);
        Require(
            !Shuffles || !trainer.Model.Inventory.IsStateful,
            $"A stateful model's batches follow on from each other, so they cannot be shuffled. Pass shuffle=False.");
        (_training, _evaluation) = (trainer.Runner(options.Metrics, training: true), trainer.Runner(options.Metrics, training: false));
        History = new(_training.Names.Concat(validation is null ? [] : _training.Names.Select(name => History.ValidationPrefix + name)));
        _stopping = options.EarlyStopping is { } rule ? new(rule, History, options.Metrics) : null;
        (_epoch, _work) = (NewEpoch(), Work().GetEnumerator());
    }

    public History History { get; }

    private bool Shuffles => _options.Shuffle && _data is Dataset;

    /// <summary>Works until the time is up or an epoch ends. Returns null once the run has ended.</summary>
    public FitProgress? Advance(TimeSpan time)
    {
        long start = Stopwatch.GetTimestamp();
        do
        {
            // A rank that left by itself would leave the others waiting, so ranks vote on this in Tell.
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
        bool stops = false;
        bool watched = Anyone(_options.OnStep is not null || (_trainer.Replicas is not null && _options.CancellationToken.CanBeCanceled));
        while (!stops && History.Epochs < _options.Epochs && _stopping?.HasEnded != true)
        {
            foreach (bool stepped in _epoch.Walk(Shuffles ? _trainer.Order(((Dataset)_data).Rows) : null))
            {
                stops = stepped && watched && Tell(_options.OnStep, History.Epochs + 1, _training.Latest());
                if (stops || (stepped && _checkpoint?.Age >= _options.CheckpointInterval))
                {
                    _checkpoint?.Write(_epoch);
                }

                if (stops)
                {
                    break;
                }

                yield return null;
            }

            if (stops)
            {
                break;
            }

            BatchLoop? check = Validate();
            foreach (bool _ in check?.Walk(null) ?? [])
            {
                yield return null;
            }

            FitProgress ended = EndEpoch(check);
            stops = Tell(_options.OnEpoch, ended.Epoch, new OrderedDictionary<string, double>(ended.Measures));
            _checkpoint?.Write(_epoch);
            yield return ended;
        }

        // No rank goes on before the last checkpoint is there. That holds the latest weights, so that the run can be extended.
        _ = Anyone(false);
        _settled = false;
        if (_stopping is { Best.Count: > 0 })
        {
            TrainerState.SetWeights(_trainer, _stopping.Best);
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
        _begun = _settled = true;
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

        if (_stopping?.CatchUp() == true)
        {
            _stopping.Best = TrainerState.Weights(_trainer).ToDictionary(entry => entry.Key, Value (entry) => entry.Value.Clone());
        }

        var ended = new FitProgress(History.Epochs, _epoch.Done, _epoch.Batches, EpochEnded: true, measures);
        _epoch = NewEpoch();
        return ended;
    }

    /// <summary>Runs a callback. Returns whether the run is to stop.</summary>
    private bool Tell(Action<FitEvent>? callback, int epoch, IReadOnlyDictionary<string, double> values)
    {
        var news = new FitEvent(epoch, _trainer.Position.Steps, values);
        _settled = false;
        callback?.Invoke(news);
        _settled = true;
        if (_trainer.Replicas is not { } replicas)
        {
            return news.Stops;
        }

        double[] votes = [news.Stops ? 1 : 0, _options.CancellationToken.IsCancellationRequested ? 1 : 0];
        replicas.Sum(votes);
        if (votes[1] > 0)
        {
            _checkpoint?.Write(_epoch);
            _ = Anyone(false);
            throw new OperationCanceledException(_options.CancellationToken);
        }

        return votes[0] > 0;
    }

    private bool Anyone(bool says) => _trainer.Replicas?.Any(says) ?? says;

    private BatchLoop NewEpoch() => new(_trainer, _training, _data, _options.BatchSize);

    private BatchLoop? Validate() => _validation is null ? null : new(_trainer, _evaluation, _validation, _options.BatchSize);
}
