using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>How far a trainer has come. Its random numbers are a function of these.</summary>
internal readonly record struct TrainerPosition(ulong Seed, ulong Draws, ulong Shuffles, long Steps);

/// <summary>Named arrays with named texts: what a checkpoint holds, and what one rank sends to the others.</summary>
internal sealed record SavedState(IReadOnlyDictionary<string, NDarray> Tensors, IReadOnlyDictionary<string, string> Fields)
{
    public Value Get(string name, Spec spec) => Tensors.TryGetValue(name, out NDarray? array) && array.Value.Spec == spec
        ? array.Value
        : throw Errors.File($"The saved state of the training lacks a tensor '{name}' of {spec}.");

    public long Whole(string name) => (long)Get(name, new(DType.Int64, [])).Item().Whole;
}

/// <summary>All that a trainer's next step depends on, as named arrays.</summary>
internal static class TrainerState
{
    /// <summary>The model's parameters and buffers, and any other array that an optimizer trains. They are not copies.</summary>
    public static OrderedDictionary<string, Value> Weights(Trainer trainer)
    {
        Inventory inventory = trainer.Model.Inventory;
        IEnumerable<Value> free = Optimizer.Trained(trainer.Optimizers).Where(value => !inventory.Registered.Contains(value));
        return new(inventory.State.Select(entry => KeyValuePair.Create($"model.{entry.Name}", entry.Array.Live))
            .Concat(free.Select((value, i) => KeyValuePair.Create(FormattableString.Invariant($"free.{i}"), value))));
    }

    public static void SetWeights(Trainer trainer, IReadOnlyDictionary<string, Value> values)
    {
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

        var (seed, draws, shuffles, steps) = trainer.Position;
        (tensors["trainer.seed"], tensors["trainer.draws"]) = ((long)seed, (long)draws);
        (tensors["trainer.shuffles"], tensors["trainer.steps"]) = ((long)shuffles, steps);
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
