using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>Holds the inputs of a loaded model to its signature.</summary>
internal static class InputValidation
{
    /// <summary>Adds the inputs that were left out, if all of them may be.</summary>
    public static Arguments WithDefaults(StoredModel model, StoredEntry entry, Arguments given)
    {
        ArraySignature[] missing = [.. entry.Inputs.Where((input, at) => !(given.Names?.Contains(input.Name) ?? at < given.Arrays.Length))];
        if (missing is [] || Array.Exists(missing, input => input.Default is null))
        {
            return given;
        }

        NDarray first = given.Arrays[given.Names is null ? 0 : Array.IndexOf(given.Names, entry.Inputs[0].Name)];
        return given with
        {
            Arrays =
            [
                .. given.Arrays,
                .. missing.Select(input => ND.FullLike(first.AsType(model.Current(input.DType)), input.Default!.Value)),
            ],
            Names = given.Names is null ? null : [.. given.Names, .. missing.Select(input => input.Name)],
        };
    }

    /// <summary>Checks the inputs' number, shapes, lengths and dtypes, and converts them to the signature's dtypes.</summary>
    public static NDarray[] Convert(StoredModel model, StoredEntry entry, NDarray[] inputs)
    {
        Require(
            inputs.Length == entry.Inputs.Length,
            $"The model expects {entry.Inputs.Length} inputs ({string.Join(", ", entry.Inputs.Select(input => input.Name))}), "
                + $"got {inputs.Length}.");
        var lengths = new Dictionary<string, int>();
        foreach (var (expected, input) in entry.Inputs.Zip(inputs))
        {
            CheckShape(expected, input.Shape, lengths);
        }

        entry.Limits.Check(lengths);
        if (LengthLog.Current is { } log)
        {
            foreach (Formula requirement in entry.Limits.Requirements)
            {
                log.Replay(requirement, index => inputs[index].Value);
            }
        }

        return [.. entry.Inputs.Zip(inputs, (expected, input) => As(model.Current(expected.DType), input, expected.Name))];
    }

    public static NDarray As(DType dtype, NDarray input, string name)
    {
        if (dtype.IsFloat() || DTypes.Promote(input.DType, dtype) == dtype)
        {
            return input.AsType(dtype);
        }

        // Wider integers are checked value by value as the model runs. A file cannot hold that check.
        Require(
            input.DType.IsInteger() && LengthLog.Current is null,
            $"The model expects '{name}' as {dtype.Name()}, which cannot hold all {input.DType.Name()} values. Convert it with astype.");
        return NDarray.Of((Autograd.Value)CheckFitsOp.Convert(input.Value, dtype, name));
    }

    /// <summary>Whether it looks like a batch of token ids or of sequences that is wrong in its time axis alone.</summary>
    private static bool DiffersInSteps(ArraySignature expected, Shape shape) =>
        shape.Count == (expected.DType.IsFloat() ? 3 : 2) && expected.Axes is [_, { Length: { } steps }, ..]
        && expected.Fits(shape.With(1, steps));

    private static void CheckShape(ArraySignature expected, Shape shape, Dictionary<string, int> lengths)
    {
        Require(
            expected.Fits(shape),
            $"The model expects '{expected.Name}' of shape {expected.ShapeText}, got {shape}."
                + $"{(expected.Axes is [_, { Length: { } channels }, _, _] ? Hints.Layout2D(shape, channels) : "")}"
                + $"{(DiffersInSteps(expected, shape) ? " For any number of steps, save it with dynamic_axes=(0, 1)." : "")}");
        foreach (var (axis, length) in expected.Axes.Zip(shape))
        {
            Require(
                axis.Name is null || lengths.TryAdd(axis.Name, length) || lengths[axis.Name] == length,
                $"The axis '{axis.Name}' has length {length} in '{expected.Name}', but {lengths[axis.Name!]} elsewhere in the inputs.");
        }
    }
}
