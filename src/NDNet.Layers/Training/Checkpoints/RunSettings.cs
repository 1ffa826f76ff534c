using System.IO.Hashing;
using System.Text;
using static System.FormattableString;

namespace NDNet.Layers;

/// <summary>What makes two runs the same run, as texts under the names by which a message tells where they differ.</summary>
internal sealed class RunSettings(Trainer trainer, IData data, IData? validation, FitOptions options, EarlyStopping? stopping)
{
    public OrderedDictionary<string, string> Values { get; } = [];

    public static OrderedDictionary<string, string> Of(Trainer trainer)
    {
        OrderedDictionary<string, string> values = new() { ["loss"] = trainer.Loss.Description };
        foreach (var (path, layer) in trainer.Model.Inventory.Layers)
        {
            values[path.Length == 0 ? "model" : $"layer {path}"] =
                $"{layer.Kind}({Invariant(layer.Settings)}){(layer.Trainable ? "" : ", frozen")}";
        }

        // A loaded layer has no settings to show: they are in its file's graph.
        IEnumerable<StoredLayer> loaded = trainer.Model.Inventory.Layers.Select(entry => entry.Layer).OfType<StoredLayer>();
        foreach (var (index, model) in loaded.Select(layer => layer.Model).Distinct().Index())
        {
            string graph = DescriptionWriter.Write(model.Description.Entries[0].GraphFor(training: true)).ToJsonString();
            values[Invariant($"loaded graph {index}")] = Convert.ToHexStringLower(XxHash128.Hash(Encoding.UTF8.GetBytes(graph)));
        }

        foreach (var (name, value) in TrainerState.Weights(trainer))
        {
            values[name] = $"{value.Spec}{(value.RequiresGrad ? ", trained" : "")}";
        }

        foreach (var (name, array) in trainer.Model.Inventory.State)
        {
            if (array.Live.Narrow is { } narrow)
            {
                // A checkpoint does not hold narrow weights, so they must be those that the run began with.
                var hash = new XxHash128();
                Array.ForEach(narrow.Parts, part => RawBytes.ForEach(part, hash.Append));
                values[$"model.{name}"] = $"{narrow.FormName} with hash {Convert.ToHexStringLower(hash.GetCurrentHash())}";
            }
        }

        var names = TrainerState.Weights(trainer).DistinctBy(entry => entry.Value).ToDictionary(entry => entry.Value, entry => entry.Key);
        foreach (var (index, optimizer) in trainer.Optimizers.Index())
        {
            foreach (var (name, text) in optimizer.Settings())
            {
                values[TrainerState.Name(index, name)] = text;
            }

            values[TrainerState.Name(index, "params")] = string.Join(", ", optimizer.Slots.Select(slot => names[slot.Value]));
        }

        return values;
    }

    /// <summary>The first setting that differs, in words; null if none does.</summary>
    public static string? Difference(IReadOnlyDictionary<string, string> here, IReadOnlyDictionary<string, string> there, string where) =>
        here.Keys.Union(there.Keys).FirstOrDefault(key => here.GetValueOrDefault(key) != there.GetValueOrDefault(key)) is { } name
            ? $"{name} is {there.GetValueOrDefault(name, "absent")} {where}, but {here.GetValueOrDefault(name, "absent")} here"
            : null;

    /// <summary>Fills <see cref="Values"/> if anything will need them. That may mean reading all the data, so it pauses often.</summary>
    public IEnumerable<int> Read()
    {
        if (options.Checkpoint is null && trainer.Replicas is null)
        {
            yield break;
        }

        foreach (var (name, source) in new[] { ("training data", data), ("validation data", validation) })
        {
            // Ranks that were given different data mostly show it at once, so only a checkpoint is worth reading all of it for.
            var hash = new XxHash128();
            foreach (int row in (source as Dataset)?.Feed(hash, options.Checkpoint is null ? 1 : int.MaxValue) ?? [])
            {
                yield return row;
            }

            Values[name] = source switch
            {
                null => "none",
                BatchStream when trainer.Replicas is { } replicas => Invariant($"batches on each of {replicas.Size} ranks"),
                BatchStream stream => Invariant($"{stream.Count} batches").TrimStart(),
                _ => $"{((Dataset)source).Description} with hash {Convert.ToHexStringLower(hash.GetCurrentHash())}",
            };
        }

        if (data is Dataset)
        {
            Values["batch_size"] = Invariant($"{options.BatchSize}");
            Values["shuffle"] = $"{options.Shuffle}";
        }

        // Checkpoints that have no such setting must still resume.
        if (options.Accumulate > 1)
        {
            Values["accumulate"] = Invariant($"{options.Accumulate}");
        }

        Values["metrics"] = $"[{string.Join(", ", options.Metrics.Select(metric => metric.Name).Distinct())}]";
        Values["early_stopping"] = stopping?.Description ?? "none";
        foreach (var (name, text) in Of(trainer))
        {
            Values[name] = text;
        }
    }

    /// <summary>The ranks must also agree on what a resumed run is free to change.</summary>
    public OrderedDictionary<string, string> ForRanks() =>
        new([new("checkpoint", options.Checkpoint is null ? "none" : "given"), new("epochs", Invariant($"{options.Epochs}")), .. Values]);
}
