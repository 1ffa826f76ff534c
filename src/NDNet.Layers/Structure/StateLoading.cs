using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>Loads named arrays into their owners, all or nothing.</summary>
internal static class StateLoading
{
    /// <summary>
    /// A model's arrays, less those that may be left out and are: a tied array that is given under another name, and
    /// BatchNorm's counter, which older files lack.
    /// </summary>
    public static (string Name, StateArray Array)[] Expected(
        IReadOnlyList<(string Name, StateArray Array)> targets, IReadOnlyDictionary<string, NDarray> state)
    {
        ArgumentNullException.ThrowIfNull(state);
        HashSet<StateArray> given = [.. targets.Where(target => state.ContainsKey(target.Name)).Select(target => target.Array)];
        return [.. targets.Where(target => state.ContainsKey(target.Name) || !(given.Contains(target.Array) || IsCounter(target.Name)))];
    }

    public static (string[] Missing, string[] Unexpected) Unmatched(
        IEnumerable<string> names, IReadOnlyDictionary<string, NDarray> state) =>
        ([.. names.Where(name => !state.ContainsKey(name))], [.. state.Keys.Except(names)]);

    /// <summary>Checks every name first, and raises one error that lists all that is wrong.</summary>
    /// <returns>A private copy of each array that was given, in its target's dtype.</returns>
    public static Dictionary<string, Value> Match(
        IReadOnlyList<(string Name, Spec Spec)> targets, IReadOnlyDictionary<string, NDarray> state, bool strict)
    {
        ArgumentNullException.ThrowIfNull(state);
        var problems = new List<string>();
        var given = targets.Where(target => state.ContainsKey(target.Name))
            .Select(target => (target.Name, target.Spec, Given: Adapted(target, Promotion.Given(state[target.Name])))).ToList();
        if (strict)
        {
            var (missing, unexpected) = Unmatched(targets.Select(target => target.Name), state);
            Note("Missing", missing.Select(name => $"'{name}'"));
            Note("Unexpected", unexpected.Select(name => $"'{name}'"));
        }

        Note("Wrong shape", given.Where(item => item.Given.Shape != item.Spec.Shape)
            .Select(item => $"'{item.Name}' is {item.Given.Shape}, expected {item.Spec.Shape}"));
        Note("Wrong dtype", given.Where(item => item.Given.DType.Kind() > item.Spec.DType.Kind())
            .Select(item => $"'{item.Name}' is {item.Given.DType.Name()}, expected {item.Spec.DType.Name()}"));
        Require(problems.Count == 0, $"load_state_dict: nothing was loaded. {string.Join(" ", problems)}");
        return given.ToDictionary(
            item => item.Name, item => ((Value)item.Given.OnHost().Bare().AsType(item.Spec.DType)).CloneAsStored());

        void Note(string kind, IEnumerable<string> items)
        {
            if (string.Join(", ", items) is { Length: > 0 } list)
            {
                problems.Add($"{kind}: {list}.");
            }
        }
    }

    /// <summary>
    /// As PyTorch does, takes a vector of one element for a scalar, and a float for a counter: converting a whole file to half
    /// precision makes one.
    /// </summary>
    private static Value Adapted((string Name, Spec Spec) target, NDarray given)
    {
        NDarray shaped = target.Spec.Shape is [] && given.Shape is [1] ? NDarray.Of(given.Value.Bare()).Reshape(target.Spec.Shape) : given;
        return IsCounter(target.Name) ? (Value)shaped.Value.Bare().AsType(target.Spec.DType) : shaped.Value;
    }

    private static bool IsCounter(string name) => Members.Split(name).Name == "num_batches_tracked";
}
