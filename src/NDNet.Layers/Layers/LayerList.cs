using System.Globalization;

namespace NDNet.Layers;

/// <summary>Holds layers under the names "0", "1" and so on, for a parent that calls them. Python sees its own LayerList.</summary>
internal sealed class LayerList : Layer
{
    public LayerList(IEnumerable<Layer> layers)
    {
        foreach (var (index, layer) in layers.Index())
        {
            AddLayer(index.ToString(CultureInfo.InvariantCulture), layer);
        }
    }

    internal override bool IsBuiltIn => true;

    protected override IReadOnlyList<NDarray> Compute(IReadOnlyList<NDarray> inputs) =>
        throw Errors.State($"A LayerList only holds layers: call each of them.");
}
