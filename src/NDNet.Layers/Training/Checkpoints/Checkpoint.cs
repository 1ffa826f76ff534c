using System.Diagnostics;
using System.Globalization;
using NDNet.Autograd;
using NDNet.IO;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>The file from which a run resumes. Of several ranks, only the first reads and writes it.</summary>
internal sealed class Checkpoint(string path, Trainer trainer, RunSettings settings, History history, EarlyStopping? stopping)
{
    private const string Setting = "setting.", Changed = "changed.", Carry = "carry.", Best = "best.", Series = "history.";
    private const string BatchesKey = "fit.batches", TotalsKey = "fit.totals", RatesKey = "fit.first_lr";

    /// <summary>A callback may change the working directory.</summary>
    private readonly string _path = SystemPath.Anchor(path);
    private double[] _firstRates = [.. RatesOf(trainer).Select(entry => entry.Rate)];
    private long _written = Stopwatch.GetTimestamp();

    /// <summary>The time since it was last written.</summary>
    public TimeSpan Age => Stopwatch.GetElapsedTime(_written);

    private bool IsOwner => trainer.Replicas is null or { Rank: 0 };

    public void Write(BatchLoop epoch)
    {
        if (!IsOwner)
        {
            return;
        }

        Dictionary<string, NDarray> tensors = TrainerState.Capture(trainer);
        tensors[BatchesKey] = epoch.Done;
        tensors[TotalsKey] = Vector(epoch.Totals);
        tensors[RatesKey] = Vector(_firstRates);
        foreach (string name in history.Names)
        {
            tensors[Series + name] = Vector(history[name]);
        }

        foreach (var (name, value) in stopping?.Best ?? [])
        {
            tensors[Best + name] = NDarray.Of(value);
        }

        foreach (var (layer, memory) in Memories())
        {
            foreach (var (name, value) in memory.Own.Values)
            {
                tensors[$"{Carry}{layer}.{name.Key}"] = NDarray.Of(value.Bare());
            }
        }

        var fields = settings.Values.ToDictionary(entry => Setting + entry.Key, entry => entry.Value);
        foreach (var (name, text) in RunSettings.Of(trainer).Where(entry => settings.Values.GetValueOrDefault(entry.Key) != entry.Value))
        {
            fields[Changed + name] = text;
        }

        Safetensors.Write(_path, tensors, Container.Checkpoint.Seal(tensors, fields));
        _written = Stopwatch.GetTimestamp();
    }

    /// <summary>Takes up the run in the file, if there is one. Nothing changes if it is refused.</summary>
    /// <param name="epoch">The loop that comes next.</param>
    /// <param name="epochs">How many epochs the run is to have.</param>
    public void Resume(BatchLoop epoch, int epochs)
    {
        Require(
            trainer.Replicas is null or { Size: 1 } || !trainer.Model.Inventory.IsStateful,
            $"fit: a checkpoint cannot hold the state that a stateful model carries on each of several ranks.");
        SavedState? saved = trainer.Replicas is { } replicas ? replicas.ReadOnce(Read) : Read();
        if (saved is null)
        {
            return;
        }

        List<string> lost = AcceptChanges(saved);
        string? difference = Difference(saved);
        Require(
            difference is null,
            $"fit: the checkpoint '{path}' is from another run: {difference}. Delete it to start afresh, or pass another path.");
        int done = saved.Tensors.GetValueOrDefault(Series + "loss")?.Shape is [var length] ? length : 0;
        long batches = saved.Whole(BatchesKey);
        Expect(
            batches >= 0 && batches <= epoch.MostBatches,
            $"The checkpoint is at batch {batches}, which an epoch does not have.");
        Require(
            done + Math.Sign(batches) <= epochs,
            $"fit: the checkpoint '{path}' has reached epoch {done + Math.Sign(batches)}, which is past epochs={epochs}.");
        double[] totals = Numbers(saved, TotalsKey, epoch.Totals.Length);
        var series = history.Names.ToDictionary(name => name, name => Numbers(saved, Series + name, done));
        Dictionary<string, Value> best = TrainerState.Weights(trainer).Where(entry => saved.Tensors.ContainsKey(Best + entry.Key))
            .ToDictionary(entry => entry.Key, entry => saved.Get(Best + entry.Key, entry.Value.Spec));

        TrainerState.Restore(trainer, saved);
        RestoreCarries(saved);
        epoch.Done = (int)batches;
        _firstRates = Numbers(saved, RatesKey, _firstRates.Length);
        totals.CopyTo(epoch.Totals, 0);
        for (int i = 0; i < done; i++)
        {
            history.Add(series.ToDictionary(entry => entry.Key, entry => entry.Value[i]));
        }

        stopping?.Best = best;
        stopping?.CatchUp();
        lost.ForEach(trainer.Warn);
    }

    private static IEnumerable<(string Name, double Rate)> RatesOf(Trainer trainer) =>
        trainer.Optimizers.SelectMany((optimizer, index) =>
            optimizer.Rates().Select(own => (TrainerState.Name(index, own.Name), own.Rate)));

    private static NDarray<double> Vector(IEnumerable<double> numbers) => ND.Array<double>([.. numbers]);

    private static double[] Numbers(SavedState saved, string name, int count) =>
        new NDarray<double>(saved.Get(name, new(DType.Float64, [count]))).ToArray();

    private static bool IsOptimizerOption(string key) =>
        key.StartsWith("optimizer.", StringComparison.Ordinal) && !key.EndsWith(".kind", StringComparison.Ordinal);

    /// <summary>An empty file is what a temporary name comes as.</summary>
    private SavedState? Read()
    {
        var file = new FileInfo(SystemPath.Target(_path));
        Require(!Directory.Exists(file.FullName), $"fit: the checkpoint '{path}' is a folder. Name a file.");
        if (!file.Exists || file.Length == 0)
        {
            return null;
        }

        SafetensorsFile contents = Container.Checkpoint.Check(Safetensors.ReadWhole(_path));
        return new(contents.Tensors, contents.Metadata);
    }

    /// <summary>
    /// A callback may have changed settings before the file was written. Those that have the changed value now count as the same
    /// run's, and for each other one this gives a warning.
    /// </summary>
    private List<string> AcceptChanges(SavedState saved)
    {
        List<string> warnings = [];
        foreach (var (name, now) in settings.Values.ToArray())
        {
            if (!saved.Fields.TryGetValue(Changed + name, out string? changed))
            {
                continue;
            }

            if (changed != now)
            {
                warnings.Add($"fit: {name} had been changed to {changed} when the checkpoint was written, but the run resumes with {now}.");
            }
            else if (saved.Fields.TryGetValue(Setting + name, out string? first))
            {
                settings.Values[name] = first;
            }
        }

        return warnings;
    }

    private string? Difference(SavedState saved)
    {
        var there = saved.Fields.Where(field => field.Key.StartsWith(Setting, StringComparison.Ordinal))
            .ToDictionary(field => field.Key[Setting.Length..], field => field.Value);

        // An optimizer may have gained an option since the file was written. And a file may list the properties that a user's
        // record added to AdamOptions, which have no effect on training.
        var here = new OrderedDictionary<string, string>(settings.Values);
        foreach (string key in here.Keys.Union(there.Keys).Where(IsOptimizerOption).ToArray())
        {
            if (!here.ContainsKey(key) || !there.ContainsKey(key))
            {
                here.Remove(key);
                there.Remove(key);
            }
        }

        if (RunSettings.Difference(here, there, "there") is { } difference)
        {
            return difference;
        }

        // A seed that was drawn gives way to the run's own.
        long seed = saved.Whole("trainer.seed");
        if (trainer.HasGivenSeed && seed != (long)trainer.Position.Seed)
        {
            return string.Create(CultureInfo.InvariantCulture, $"seed is {seed} there, but {(long)trainer.Position.Seed} here");
        }

        // A new process brings the first rate, and the same trainer the one that a callback may have set since.
        foreach (var ((name, _), first, rate) in RatesOf(trainer).Zip(Numbers(saved, RatesKey, _firstRates.Length), _firstRates))
        {
            if (rate != first && rate != saved.Get(name, new Spec(DType.Float64, [])).Item().Real)
            {
                return string.Create(CultureInfo.InvariantCulture, $"{name} is {first} there, but {rate} here");
            }
        }

        return null;
    }

    private IEnumerable<(string Path, LayerMemory Memory)> Memories() =>
        trainer.Model.Inventory.Layers.Select(entry => (entry.Path, entry.Layer.Memory)).DistinctBy(entry => entry.Memory);

    private void RestoreCarries(SavedState saved)
    {
        trainer.Model.ResetState();
        foreach (var (layer, memory) in Memories())
        {
            string prefix = $"{Carry}{layer}.";
            foreach (var (name, array) in saved.Tensors.Where(entry => entry.Key.StartsWith(prefix, StringComparison.Ordinal)))
            {
                string key = name[prefix.Length..];
                if (!key.Contains('.', StringComparison.Ordinal))
                {
                    Eager.Write(memory.Own.Get((memory, key), array.Value.Spec), array.Value);
                }
            }
        }
    }
}
