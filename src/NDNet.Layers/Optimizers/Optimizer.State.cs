using System.Globalization;
using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Layers;

public abstract partial class Optimizer
{
    private const long MaxCount = 1L << 62;

    /// <summary>
    /// Copies of all that changes in training: "lr", the "steps" and "epochs" done, and each parameter's count of steps and
    /// state, as "0.step", "0.exp_avg" and so on. The options are not among them.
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
        Lr = values["lr"].Item().Real;
        _steps = stepsDone;
        _epochs = epochsDone;
        foreach (var (index, slot) in Slots.Index())
        {
            slot.Restore(steps[index], Array.ConvertAll(_stateNames, name => values[Key(index, name)]));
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

    private static string Key(int index, string name) => $"{index.ToString(CultureInfo.InvariantCulture)}.{name}";

    private IEnumerable<(string Name, Value Value)> State() =>
    [
        ("lr", Value.Literal(DType.Float64, Lr)),
        ("steps", Value.Literal(DType.Int64, (Scalar)_steps)),
        ("epochs", Value.Literal(DType.Int64, (Scalar)_epochs)),
        .. Slots.SelectMany((slot, index) => _stateNames.Zip(slot.State, (name, value) => (Key(index, name), value))
            .Prepend((Key(index, "step"), Value.Literal(DType.Int64, (Scalar)slot.Steps)))),
    ];
}
