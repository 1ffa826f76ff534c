using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>Tells the engine which arrays are parameters and buffers, which only a model that registered them may use.</summary>
internal static class LayerState
{
    private static readonly Owner Parameters = new(holdsBuffers: false), Buffers = new(holdsBuffers: true);

    extension(Value array)
    {
        /// <summary>Whether the array is a layer's parameter or buffer.</summary>
        public bool IsLayerState => array.Owner is Owner;

        /// <summary>Whether it is that, or a part of a narrow weight. A predictor's plan can read either without a copy.</summary>
        public bool IsWeight => array.Owner is Owner or NarrowMemory;

        public void MakeLayerState(bool isParameter) => array.Owner = isParameter ? Parameters : Buffers;
    }

    private sealed class Owner(bool holdsBuffers) : IValueOwner
    {
        public bool HoldsBuffers => holdsBuffers;

        public void CheckUse(Value value)
        {
            if (CallContext.Current.Model?.Inventory.Registered.Contains(value) == false)
            {
                throw new InvalidOperationException(
                    $"The model uses a parameter or buffer of shape {value.Shape} that it never registered, so it would be "
                    + "neither trained nor saved. In Python, assign layers and parameters to attributes, through nn.LayerList "
                    + "or nn.LayerDict rather than a plain list or dict. In C#, call AddLayer or AddParameter.");
            }
        }
    }
}
