namespace NDNet.Layers;

/// <summary>What each epoch of training measured.</summary>
public sealed class History
{
    internal const string ValidationPrefix = "val_";

    private readonly OrderedDictionary<string, List<double>> _series;

    internal History(IEnumerable<string> names) => _series = new(names.Select(name => KeyValuePair.Create(name, new List<double>())));

    /// <summary>"loss" and each metric; with validation, the same again after "val_".</summary>
    public IReadOnlyList<string> Names => _series.Keys;

    internal int Epochs => _series.GetAt(0).Value.Count;

    /// <summary>
    /// One value for each epoch. Those from training are means over the epoch's steps, each taken before its update.
    /// </summary>
    public IReadOnlyList<double> this[string name] => _series.TryGetValue(name, out List<double>? values)
        ? values.AsReadOnly()
        : throw Errors.Value($"The history has no '{name}', only {string.Join(", ", Names)}.");

    internal void Add(IReadOnlyDictionary<string, double> epoch)
    {
        foreach (var (name, value) in epoch)
        {
            _series[name].Add(value);
        }
    }
}
