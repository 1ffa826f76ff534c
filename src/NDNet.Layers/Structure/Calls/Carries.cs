using NDNet.Autograd;
using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>What one layer carries from call to call. It is also the layer's name in any other <see cref="Carries"/>.</summary>
internal sealed class LayerMemory
{
    public bool IsStateful { get; set; }

    /// <summary>Whether it goes on from a stream's KV cache or positions when it is given a stream. Unlike state, it needs none.</summary>
    public bool IsCached { get; set; }

    public Carries Own { get; } = new();
}

/// <summary>
/// The state that stateful layers carry between calls, each array with the batch on axis 1. A layer has its own; a
/// <see cref="CallContext"/> can put another set in its place, such as a stream's.
/// </summary>
/// <param name="batch">The batch size that the state is for, if that is settled in advance.</param>
internal sealed class Carries(int? batch = null)
{
    private readonly Dictionary<(LayerMemory Layer, string Key), Value> _values = [];

    public IReadOnlyDictionary<(LayerMemory Layer, string Key), Value> Values => _values;

    /// <summary>The state that a layer left under a key, or on its first call zeros like the given ones.</summary>
    public static NDarray Read(Layer layer, string key, NDarray zeros) => CallContext.Current.Log is not null
        ? NDarray.Apply(SequenceOps.CarryIn, new(("key", key)), zeros.Value)
        : NDarray.Of(Of(layer).Get((layer.Memory, key), zeros.Value.Spec));

    /// <summary>Leaves state for the layer's next call, without gradient. A plan writes it once its step has succeeded.</summary>
    public static NDarray Write(Layer layer, string key, NDarray next) => CallContext.Current.Log is not null
        ? NDarray.Apply(SequenceOps.CarryOut, new(("key", key)), next.Value)
        : NDarray.Apply(StateOps.NextState, Attributes.None, Of(layer).Get((layer.Memory, key), next.Value.Spec), next.Value);

    public Value Get((LayerMemory, string) name, Storage.Spec spec)
    {
        lock (_values)
        {
            if (_values.TryGetValue(name, out Value? value) && value.Spec == spec)
            {
                return value;
            }

            int? rows = spec.Rank > 1 ? spec.Shape[1] : null, expected = value is { Rank: > 1 } ? value.Shape[1] : batch;
            if ((value is not null && value.Shape != spec.Shape) || (expected is not null && rows != expected))
            {
                string remedy = batch is null ? "Call reset_state()" : "Make a state of that size with new_state";
                throw Errors.Value($"The carried state is for a batch of {expected}, but the input has {rows} rows. {remedy}.");
            }

            using OpContext.Scope eager = Recorder.Use(null);
            value = value is null ? ND.Zeros(spec.Shape, spec.DType).Value : (Value)value.AsType(spec.DType);
            value.IsCarriedState = true;
            return _values[name] = value;
        }
    }

    public Carries Copy()
    {
        var copy = new Carries(batch);
        lock (_values)
        {
            foreach (var (name, value) in _values)
            {
                copy._values[name] = value.Clone();
                copy._values[name].IsCarriedState = true;
            }
        }

        return copy;
    }

    /// <summary>Takes over the state of a <see cref="Copy"/>.</summary>
    public void Become(Carries copy)
    {
        lock (_values)
        {
            foreach (var (name, value) in copy._values)
            {
                _values[name] = value;
            }
        }
    }

    /// <summary>Sets the state to zeros where it lies, so that plans which are bound to it stay good.</summary>
    public void Zero()
    {
        lock (_values)
        {
            foreach (Value value in _values.Values)
            {
                Eager.Write(value, (Value)value.Constant(0));
            }
        }
    }

    /// <summary>Drops the state, so that the next call may have another batch size.</summary>
    public void Forget()
    {
        lock (_values)
        {
            _values.Clear();
        }
    }

    private static Carries Of(Layer layer) => CallContext.Current.Carries ?? layer.Memory.Own;
}
