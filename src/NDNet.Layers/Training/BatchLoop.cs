using System.Diagnostics;
using NDNet.Autograd;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>One walk through some data, batch by batch, which averages the measures. It can pause between batches.</summary>
internal sealed class BatchLoop : IDisposable
{
    public const int EvaluationBatch = 256;

    private readonly Trainer _trainer;
    private readonly StepRunner _runner;
    private readonly IData _data;
    private readonly int _batchSize;
    private readonly int _accumulate;

    /// <summary>How many batches a data set is cut into.</summary>
    private readonly int _parts;
    private IEnumerator<bool>? _walk;
    private bool _skipped;

    public BatchLoop(Trainer trainer, StepRunner runner, IData data, int batchSize, int accumulate = 1)
    {
        Require(batchSize > 0, $"batch_size must be positive, got {batchSize}.");
        Require(accumulate > 0, $"accumulate must be positive, got {accumulate}.");
        _trainer = trainer;
        _runner = runner;
        _data = data;
        _batchSize = batchSize;
        _accumulate = accumulate;
        Totals = new double[2 * runner.Scores.Values.Length];
        if (data is not Dataset set)
        {
            Batches = ((BatchStream)data).Count is { } count ? (int)Kernel.CeilDiv(count, accumulate) : null;
            return;
        }

        Require(set.Rows > 0, $"There are no rows of data.");
        _parts = (set.Rows - 1) / batchSize + 1;
        Require(
            !trainer.Model.Inventory.IsStateful || _parts == 1 || set.Rows % batchSize == 0,
            $"A stateful model needs batches of one size, but {set.Rows} rows do not divide into batches of {batchSize}.");

        // One row has no batch statistics, so a lone last row joins the batch before it.
        if (runner.Trains && _parts > 1 && set.Rows % batchSize == 1
            && trainer.Model.Inventory.Layers.Exists(entry => entry.Layer.UsesBatchStatistics))
        {
            _parts--;
        }

        Batches = (_parts - 1) / accumulate + 1;
    }

    /// <summary>Null if the data do not say. Here and in <see cref="Done"/>, the batches that make one step count as one.</summary>
    public int? Batches { get; }

    /// <summary>A stream may run past its own count, or be outlasted by another rank's.</summary>
    public int MostBatches => _data is Dataset ? Batches!.Value : int.MaxValue;

    /// <summary>The batches behind it. A loop that is resumed starts after them.</summary>
    public int Done { get; set; }

    /// <summary>For each measure, the weighted sum of its values so far and then the sum of the weights.</summary>
    public double[] Totals { get; }

    /// <summary>Goes on until the time is up. Returns whether there is more to do.</summary>
    public bool Advance(TimeSpan time)
    {
        long start = Stopwatch.GetTimestamp();
        _walk ??= Walk(null).GetEnumerator();
        while (_walk.MoveNext())
        {
            if (Stopwatch.GetElapsedTime(start) >= time)
            {
                return true;
            }
        }

        return false;
    }

    /// <summary>Pauses after each batch, and says whether it made a step or was only passed over.</summary>
    public IEnumerable<bool> Walk(RowOrder? order)
    {
        _runner.Rewind();
        bool together = _runner.Trains && _trainer.Replicas is not null;
        int passed = _data is Dataset ? 0 : Done;
        using IEnumerator<Batch> batches = Source(order).GetEnumerator();
        while (batches.MoveNext())
        {
            if (passed > 0)
            {
                passed--;
                _ = Parts(batches, Generator.Current).Count();
                yield return false;
                continue;
            }

            Outcome outcome = _accumulate > 1 ? RunInParts(batches) : RunAndRelease(batches.Current, together);
            Done++;
            yield return outcome == Outcome.Done;
        }

        // One of several ranks may have run out early, and then have counted the others' steps.
        Require(
            passed == 0 || _trainer.Replicas is { Size: > 1 },
            $"fit: the checkpoint is at batch {Done} of an epoch, but the iterable gave only {Done - passed}.");

        // A rank whose stream has ended takes part in the others' steps until all have.
        while (together && _data is BatchStream)
        {
            Outcome outcome = Run(Batch.None);
            if (outcome == Outcome.Exhausted)
            {
                break;
            }

            Done++;
            yield return outcome == Outcome.Done;
        }

        if (!_runner.Trains)
        {
            _trainer.Replicas?.Sum(Totals);
        }

        Require(
            _data is Dataset || Done > 0 || Totals[1] > 0,
            $"The iterable gave no batches. It is empty, or it can be gone through only once.");
        if (_skipped && Totals[1] == 0)
        {
            throw new NotFiniteNumberException("fit: every label is ignored or has no weight, so there is nothing to learn.", double.NaN);
        }
    }

    /// <summary>Looks for what would fail later, without changing anything, and pauses often.</summary>
    /// <param name="source">What the data are called in messages.</param>
    public IEnumerable<int> Inspect(string source)
    {
        if (_data is not Dataset set)
        {
            yield break;
        }

        // A rank with no share of the first batch must find the same faults, or it would go on and wait for the others.
        Batch first = Source(null).First();
        if (first.Rows == 0)
        {
            first = set.Read(0..Math.Min(_batchSize, set.Rows));
        }

        foreach (LabelRule rule in _runner.Labels(first))
        {
            foreach (var (start, rows) in set.Columns[rule.Column].Chunks())
            {
                rule.Check(rows, start, source);
                yield return start;
            }
        }

        if (!_runner.Trains)
        {
            Run(first);
        }
    }

    /// <summary>Each measure's mean so far.</summary>
    public OrderedDictionary<string, double> Means() =>
        new(_runner.Names.Select((name, i) => KeyValuePair.Create(name, Totals[2 * i] / Totals[2 * i + 1])));

    public void Dispose() => _walk?.Dispose();

    /// <summary>A rank's share of each batch of a data set, or the whole of each batch of its own stream.</summary>
    private IEnumerable<Batch> Source(RowOrder? order) => _data is Dataset set
        ? Enumerable.Range(0, _parts).Skip(Done == Batches ? _parts : Done * _accumulate)
            .Select(part => set.Read(OwnRows(set, part), order))
        : ((BatchStream)_data).Batches.Select(batch => batch.Read(..));

    private Range OwnRows(Dataset set, int index)
    {
        int end = index == _parts - 1 ? set.Rows : (index + 1) * _batchSize;
        Range rows = (index * _batchSize)..end;
        if (_trainer.Replicas is not { } replicas)
        {
            return rows;
        }

        // Carried state belongs to its rows, which must stay with one rank.
        if (_runner.Trains || _trainer.Model.Inventory.IsStateful)
        {
            return replicas.Shard(rows);
        }

        // Evaluation deals out whole batches, so that a measure which is no mean comes out as in one process.
        return index % replicas.Size == replicas.Rank ? rows : 0..0;
    }

    /// <summary>The current batch and the others of its step, each released once it has been used.</summary>
    /// <param name="batches">Is left at the last of them.</param>
    /// <param name="generator">For the code that makes the batches, which must not draw the step's random numbers.</param>
    private IEnumerable<Batch> Parts(IEnumerator<Batch> batches, Generator generator)
    {
        int taken = 0;
        do
        {
            yield return batches.Current;
            batches.Current.Release();
            taken++;
        }
        while (taken < _accumulate && MoveNext());

        bool MoveNext()
        {
            using Generator.Scope scope = generator.Use();
            return batches.MoveNext();
        }
    }

    private Outcome RunInParts(IEnumerator<Batch> batches) =>
        Run(new StepBatch { Parts = Parts(batches, Generator.Current).Select(Prepared) });

    private Outcome RunAndRelease(Batch batch, bool evenIfEmpty)
    {
        Outcome outcome = batch.Rows > 0 || evenIfEmpty ? Run(batch) : Outcome.NoRows;
        batch.Release();
        return outcome;
    }

    private Outcome Run(Batch batch) => Run(new StepBatch(Prepared(batch)));

    private Batch Prepared(Batch batch)
    {
        using Ledger.DeferScope warm = Ledger.Defer();
        if (batch.IsWeighted && _data is BatchStream)
        {
            _ = SampleWeights.Check(batch.Values[^1], 0);
        }

        ConvertFloatLabels(batch);
        return batch;
    }

    private Outcome Run(StepBatch batch)
    {
        using Ledger.DeferScope warm = Ledger.Defer();
        _runner.TakesLoneRows |= Done > 0;
        Outcome outcome = _trainer.Run(_runner, batch);
        _skipped |= outcome == Outcome.NoLabels;
        if (outcome == Outcome.Done)
        {
            AddToTotals(_runner.Scores);
        }

        return outcome;
    }

    /// <summary>Replaces the batch's class indices that are floats with integers.</summary>
    private void ConvertFloatLabels(Batch batch)
    {
        Value[] values = batch.Values;
        if (batch.Rows == 0 || !Array.Exists(values[^batch.Targets..], target => target.DType.IsFloat()))
        {
            return;
        }

        foreach (LabelRule rule in _runner.Labels(batch))
        {
            if (rule.Column < values.Length && values[rule.Column].DType.IsFloat())
            {
                rule.Check(NDarray.Of(values[rule.Column]), 0, "a batch");
                values[rule.Column] = (Value)values[rule.Column].AsType(DType.Int64);
            }
        }
    }

    private void AddToTotals(Scores scores)
    {
        for (int i = 0; i < scores.Values.Length; i++)
        {
            // The mean of no labels is NaN.
            if (scores.Weights[i] != 0)
            {
                Totals[2 * i] += scores.Values[i] * scores.Weights[i];
                Totals[2 * i + 1] += scores.Weights[i];
            }
        }
    }
}
