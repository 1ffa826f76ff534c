using NDNet.Storage;

namespace NDNet;

public static partial class ND
{
    /// <summary>A new array in which each element follows itself.</summary>
    /// <param name="x">The array.</param>
    /// <param name="repeats">
    /// How often: one number, or an array with a count for each position along the axis. An array cannot be traced.
    /// </param>
    /// <param name="axis">By default, the array is flattened first.</param>
    public static TArray Repeat<TArray>(this TArray x, NDarray repeats, int? axis = null)
        where TArray : NDarray => Named("repeat", () =>
    {
        x = axis is null || Promotion.Given(x).Rank == 0 ? x.Flatten() : x;
        int along = Axes.Resolve(axis ?? 0, x.Rank);
        if (Promotion.Given(repeats).DType.IsFloat())
        {
            throw Errors.Type($"repeat: the counts must be integers, got {repeats.DType.Name()}.");
        }

        if (repeats.Number is { } times)
        {
            return Copies(x, along, along + 1, long.CreateSaturating(times.Whole), "repeat");
        }

        Require(
            Axes.Broadcasts(repeats.Shape, [x.Shape[along]]),
            $"repeat: expected one count or {x.Shape[along]} of them, got shape {repeats.Shape}.");
        NDarray counts = repeats.AsType(DType.Int64).BroadcastTo([x.Shape[along]]);
        Require(
            counts.Size == 0 || (counts.Min().Item() >= 0 && counts.Max().Item() <= int.MaxValue),
            $"repeat: the counts must be from 0 to {int.MaxValue}.");
        return x.Take(Places(counts)[0], along);
    });

    /// <summary>A new array of whole copies, laid side by side.</summary>
    /// <param name="x">The array.</param>
    /// <param name="repetitions">How many along each of the last axes. If there are more than axes, axes are added in front.</param>
    public static TArray Tile<TArray>(this TArray x, params int[] repetitions)
        where TArray : NDarray => Named("tile", () =>
    {
        ArgumentNullException.ThrowIfNull(repetitions);
        x = x.ExpandDims(Axes.Range(Math.Max(repetitions.Length - Promotion.Given(x).Rank, 0)));
        for (int back = 1; back <= repetitions.Length; back++)
        {
            x = Copies(x, x.Rank - back, x.Rank - back, repetitions[^back], "tile");
        }

        return repetitions.Length > 0 ? x : x.Copy();
    });

    /// <summary>A new array with elements added before and after along each axis.</summary>
    /// <param name="x">The array.</param>
    /// <param name="padWidth">How many: a pair for each axis, or one pair for all.</param>
    /// <param name="mode">What is added.</param>
    /// <param name="constantValues">
    /// For <see cref="PadMode.Constant"/>; 0 by default. It broadcasts to (axes, 2): a value before and one after each axis.
    /// </param>
    public static TArray Pad<TArray>(
        this TArray x, IReadOnlyList<(int Before, int After)> padWidth, PadMode mode = PadMode.Constant, NDarray? constantValues = null)
        where TArray : NDarray => Named("pad", () =>
    {
        ArgumentNullException.ThrowIfNull(padWidth);
        int rank = Promotion.Given(x).Rank;
        Require(padWidth.Count == 1 || padWidth.Count == rank, $"pad: expected one pair of widths or {rank}, got {padWidth.Count}.");
        Require(padWidth.All(width => width is { Before: >= 0, After: >= 0 }), $"pad: the widths must not be negative.");
        Require(Enum.IsDefined(mode), $"pad: {mode} is not a mode.");
        Require(constantValues is null || mode == PadMode.Constant, $"pad: only the constant mode takes a value.");
        NDarray values = (constantValues ?? false).AsType(x.DType).Beside(x).BroadcastTo([rank, 2]);
        for (int axis = 0; axis < rank; axis++)
        {
            var (before, after) = padWidth[padWidth.Count == 1 ? 0 : axis];
            x = mode == PadMode.Constant
                ? (TArray)Concat([Border(0, before), x, Border(1, after)], axis)
                : x.Take(Sources(x.Shape[axis], before, after, mode), axis);

            NDarray Border(int side, int width) => values.At(axis, side).BroadcastTo(x.Shape.With(axis, width));
        }

        return rank > 0 ? x : x.Copy();
    });

    /// <summary>For each place along a padded axis, the position that it copies.</summary>
    private static NDarray Sources(long length, int before, int after, PadMode mode)
    {
        Require(length > 0 || (before, after) == (0, 0), $"pad: an empty axis can be padded only with a constant.");
        NDarray places = CountFrom(-before, before + length + after);
        if (mode != PadMode.Reflect)
        {
            return mode == PadMode.Wrap ? Remainder(places, length) : Minimum(Maximum(places, 0), length - 1);
        }

        NDarray period = Maximum(Full([], 2 * length - 2), 1), phase = Remainder(places, period);
        return Minimum(phase, period - phase);
    }

    /// <summary>Repeats the array along a new axis at <paramref name="place"/>, and merges that with its neighbour.</summary>
    private static TArray Copies<TArray>(TArray x, int axis, int place, long times, string name)
        where TArray : NDarray
    {
        Require(times >= 0, $"{name}: the count must not be negative, got {times}.");
        TArray spread = x.ExpandDims(place);
        return spread.BroadcastTo(spread.Shape.With(place, times)).Copy().Flatten(axis, axis + 1);
    }
}
