using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>A model's weights and its tree of layers as they stood. The weights share the model's memory until that is written to.</summary>
internal sealed class Snapshot
{
    private readonly Dictionary<StateArray, Value> _values = [];
    private readonly Dictionary<Layer, Members> _members = [];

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
            value.IsLayerState = true;
            _values[array] = value;
        }
    }

    public Value? ValueOf(StateArray array) => _values.GetValueOrDefault(array);

    public Members? MembersOf(Layer layer) => _members.GetValueOrDefault(layer);
}
