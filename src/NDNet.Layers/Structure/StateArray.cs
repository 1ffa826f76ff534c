using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>A parameter or buffer: a stable handle, which stays good when the model is loaded into or changes dtype.</summary>
internal sealed class StateArray : NDarray
{
    /// <summary>Holds a contiguous copy of the initial value, on the host.</summary>
    public StateArray(NDarray initial, bool isParameter)
        : this(Promotion.Given(initial).Value.OnHost().Clone(), isParameter)
    {
    }

    /// <summary>Takes over a contiguous or narrow value that nothing else uses.</summary>
    public StateArray(Value value, bool isParameter)
    {
        Require(!isParameter || value.DType is DType.Float32 or DType.Float64, $"A parameter must hold floats, got {value.Spec}.");
        Require(isParameter || value.Narrow is null, $"Only a parameter can be held narrow.");
        value.MakeLayerState(isParameter);
        value.RequiresGrad = isParameter && value.Narrow is null;
        Live = value;
        IsParameter = isParameter;
    }

    public bool IsParameter { get; }

    /// <summary>The current value, whatever snapshot this thread is looking at.</summary>
    public Value Live { get; private set; }

    /// <summary>For a buffer, while a step that runs op by op may be writing to it: a copy from before that step.</summary>
    public Value? BeforeStep { get; set; }

    /// <summary>The value as the last whole step left it, to be read under <see cref="WeightLock.ForCopy"/>.</summary>
    public Value Settled => BeforeStep ?? Live;

    internal override Value Value => CallContext.Current.Snapshot?.ValueOf(this) ?? Live;

    /// <summary>The value in another dtype, ready for <see cref="Become"/>.</summary>
    public Value Converted(DType dtype)
    {
        Value value = Live.Narrow?.Twin(Live, dtype) ?? (Value)Live.Bare().AsType(dtype);
        value.RequiresGrad = Live.RequiresGrad;
        value.Grad = (Value?)Live.Grad?.Bare().AsType(dtype);
        return value;
    }

    /// <summary>Takes over a value in place of its own. The caller then invalidates the inventories.</summary>
    public void Become(Value value)
    {
        value.MakeLayerState(IsParameter);
        Live = value;
    }

    /// <summary>Takes on the elements of a private value of its spec. A narrow weight is never written to, and is replaced.</summary>
    public void Assign(Value value)
    {
        if (Live.Narrow is null)
        {
            Eager.Write(Live, value);
            return;
        }

        Become(value);
        Inventory.Invalidate();
    }
}
