using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>The tensors of a file that is being written: the model's state, and the constants that its graphs reach.</summary>
internal sealed unsafe class TensorNames
{
    private readonly Dictionary<Value, string> _state;
    private readonly Dictionary<Value, string> _constants = new(EqualityComparer<Value>.Create((a, b) => Same(a!, b!), Hash));

    public TensorNames(Inventory inventory)
    {
        _state = inventory.State.DistinctBy(entry => entry.Array).ToDictionary(entry => entry.Array.Live, entry => entry.Name);

        // Copies, so that the checksum and the file agree even if another thread is training the model.
        using WeightLock.Scope whole = WeightLock.ForCopy();
        Tensors = new(inventory.State.Select(entry => KeyValuePair.Create(entry.Name, NDarray.Of(entry.Array.Settled.CloneAsStored()))));
        Infos = [.. inventory.State.Select(entry => new StoredTensorInfo(
            entry.Name, entry.Array.IsParameter, entry.Array.IsParameter && !entry.Array.RequiresGrad,
            _state[entry.Array.Live] is var first && first == entry.Name ? null : first))];
    }

    public OrderedDictionary<string, NDarray> Tensors { get; }

    public StoredTensorInfo[] Infos { get; }

    /// <summary>Whether two arrays that traces reached are the same state, or constants with the same bits.</summary>
    public static bool Same(Value a, Value b)
    {
        if (a == b || a.IsLayerState || b.IsLayerState || a.Spec != b.Spec)
        {
            return a == b;
        }

        (a, b) = (a.OnHost().Contiguous(), b.OnHost().Contiguous());
        bool same = true;
        for (long at = 0; same && at < a.Spec.Bytes; at += 1 << 30)
        {
            int length = (int)Math.Min(1 << 30, a.Spec.Bytes - at);
            same = new ReadOnlySpan<byte>(a.Address + at, length).SequenceEqual(new(b.Address + at, length));
        }

        GC.KeepAlive(a);
        GC.KeepAlive(b);
        return same;
    }

    public string NameOf(Value value)
    {
        if (value.IsLayerState)
        {
            return _state.GetValueOrDefault(value)
                ?? throw Errors.State($"save: the model's parameters changed while it was being traced.");
        }

        if (!_constants.TryGetValue(value, out string? name))
        {
            Value copy = value.OnHost().Clone();
            name = Description.ConstantName(_constants.Count);
            _constants[copy] = name;
            Tensors[name] = NDarray.Of(copy);
        }

        return name;
    }

    private static int Hash(Value constant)
    {
        Value rows = constant.OnHost().Contiguous();
        var hash = default(HashCode);
        hash.Add(rows.Spec);
        hash.AddBytes(new(rows.Address, int.CreateSaturating(rows.Spec.Bytes)));
        GC.KeepAlive(rows);
        return hash.ToHashCode();
    }
}
