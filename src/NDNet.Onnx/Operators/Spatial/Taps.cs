using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>The cells that are blended for each place, and their weights, both of shape (N, taps, places…).</summary>
/// <param name="Cells">Positions along an axis, or −1 for one outside, which reads zero.</param>
/// <param name="Weights">Floats.</param>
/// <param name="Length">The length of that axis.</param>
internal sealed record Taps(Tensor Cells, Tensor Weights, Expr Length)
{
    /// <summary>The cells on both sides of places of shape (N, samples, places…). Each sample gives two taps.</summary>
    public static Taps Linear(Tensor places, Expr length)
    {
        Tensor before = places.Floor(), past = places - before, cells = Tensor.Concat([before, before + 1], 1);
        return new(Tensor.Where(cells.IsIn(length), cells, cells.Like(-1)).Cast(DType.Int64), Tensor.Concat([1 - past, past], 1), length);
    }

    /// <summary>Joins each tap with each one along the next axis, which merges with this one. The places broadcast.</summary>
    public Taps Across(Taps next)
    {
        Tensor rows = Cells.ExpandDims(2), columns = next.Cells.ExpandDims(1), outside = rows.Like(-1);
        Tensor cells = Tensor.Where((rows > outside) & (columns > outside), (rows * rows.LikeInteger(next.Length)) + columns, outside);
        return new(cells.Flatten(1, 2), (Weights.ExpandDims(2) * next.Weights.ExpandDims(1)).Flatten(1, 2), Length * next.Length);
    }

    /// <summary>For an N of 1: replaces an axis of any array by the places, merged into one.</summary>
    public Tensor ReadAlong(Tensor x, int axis)
    {
        // The other axes become the channels, which the op wants side by side.
        Tensor moved = x.Swap(0, axis), rows = Read(moved.AsMatrix(1).Swap(0, 1).ExpandDims(0)).Squeeze(0).Swap(0, 1);
        return rows.Reshape(moved.With(0, rows.Shape[0])).Swap(0, axis);
    }

    /// <summary>Blends x of shape (N, C, Length) into (N, C, places), with all the places along one axis.</summary>
    public Tensor Read(Tensor x)
    {
        Tensor cells = Cells.Flatten(2, Cells.Rank - 1), weights = Weights.Flatten(2, Weights.Rank - 1);
        return x.Builder.Emit(SamplingOps.WeightedTake, [x, cells, weights], x.DType, x.With(2, cells.Shape[2]));
    }
}
