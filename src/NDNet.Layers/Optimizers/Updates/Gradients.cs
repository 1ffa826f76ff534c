using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>The parameters that have a gradient in one step, in their optimizers' order, with those gradients.</summary>
internal sealed record Gradients(ParameterSlot[] Slots, Value[] Values)
{
    /// <param name="slots">All the parameters.</param>
    /// <param name="gradientOf">A parameter's gradient, or null if it has none.</param>
    public static Gradients Of(ParameterSlot[] slots, Func<Value, Value?> gradientOf)
    {
        var reached = new ParameterSlot[slots.Length];
        var values = new Value[slots.Length];
        int count = 0;
        foreach (ParameterSlot slot in slots)
        {
            if (gradientOf(slot.Parameter.Value) is { } gradient)
            {
                reached[count] = slot;
                values[count] = gradient;
                count++;
            }
        }

        Array.Resize(ref reached, count);
        Array.Resize(ref values, count);
        return new(reached, values);
    }
}
