using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Makes constants of the inputs whose values the user gives at the import.</summary>
internal static class FixedInputs
{
    /// <exception cref="ArgumentException">The model has no such input, or a value does not suit its input.</exception>
    public static void Apply(OnnxModel model, IReadOnlyDictionary<string, NDarray> values)
    {
        OnnxValue[] inputs = [.. model.Graph.Inputs, .. model.OptionalInputs];
        foreach (var (name, value) in values)
        {
            OnnxValue input = Array.Find(inputs, input => input.Name == name) ?? throw Errors.Value(
                $"inputs names '{name}', but the model's inputs are {string.Join(", ", model.Graph.Inputs.Select(other => other.Name))}.");
            Require(value is not null, $"inputs has no value for '{name}'.");
            model.Tensors[name] = Converted(value, input, input.DType ?? model.Tensors[name].DType);
            _ = model.Initializers.Remove(name);
        }

        model.Graph.Inputs = Array.FindAll(model.Graph.Inputs, input => !values.ContainsKey(input.Name));
        _ = model.OptionalInputs.RemoveAll(input => values.ContainsKey(input.Name));
    }

    private static NDarray Converted(NDarray given, OnnxValue input, DType dtype)
    {
        NDarray value = NDarray.Of(given.ToDevice(Device.Cpu).Value.Clone());
        if (input.Axes is { } axes)
        {
            // A number will do for an input of one element.
            if (value.Rank == 0 && Array.TrueForAll(axes, axis => axis.Length == 1))
            {
                value = value.Reshape([.. axes.Select(_ => 1)]);
            }

            var expected = new Layers.ArraySignature(input.Name, dtype, axes);
            Require(expected.Fits(value.Shape), $"the model expects '{input.Name}' of shape {expected.ShapeText}, got {value.Shape}.");
        }

        NDarray converted = value.AsType(dtype);
        Require(
            dtype.IsFloat() || Array.TrueForAll(ND.Equal(converted, value).ToArray(), same => same),
            $"the model expects '{input.Name}' as {dtype.Name()}, which cannot hold the {value.DType.Name()} value that is given.");
        return converted;
    }
}
