using System.Globalization;
using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Layers;

public abstract partial class Optimizer
{
    private const long MaxCount = 1L << 62;

    /// <summary>
    /// Copies of all that changes in training: "lr", the "steps" and "epochs" done, and each parameter's count of steps and
    /// state, as "0.step", "0.exp_avg" and so on. If it was given groups, their rates are "group.0.lr" and so on. The options are
    /// not among them.
    /// </summary>
    public IReadOnlyDictionary<string, NDarray> StateDict() =>
        new OrderedDictionary<string, NDarray>(
            State().Select(entry => KeyValuePair.Create(entry.Name, NDarray.Of(entry.Value.Clone()))));

    /// <summary>Restores what <see cref="StateDict"/> gave: all of it, or on any error none.</summary>
    public void LoadStateDict(IReadOnlyDictionary<string, NDarray> state)
    {
        Dictionary<string, Value> values = StateLoading.Match(
            [.. State().Select(entry => (entry.Name, entry.Value.Spec))], state, strict: true);
        long[] steps = [.. Slots.Select((_, index) => Count(Key(index, "step")))];
        long stepsDone = Count("steps"), epochsDone = Count("epochs");
        foreach (var (name, _) in Rates())
        {
            RequireNotNegative(name, values[name].Item().Real);
        }

        Lr = values["lr"].Item().Real;
        foreach (var (index, group) in Groups.Index().Where(_ => IsGrouped))
        {
            double rate = values[GroupKey(index, "lr")].Item().Real;
            group.Lr = group.Lr is null && rate == Lr ? null : rate;
        }

        if (!IsGrouped)
        {
            Groups[0].Lr = null;
        }

        Steps = stepsDone;
        Epochs = epochsDone;
        foreach (var (index, slot) in Slots.Index())
        {
            slot.Restore(steps[index], Array.ConvertAll(slot.Group.Rule.StateNames, name => values[Key(index, name)]));
        }

        long Count(string key)
        {
            long count = (long)values[key].Item().Whole;
            Require(
                count is >= 0 and <= MaxCount,
                $"load_state_dict: nothing was loaded. '{key}' must be from 0 to 2^62, got {count}.");
            return count;
        }
    }

    /// <summary>The learning rates, under their names in the state.</summary>
    internal IEnumerable<(string Name, double Rate)> Rates() =>
        IsGrouped ? _groups.Select((group, index) => (GroupKey(index, "lr"), group.Lr)).Prepend(("lr", Lr)) : [("lr", _groups[0].Lr)];

    private static string GroupKey(int index, string name) => $"group.{Key(index, name)}";

    private static string Key(int index, string name) => $"{index.ToString(CultureInfo.InvariantCulture)}.{name}";

    private IEnumerable<(string Name, Value Value)> State() =>
    [
        .. Rates().Select(entry => (entry.Name, Value.Literal(DType.Float64, entry.Rate))),
        ("steps", Value.Literal(DType.Int64, (Scalar)Steps)),
        ("epochs", Value.Literal(DType.Int64, (Scalar)Epochs)),
        .. Slots.SelectMany((slot, index) => slot.Group.Rule.StateNames.Zip(slot.State, (name, value) => (Key(index, name), value))
            .Prepend((Key(index, "step"), Value.Literal(DType.Int64, (Scalar)slot.Steps)))),
    ];
}
