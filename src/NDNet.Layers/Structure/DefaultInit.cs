using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>The values that the built-in layers start with: PyTorch's.</summary>
internal static class DefaultInit
{
    /// <summary>Uniform within ±1/√(the number of inputs that each output sums over).</summary>
    public static NDarray Uniform(Shape shape, long fanIn)
    {
        using OpContext.Scope eager = Recorder.Use(null);
        return ND.Random.Uniform(shape, -1 / Math.Sqrt(fanIn), 1 / Math.Sqrt(fanIn), DType.Float32);
    }

    /// <summary>A float32 copy of a user's values, each of which must be finite and pass a test.</summary>
    public static NDarray Given(string layer, string name, NDarray values, string rule, Predicate<float> passes)
    {
        using OpContext.Scope eager = Recorder.Use(null);
        float[] numbers = values.Detach().AsType<float>().ToArray();
        int bad = Array.FindIndex(numbers, number => !float.IsFinite(number) || !passes(number));
        return bad < 0
            ? ND.Wrap(numbers, values.Shape)
            : throw Errors.Value($"{layer}: {name} must be {rule}, but its element {bad} is {numbers[bad]}.");
    }

    public static NDarray Constant(Shape shape, NDarray value)
    {
        using OpContext.Scope eager = Recorder.Use(null);
        return ND.Full(shape, value);
    }
}
