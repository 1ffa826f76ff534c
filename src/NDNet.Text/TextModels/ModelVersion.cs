using System.IO.Hashing;
using NDNet.Autograd;
using NDNet.Layers;

namespace NDNet.Text;

/// <summary>Tells whether a model's layers, settings or weights have changed, which a predictor's snapshot would not show.</summary>
internal sealed class ModelVersion(Layer model)
{
    private readonly Members[] _layers = [.. LayersOf(model)];
    private readonly ArrayVersion[] _arrays = [.. ArraysOf(model)];

    public bool IsCurrent => _layers.SequenceEqual(LayersOf(model)) && _arrays.SequenceEqual(ArraysOf(model));

    private static IEnumerable<Members> LayersOf(Layer model) => model.Inventory.Layers.Select(entry => entry.Layer.Members);

    private static IEnumerable<ArrayVersion> ArraysOf(Layer model) => model.Inventory.Arrays.Select(array => array.Live).Select(
        value => new ArrayVersion(value, value.Region.Version, value.Region.OutsideViewsBegun, HashIfExposed(value)));

    /// <summary>Only the bytes show a write through a NumPy view or a span.</summary>
    private static UInt128? HashIfExposed(Value value)
    {
        if (!value.Region.HasOutsideWriter)
        {
            return null;
        }

        var hash = new XxHash128();
        RawBytes.ForEach(value, hash.Append);
        return hash.GetCurrentHashAsUInt128();
    }

    private readonly record struct ArrayVersion(Value Value, int Writes, int Views, UInt128? Hash);
}
