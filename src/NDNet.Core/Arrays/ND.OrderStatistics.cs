using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet;

public static partial class ND
{
    /// <summary>
    /// The k largest or smallest elements along an axis, the most extreme first, and their positions. NaN counts as the largest, and
    /// equal elements keep their order.
    /// </summary>
    public static (TArray Values, NDarray<long> Indices) TopK<TArray>(this TArray x, int k, int axis = -1, bool largest = true)
        where TArray : NDarray
    {
        var indices = NDarray.Apply(SortingOps.ArgTopK, new(("axis", axis), ("k", k), ("largest", largest)), Promotion.Given(x).Value);
        return (x.TakeAlongAxis(indices, axis), indices.As<long>());
    }

    /// <summary>The middle element along some axes, or the mean of the two; NaN if there is one. The dtype is that of a mean.</summary>
    public static NDarray Median(this NDarray x, AxisList axis = default, bool keepDims = false) =>
        Named("median", () => Quantile(x, 0.5, axis, QuantileMethod.Midpoint, keepDims));

    /// <summary>The values below which given shares of the elements lie, along some axes; NaN if there is one.</summary>
    /// <param name="x">The array.</param>
    /// <param name="q">
    /// A share from 0 to 1, or an array of them, whose axes come first in the result. In a trace, one out of range gives NaN,
    /// or for a result of integers an index error.
    /// </param>
    /// <param name="axis">By default, all axes.</param>
    /// <param name="method">One that picks an element keeps the dtype, and the others give that of a mean.</param>
    /// <param name="keepDims">Whether the axes stay, with length 1.</param>
    public static NDarray Quantile(
        this NDarray x, NDarray q, AxisList axis = default, QuantileMethod method = QuantileMethod.Linear, bool keepDims = false) =>
        Named("quantile", () =>
    {
        var reduction = new ReductionAxes(Promotion.Given(x).Shape, Along(axis, keepDims));
        Require(Enum.IsDefined(method), $"{method} is not a method.");
        Require(reduction.Count > 0, $"an empty axis has no quantiles; the shape is {x.Shape}.");
        Require(IsProbability(q), $"q must be from 0 to 1.");

        // The elements go along the last axis, and each result has a length of 1 there. The axes of q go in front.
        NDarray rows = AsRows(x, reduction.Axes);
        NDarray shares = q.AsType(DType.Float64).Beside(x).ExpandDims((int[])[.. Enumerable.Range(q.Rank, rows.Rank)]);
        NDarray result = QuantileOfRows(rows.ExpandDims(Axes.Range(q.Rank)), shares, method).Squeeze(-1);
        return keepDims ? result.ExpandDims(System.Array.ConvertAll(reduction.Axes, each => each + q.Rank)) : result;
    });

    /// <summary>Merges some axes into one at the end.</summary>
    private static NDarray AsRows(NDarray x, int[] axes) =>
        x.Transpose([.. Axes.Range(x.Rank).Except(axes), .. axes]).ExpandDims(-1).Flatten(x.Rank - axes.Length);

    /// <summary>Whether a number, or every element of an array, is from 0 to 1. A trace cannot read an array, and lets it pass.</summary>
    private static bool IsProbability(NDarray p) => Promotion.Given(p).Number is { } number
        ? number.Real is >= 0 and <= 1
        : Recorder.Current is not null || p.Size == 0 || (p.Min().Item() >= 0 && p.Max().Item() <= 1);

    /// <summary>Positions are computed by ops, so that they follow the length of the rows in a saved model.</summary>
    private static NDarray QuantileOfRows(NDarray rows, NDarray shares, QuantileMethod method)
    {
        NDarray order = rows.ArgSort(), last = Full([], rows.Shape[^1] - 1, DType.Float64);
        bool picksInteger = !rows.DType.IsFloat() && method is not (QuantileMethod.Linear or QuantileMethod.Midpoint);

        // Integers have no NaN to stand for a share that is out of range, so that gets a place past the end.
        NDarray isValid = Equal(shares.Clip(0, 1), shares), place = Where(isValid, shares * last, picksInteger ? last + 1 : last);
        NDarray result = method switch
        {
            QuantileMethod.Lower => At(Floor(place)),
            QuantileMethod.Higher => At(Ceil(place)),
            QuantileMethod.Nearest => At(Round(place)),
            _ => Between(Floor(place.Detach()), Ceil(place.Detach())),
        };
        if (picksInteger)
        {
            return result;
        }

        // NaN is sorted last.
        NDarray largest = rows.TakeAlongAxis(order.At(Subscript.Ellipsis, ^1).ExpandDims(-1)).AsType(result.DType);
        return Where(isValid, Where(IsNaN(largest), largest, result), double.NaN);

        NDarray At(NDarray position) => rows.TakeAlongAxis(order.TakeAlongAxis(position.AsType(DType.Int64)));

        NDarray Between(NDarray below, NDarray above)
        {
            DType dtype = Promotion.Mean(rows.DType);
            NDarray low = At(below).AsType(dtype), high = At(above).AsType(dtype), gap = high - low;
            if (method == QuantileMethod.Midpoint)
            {
                return Where(IsFinite(low + high), (low + high) * 0.5, low * 0.5 + high * 0.5);
            }

            // Starting from the nearer end keeps the result within the two. Only the weighted sum copes with an infinite gap.
            NDarray weight = (place - below).AsType(dtype), rest = 1 - weight;
            NDarray near = Where(Less(weight, 0.5), low + gap * weight, high - gap * rest);
            return Where(IsFinite(gap), near, Where(Equal(weight, 0), low, low * rest + high * weight));
        }
    }
}
