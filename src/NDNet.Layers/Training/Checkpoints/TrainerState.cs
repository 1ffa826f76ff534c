using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>How far a trainer has come. Its random numbers are a function of these.</summary>
internal readonly record struct TrainerPosition(ulong Seed, ulong Draws, ulong Shuffles, long Steps);

/// <summary>All that a trainer's next step depends on, as named arrays.</summary>
internal static class TrainerState
{
    /// <summary>
    /// The model's parameters and buffers, and any other array that an optimizer trains. They are not copies. Narrow weights are left
    /// out, since training cannot change them.
    /// </summary>
    public static OrderedDictionary<string, Value> Weights(Trainer trainer)
    {
        Inventory inventory = trainer.Model.Inventory;
        IEnumerable<Value> free = Optimizer.Trained(trainer.Optimizers).Where(value => !inventory.Registered.Contains(value));
        return new(inventory.State.Where(entry => entry.Array.Live.Narrow is null)
            .Select(entry => KeyValuePair.Create($"model.{entry.Name}", entry.Array.Live))
            .Concat(free.Select((value, i) => KeyValuePair.Create(FormattableString.Invariant($"free.{i}"), value))));
    }

    public static void SetWeights(Trainer trainer, IReadOnlyDictionary<string, Value> values)
    {
        using WeightLock.Scope whole = WeightLock.ForUpdate();
        foreach (var (name, live) in Weights(trainer).Where(entry => values.GetValueOrDefault(entry.Key)?.Shape == entry.Value.Shape))
        {
            Eager.Write(live, (Value)values[name].AsType(live.DType));
        }
    }

    public static Dictionary<string, NDarray> Capture(Trainer trainer)
    {
        var tensors = Weights(trainer).ToDictionary(entry => entry.Key, entry => NDarray.Of(entry.Value.Bare()));
        foreach (var (index, optimizer) in trainer.Optimizers.Index())
        {
            foreach (var (key, array) in optimizer.StateDict())
            {
                tensors[Name(index, key)] = array;
            }
        }

        TrainerPosition position = trainer.Position;
        tensors["trainer.seed"] = (long)position.Seed;
        tensors["trainer.draws"] = (long)position.Draws;
        tensors["trainer.shuffles"] = (long)position.Shuffles;
        tensors["trainer.steps"] = position.Steps;
        return tensors;
    }

    /// <summary>Changes nothing unless every array is there, in its dtype and shape.</summary>
    public static void Restore(Trainer trainer, SavedState state)
    {
        var values = Capture(trainer).ToDictionary(entry => entry.Key, entry => state.Get(entry.Key, entry.Value.Value.Spec));
        foreach (var (index, optimizer) in trainer.Optimizers.Index())
        {
            string prefix = Name(index, "");
            optimizer.LoadStateDict(values.Where(entry => entry.Key.StartsWith(prefix, StringComparison.Ordinal))
                .ToDictionary(entry => entry.Key[prefix.Length..], entry => NDarray.Of(entry.Value)));
        }

        SetWeights(trainer, values);
        trainer.Position = new(
            (ulong)state.Whole("trainer.seed"), (ulong)state.Whole("trainer.draws"), (ulong)state.Whole("trainer.shuffles"),
            state.Whole("trainer.steps"));
    }

    public static string Name(int optimizer, string key) => FormattableString.Invariant($"optimizer.{optimizer}.{key}");
}
