using System.Runtime.CompilerServices;
using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>A model's weights and its tree of layers as they stood. The weights share its memory until that is written to.</summary>
internal sealed class Snapshot
{
    private readonly Dictionary<StateArray, Value> _values = [];
    private readonly Dictionary<Layer, Members> _members = [];
    private readonly ConditionalWeakTable<Layer, Inventory> _inventories = [];

    /// <summary>Each array's memory as it was, and how often that had been written to.</summary>
    private readonly Dictionary<StateArray, (WeakReference<Value> Live, int Version)> _origins = [];

    /// <param name="model">The model.</param>
    /// <param name="weights">By name, copies that were taken earlier; null for the present weights.</param>
    public Snapshot(Layer model, IDictionary<string, NDarray>? weights = null)
    {
        using WeightLock.Scope whole = WeightLock.ForCopy();
        Inventory inventory = model.Inventory;
        foreach (var (_, layer) in inventory.Layers)
        {
            _members[layer] = layer.Members;
        }

        foreach (var (name, array) in inventory.State.DistinctBy(entry => entry.Array))
        {
            _origins[array] = (new(array.Live), array.Live.Region.Version);
            Value value = (weights?[name].Value ?? array.Settled).Snapshot();
            value.MakeLayerState(array.IsParameter);
            _values[array] = value;
        }
    }

    public Value? ValueOf(StateArray array) => _values.GetValueOrDefault(array);

    public Members? MembersOf(Layer layer) => _members.GetValueOrDefault(layer);

    /// <summary>The name of an array of the model that has been written to or converted since; null if there is none.</summary>
    public string? FirstChanged(Layer model) => InventoryOf(model).State.Find(entry => HasChanged(entry.Array)).Name;

    /// <summary>For a thread that looks through this snapshot. Only that of a layer outside it can go out of date.</summary>
    public Inventory InventoryOf(Layer layer)
    {
        if (_inventories.TryGetValue(layer, out Inventory? known) && (known.IsCurrent || _members.ContainsKey(layer)))
        {
            return known;
        }

        var inventory = new Inventory(layer);
        _inventories.AddOrUpdate(layer, inventory);
        return inventory;
    }

    private bool HasChanged(StateArray array) => _origins[array] is var (origin, version)
        && !(origin.TryGetTarget(out Value? live) && live == array.Live && live.Region.Version == version);
}
