using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>The parameters that have a gradient in one step, in their optimizers' order, with those gradients.</summary>
internal readonly record struct Gradients(ParameterSlot[] Slots, Value[] Values)
{
    /// <param name="slots">All the parameters.</param>
    /// <param name="gradientOf">A parameter's gradient, or null if it has none.</param>
    public static Gradients Of(ParameterSlot[] slots, Func<Value, Value?> gradientOf)
    {
        Value?[] values = new Value?[slots.Length];
        for (int i = 0; i < slots.Length; i++)
        {
            values[i] = gradientOf(slots[i].Value);
        }

        return Of(slots, values);
    }

    /// <param name="slots">Some parameters.</param>
    /// <param name="values">The gradient of each, or null if it has none.</param>
    public static Gradients Of(ParameterSlot[] slots, Value?[] values) =>
        Array.TrueForAll(values, value => value is not null) ? new(slots, values!) : WithoutMissing(slots, values);

    private static Gradients WithoutMissing(ParameterSlot[] slots, Value?[] values) =>
        new([.. slots.Where((_, i) => values[i] is not null)], [.. values.OfType<Value>()]);
}
