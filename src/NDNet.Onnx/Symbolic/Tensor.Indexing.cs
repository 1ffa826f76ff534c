using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Ops that cut, extend, pick from or write into an array.</summary>
internal sealed partial class Tensor
{
    /// <summary>A slice of just this length. The caller answers for it lying within the axis.</summary>
    public Tensor Narrow(int along, Expr start, Expr length)
    {
        int axis = Axis(along);
        if (start == 0 && length == Shape[axis])
        {
            return this;
        }

        return Elements is not null && start.Constant is not null && length.Constant is not null
            ? Slice(axis, start, start + length)
            : Builder.Emit(SlicingOps.Slice, [this], DType, With(axis, length), ("axis", axis), ("start", start), ("stop", start + length));
    }

    /// <summary>Reverses an axis, which data may choose.</summary>
    public Tensor Flip(Expr axis) => Builder.Emit(SlicingOps.Slice, [this], DType, Shape, ("axis", axis), ("step", -1));

    /// <summary>Adds a value, which has no axes, at both ends of an axis. Neither width may be negative.</summary>
    public Tensor Pad(int along, Expr before, Expr after, Tensor value)
    {
        int axis = Axis(along);
        return Concat([.. Border(before), this, .. Border(after)], axis);

        Tensor[] Border(Expr width) => width == 0 ? [] : [value.BroadcastTo(With(axis, width))];
    }

    /// <summary>Merges the axes before this one, and those from it on. It runs from 0 to the rank.</summary>
    public Tensor AsMatrix(int axis)
    {
        Tensor columns = axis < Rank ? Flatten(axis, Rank - 1) : ExpandDims(-1);
        return axis > 0 ? columns.Flatten(0, axis - 1) : columns.ExpandDims(0);
    }

    /// <summary>All the elements, as a vector.</summary>
    public Tensor Flatten() => Rank == 0 ? ExpandDims(0) : Flatten(0, Rank - 1);

    /// <summary>Adds axes of length 1 at the end, so that its own start at this axis of an array of this rank.</summary>
    public Tensor Aligned(int axis, int rank) => ExpandDims([.. Enumerable.Range(Rank, rank - axis - Rank)]);

    /// <summary>Integers as the int64 that ops take for positions.</summary>
    public Tensor AsIndices()
    {
        Require(DType.IsInteger(), $"the indices must be integers, got {DType.Name()}.");
        return Cast(DType.Int64);
    }

    /// <summary>For each position, the element that its index names along one axis. The other axes broadcast.</summary>
    public Tensor TakeAlong(int along, Tensor indices)
    {
        int axis = Axis(along);
        Expr[] shape = Builder.Broadcast(With(axis, 1), indices.Shape);
        return Builder.Emit(TakeOps.TakeAlongAxis, [this, indices.AsIndices()], DType, shape, ("axis", axis));
    }

    /// <summary>Indexes some axes by arrays, which broadcast together. Their axes come first in the result.</summary>
    public Tensor Gather(int[] axes, Tensor[] indices)
    {
        Expr[] picked = Builder.Broadcast(Array.ConvertAll(indices, index => index.Shape));
        Expr[] shape = [.. picked, .. Shape.Where((_, axis) => !axes.Contains(axis))];
        Tensor[] inputs = [this, .. indices.Select(index => index.AsIndices())];
        return Builder.Emit(IndexingOps.Gather, inputs, DType, shape, ("axes", axes), ("at", 0));
    }

    /// <summary>A copy in which values replace what <see cref="Gather"/> picks. Of several for one place, the last stays.</summary>
    public Tensor Scatter(int[] axes, Tensor[] indices, Tensor values) => Builder.Emit(
        IndexingOps.Scatter, [this, values, .. indices.Select(index => index.AsIndices())], DType, Shape, ("axes", axes), ("at", 0));

    /// <summary>The positions that sort the last axis. Equal elements keep their order, and NaN comes last.</summary>
    public Tensor ArgSort(bool descending = false) =>
        Builder.Emit(SortingOps.ArgSort, [this], DType.Int64, Shape, ("axis", -1), ("descending", descending));

    /// <summary>For each value, how many elements of this sorted vector are less; or with right, not greater.</summary>
    public Tensor SearchSorted(Tensor values, bool right = false) =>
        Builder.Emit(SortingOps.SearchSorted, [this, values], DType.Int64, values.Shape, ("right", right));
}
