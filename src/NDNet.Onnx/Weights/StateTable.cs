namespace NDNet.Onnx;

/// <summary>A parameter or buffer that has been found.</summary>
internal sealed class HeldTensor(string key, string origin, OnnxState state)
{
    /// <summary>The name under which nodes read it.</summary>
    public string Key => key;

    /// <summary>The initializer that it was made from.</summary>
    public string Origin => origin;

    public bool IsParameter => state.IsParameter;

    /// <summary>Whether the exporter had only changed its layout, and that has been undone.</summary>
    public bool IsRestored { get; init; }

    /// <summary>The paths that it should have, of which a tied one has several.</summary>
    public List<string> Paths { get; } = [state.Path];
}

/// <summary>Collects a model's state, and in the end gives each tensor a path that nothing else has.</summary>
internal sealed class StateTable(OnnxModel model)
{
    private readonly Dictionary<string, HeldTensor> _byUse = [], _byKey = [];

    /// <summary>In the order in which they were found.</summary>
    public List<HeldTensor> Tensors { get; } = [];

    /// <summary>The state that a node reads under a name, if any.</summary>
    public HeldTensor? Find(string key) => _byKey.GetValueOrDefault(key);

    /// <summary>Gives the same tensor for all the uses of one path and one origin.</summary>
    /// <param name="state">The path that it should have.</param>
    /// <param name="array">Its values, which may be a view, and shared with others.</param>
    /// <param name="origin">The initializer that it is made from.</param>
    /// <param name="variant">What else keeps it apart from others.</param>
    /// <param name="isRestored">Whether its layout is the original's again.</param>
    public HeldTensor Hold(OnnxState state, NDarray array, string origin, string variant = "", bool isRestored = false)
    {
        // A file's names cannot hold half of a surrogate pair.
        string use = string.Join('\udc00', state.Path, origin, variant, isRestored ? "restored" : "");
        if (!_byUse.TryGetValue(use, out HeldTensor? held))
        {
            held = new(FormattableString.Invariant($"{state.Path}\udc00{Tensors.Count}"), origin, state) { IsRestored = isRestored };
            Tensors.Add(held);
            _byUse[use] = held;
            _byKey[held.Key] = held;
            model.Tensors[held.Key] = array;
        }

        return held;
    }

    /// <summary>Fills the model's state. A path is numbered wherever a layer or other state has it already.</summary>
    public void Publish()
    {
        var taken = new HashSet<string>();
        foreach (string layer in Tensors.SelectMany(held => held.Paths).Select(path => LayerPath.Parent(LayerPath.From(path)))
            .Concat(model.Graph.AllNodes.Select(node => node.Scope)))
        {
            LayerPath.AddLineage(taken, layer);
        }

        var repeats = new Dictionary<string, int>();
        foreach (HeldTensor held in Tensors)
        {
            string[] paths = [.. held.Paths.ConvertAll(path => Take(LayerPath.From(path)))];
            model.State[held.Key] = new(paths[0], held.IsParameter) { Aliases = paths[1..] };
        }

        string Take(string wanted)
        {
            string path = wanted;
            while (!taken.Add(path))
            {
                repeats[wanted] = repeats.GetValueOrDefault(wanted) + 1;
                path = FormattableString.Invariant($"{wanted}_{repeats[wanted]}");
            }

            return path;
        }
    }
}
