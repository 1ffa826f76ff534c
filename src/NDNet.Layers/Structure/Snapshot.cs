using System.Runtime.CompilerServices;
using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>A model's weights and its tree of layers as they stood. The weights share its memory until that is written to.</summary>
internal sealed class Snapshot
{
    private readonly Dictionary<StateArray, Value> _values = [];
    private readonly Dictionary<Layer, Members> _members = [];
    private readonly ConditionalWeakTable<Layer, Inventory> _inventories = [];

    public Snapshot(Layer model)
    {
        Inventory inventory = model.Inventory;
        foreach (var (_, layer) in inventory.Layers)
        {
            _members[layer] = layer.Members;
        }

        foreach (StateArray array in inventory.Arrays)
        {
            Value value = array.Live.Snapshot();
            value.MakeLayerState(array.IsParameter);
            _values[array] = value;
        }
    }

    public Value? ValueOf(StateArray array) => _values.GetValueOrDefault(array);

    public Members? MembersOf(Layer layer) => _members.GetValueOrDefault(layer);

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
}
