using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>Room for some parameters' gradients, end to end: in one buffer, or two if some are float32 and others float64.</summary>
internal sealed class GradientBuffers
{
    private readonly Value[] _parameters;

    public GradientBuffers(ParameterSlot[] slots)
    {
        _parameters = Array.ConvertAll(slots, slot => slot.Value);
        var views = new Value[slots.Length];
        foreach (var group in _parameters.Index().GroupBy(parameter => parameter.Item.DType))
        {
            Value flat = Value.Allocate(new(group.Key, [Shape.Length(group.Sum(parameter => parameter.Item.Shape.Size))]));
            Buffers.Add(NDarray.Of(flat));
            long offset = 0;
            foreach (var (index, parameter) in group)
            {
                views[index] = new(group.Key, flat.Region, new(parameter.Shape, Layout.Dense(parameter.Shape).Strides, offset));
                offset += parameter.Shape.Size;
            }
        }

        Gradients = new(slots, views);
    }

    public List<NDarray> Buffers { get; } = [];

    /// <summary>Views of the buffers.</summary>
    public Gradients Gradients { get; }

    /// <summary>Whether it was made for these parameters, in their present dtypes.</summary>
    public bool Fits(ParameterSlot[] slots) => slots.Select(slot => slot.Value).SequenceEqual(_parameters);

    /// <summary>Fills the buffers with a multiple of the given gradients, and with zeros for the parameters that have none.</summary>
    public void Fill(Dictionary<ParameterSlot, Value> gradients, double factor)
    {
        foreach (var (slot, view) in Gradients.Slots.Zip(Gradients.Values))
        {
            if (gradients.TryGetValue(slot, out Value? gradient))
            {
                ND.Multiply(NDarray.Of(gradient), factor, NDarray.Of(view));
            }
            else
            {
                Eager.Write(view, Value.Literal(view.DType, 0.0));
            }
        }
    }
}
