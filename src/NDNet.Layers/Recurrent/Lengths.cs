using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>The optional input that says how many steps each row of a padded batch has.</summary>
internal static class Lengths
{
    public const string Name = "lengths";

    /// <summary>Takes the lengths out of a call: the input of that name, or by position a last vector after other inputs.</summary>
    public static (Arguments Others, NDarray? Lengths) Split(Arguments arguments)
    {
        int at = arguments.Names is { } names ? Array.IndexOf(names, Name)
            : arguments.Arrays is [_, .., { Rank: 1 }] ? arguments.Arrays.Length - 1
            : -1;
        return at < 0 ? (arguments, null) : (
            arguments with { Arrays = Without(arguments.Arrays), Names = arguments.Names is null ? null : Without(arguments.Names) },
            arguments.Arrays[at]);

        T[] Without<T>(T[] items) => [.. items[..at], .. items[(at + 1)..]];
    }

    public static bool AreTakenBy(Layer layer) => layer.InputNames(Arguments.Forward).Contains(Name);

    /// <summary>Calls a layer, with the lengths if there are any and it takes them.</summary>
    public static NDarray[] Call(Layer layer, NDarray[] inputs, NDarray? lengths)
    {
        if (lengths is null || !AreTakenBy(layer))
        {
            return layer.Call(new(inputs));
        }

        string[] names = [.. layer.InputNames(Arguments.Forward).Where(name => name != Name).Take(inputs.Length)];
        Require(names.Length == inputs.Length, $"{layer.Kind} takes {names.Length} inputs beside the lengths, got {inputs.Length}.");
        return layer.Call(new([.. inputs, lengths], [.. names, Name]));
    }

    public static Value Whole(NDarray lengths)
    {
        Require(lengths.DType.IsInteger(), $"lengths must be integers, got {lengths.DType.Name()}.");
        return Promotion.To(DType.Int64, lengths);
    }

    /// <summary>The checked lengths, and a mask of the steps within them, shaped to broadcast against (batch, time, …).</summary>
    public static (NDarray Lengths, NDarray Mask) Of(NDarray x, NDarray lengths)
    {
        Value[] results = Engine.Apply(SequenceOps.SequenceMask, Attributes.None, x.Value, Whole(lengths.Beside(x)));
        int[] axes = Axes.Range(x.Rank);
        return (NDarray.Of(results[0]).ExpandDims(axes[1..]), NDarray.Of(results[1]).ExpandDims(axes[2..]));
    }
}
