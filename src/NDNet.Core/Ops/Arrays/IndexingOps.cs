using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class IndexingOps
{
    public static readonly Op Gather = new GatherOp();
    public static readonly Op GatherBackward = new GatherBackwardOp();
    public static readonly Op Scatter = new ScatterOp();

    /// <summary>For writing to an empty array: an empty result runs no kernel, so none would look at the indices.</summary>
    public static ArgumentException NoPlaces(Shape shape) =>
        Errors.Index($"every index is out of bounds for an axis with size 0; the shape is {shape}.");
}

/// <summary>
/// NumPy's indexing by integer arrays, one int64 input for each of the attribute axes. They broadcast together, and their
/// axes take the place of the indexed ones, starting at the result's axis that the attribute at names.
/// </summary>
internal abstract class AdvancedIndexingOp(string name, int leading, bool stored = true)
    : Op(name, new Arity(leading + 1, int.MaxValue), stored)
{
    public sealed override string Title => "index";

    public static Shape IndexedShape(Shape source, Spec[] indices, Attributes a)
    {
        int[] axes = Axes.Resolve(a.List("axes"), source.Count);
        Shape rest = [.. source.Where((_, axis) => !axes.Contains(axis))];
        long at = a.Whole("at");
        Require(
            axes.Length == indices.Length && Array.TrueForAll(indices, index => index.DType == DType.Int64)
                && at >= 0 && at <= rest.Count,
            $"expected int64 indices for each of {axes.Length} axes, and a place among the other {rest.Count}.");
        return [.. rest[..(int)at], .. Joint(indices.Select(index => index.Shape)), .. rest[(int)at..]];
    }

    /// <summary>A walk over the picked elements and their <see cref="Places"/>.</summary>
    protected static (StridedLoop Loop, Operand Offsets) Walk(
        Emitter e, Operand picked, Operand source, Operand[] indices, Attributes a, bool longRows = true)
    {
        var (strides, offsets) = Places(e, source, indices, a);
        return (new(picked.Shape, [picked.Strides(), strides, offsets.BroadcastTo(picked.Shape).Strides()], longRows), offsets);
    }

    /// <summary>
    /// Checks every index, and turns them into offsets in bytes, which broadcast to the picked elements. The strides lead to
    /// those elements' places in the source, but for the indexed axes.
    /// </summary>
    protected static (long[] Strides, Operand Offsets) Places(Emitter e, Operand source, Operand[] indices, Attributes a)
    {
        int[] axes = Axes.Resolve(a.List("axes"), source.Rank);
        Shape joint = Joint(indices.Select(index => index.Shape));
        Operand offsets = e.Fill(e.Temp(new Spec(DType.Int64, joint)), 0);
        foreach (var (axis, index) in axes.Zip(indices))
        {
            var loop = new StridedLoop(joint, [offsets.Strides(), index.BroadcastTo(joint).Strides()]);
            e.Run(new OffsetKernel(loop, new(axis, source.Shape[axis], source.Stride(axis))), offsets, index);
        }

        int at = (int)a.Whole("at");
        long[] rest = [.. source.Strides().Where((_, axis) => !axes.Contains(axis))];
        long[] inSource = [.. rest[..at], .. new long[joint.Count], .. rest[at..]];
        return (inSource, offsets.View([.. Enumerable.Repeat(1, at), .. joint, .. Enumerable.Repeat(1, rest.Length - at)]));
    }

    protected Term[] Indices(Backward b) => [.. Enumerable.Range(leading, b.Inputs.Count - leading).Select(b.Input)];

    private static Shape Joint(IEnumerable<Shape> shapes)
    {
        try
        {
            return shapes.Aggregate(Axes.Broadcast);
        }
        catch (ArgumentException)
        {
            throw Errors.Index($"index arrays of shapes {string.Join(", ", shapes)} cannot be broadcast together.");
        }
    }
}

/// <summary>Inputs: the array, then the indices.</summary>
internal sealed class GatherOp() : AdvancedIndexingOp("gather", 1)
{
    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand result = e.Temp(y[0]);
        var (loop, offsets) = Walk(e, result, x[0], x[1..], a);
        e.Run(new GatherKernel<CheckedOffsets>(result.DType.Size(), loop, default), result, x[0], offsets);
        return [result];
    }

    public override void Gradient(Backward b) =>
        b.Give(0, () => b.Grad.Apply(IndexingOps.GatherBackward, b.Attributes.With("shape", b.Inputs[0].Shape), Indices(b)));

    protected override Spec[] Infer(Spec[] x, Attributes a) => [x[0] with { Shape = IndexedShape(x[0].Shape, x[1..], a) }];
}

/// <summary>Adds values into zeros. Inputs: the values, then the indices. A further attribute: shape.</summary>
internal sealed class GatherBackwardOp() : AdvancedIndexingOp("gather_backward", 1, stored: false)
{
    public override void Gradient(Backward b) =>
        b.Give(0, () => b.Grad.Apply(IndexingOps.Gather, b.Attributes.With("shape", null), Indices(b)));

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(IndexedShape(a.Shape("shape"), x[1..], a) == x[0].Shape, $"values of shape {x[0].Shape} do not match the indices.");
        return [new(Common(x.AsSpan(0, 1), Domain.Number), a.Shape("shape"))];
    }

    protected override Operand[] LowerNumber<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand result = e.Fill(e.Temp(y[0]), 0);
        var (strides, offsets) = Places(e, result, x[1..], a);
        ScatterSum.Emit<T, CheckedOffsets>(e, x[0], result, strides, offsets, default, Axes.Resolve(a.List("axes"), result.Rank));
        return [result];
    }
}

/// <summary>
/// A copy of an array with the picked elements replaced; of several values for one place, the last stays. Inputs: the
/// array, values that broadcast, then the indices.
/// </summary>
internal sealed class ScatterOp() : AdvancedIndexingOp("scatter", 2)
{
    /// <summary>Writes to the first operand itself, once all the others have been read and every index has passed.</summary>
    public static void InPlace(Emitter e, Operand[] x, Attributes a)
    {
        // Row-major values make the walk row-major too, which decides what is last.
        Operand values = e.Clone(x[1].BroadcastTo(IndexedShape(x[0].Shape, Array.ConvertAll(x[2..], index => index.Spec), a)));
        var (loop, offsets) = Walk(e, values, x[0], x[2..], a, longRows: false);
        e.Run(new ScatterKernel(values.DType.Size(), loop), values, x[0], offsets);
    }

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand result = e.Clone(x[0]);
        InPlace(e, [result, .. x[1..]], a);
        return [result];
    }

    public override void Gradient(Backward b)
    {
        b.Give(0, () => b.Grad.Apply(IndexingOps.Scatter, b.Attributes, [b.Grad.Constant(0), .. Indices(b)]));
        b.Give(1, () =>
        {
            // A value that a later one overwrote has no gradient. Writing each value's number shows which stayed.
            Term picked = b.Grad.Apply(IndexingOps.Gather, b.Attributes, Indices(b));
            Term zero = b.Grad.Constant(0).AsType(DType.Int64).Beside(picked);
            Term numbers = zero.Apply(CountingOps.Count, new Attributes(("shape", picked.Shape)));
            Term stayed = zero.BroadcastTo(b.Grad.Shape).Apply(IndexingOps.Scatter, b.Attributes, [numbers, .. Indices(b)]);
            return picked.Where(stayed.Apply(IndexingOps.Gather, b.Attributes, Indices(b)).Apply(ComparisonOps.Equal, numbers));
        });
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Shape picked = IndexedShape(x[0].Shape, x[2..], a);
        Require(Axes.Broadcasts(x[1].Shape, picked), $"values of shape {x[1].Shape} cannot be broadcast to {picked}.");
        if (x[0].Shape.Size == 0 && picked.Size > 0)
        {
            throw IndexingOps.NoPlaces(x[0].Shape);
        }

        return [new(Common(x.AsSpan(0, 2), Domain.All), x[0].Shape)];
    }
}
