using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>Gives each sample another shape. The batch axis stays as it is.</summary>
public sealed class Reshape : Layer
{
    /// <param name="shape">The lengths after the batch axis. One may be −1, for whatever is left.</param>
    public Reshape(params int[] shape) => Shape = shape;

    /// <summary>The lengths after the batch axis.</summary>
    public IReadOnlyList<int> Shape
    {
        get => Array.AsReadOnly(Configuration<int[]>());
        set
        {
            ArgumentNullException.ThrowIfNull(value);
            int[] lengths = [.. value];
            Require(
                lengths.All(length => length is > 0 or -1) && lengths.Count(length => length == -1) <= 1,
                $"Reshape: the lengths must be positive, but for one that may be -1, got {Text.Tuple<int>(lengths)}.");
            _ = KnownSize(lengths);
            Configure(lengths);
        }
    }

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings => $"{Text.Tuple<int>(Configuration<int[]>())}";

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        int[] lengths = Configuration<int[]>();
        long known = KnownSize(lengths);
        Require(
            x.Rank > 0 && (lengths.Contains(-1) ? x.Shape[1..].Size % known == 0 : x.Shape[1..].Size == known),
            $"Reshape: cannot give each sample of input {x.Shape} the shape {Settings}, which leaves out the batch axis.");

        // A −1 follows dynamic axes by itself, but an empty batch leaves it open.
        int free = x.Shape[0] == 0 ? NDNet.Shape.Length(x.Shape[1..].Size / known) : -1;
        int[] shape = [x.Shape[0], .. lengths.Select(length => length == -1 ? free : length)];
        return x.Reshape(shape);
    }

    private static long KnownSize(int[] lengths) => NDNet.Shape.Create(Array.ConvertAll(lengths, Math.Abs)).Size;
}
