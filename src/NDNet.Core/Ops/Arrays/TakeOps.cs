using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class TakeOps
{
    public static readonly Op TakeAlongAxis = new TakeAlongAxisOp();
    public static readonly Op ScatterAdd = new ScatterAddOp();
}

/// <summary>Inputs: an array, and int64 indices of the same rank; the other axes broadcast. Attribute: axis.</summary>
internal sealed class TakeAlongAxisOp() : Op("take_along_axis", 2)
{
    public static Shape Taken(Shape source, Spec indices, Attributes a)
    {
        int axis = Axes.Resolve(a.Whole("axis"), source.Count);
        Require(indices.DType == DType.Int64, $"the indices must be int64, got {indices.DType.Name()}.");
        Require(
            indices.Rank == source.Count,
            $"indices of shape {indices.Shape} must have as many axes as the array of shape {source}.");
        return Axes.Broadcast(source.With(axis, 1), indices.Shape);
    }

    /// <summary>The strides that lead to the taken elements' places in the source, but for the indexed axis; and that axis.</summary>
    public static (long[] Strides, IndexedAxis Axis) Places(Shape taken, Operand source, Attributes a)
    {
        int axis = Axes.Resolve(a.Whole("axis"), source.Rank);
        long[] strides = source.BroadcastTo(taken.With(axis, source.Shape[axis])).Strides();
        var indexed = new IndexedAxis(axis, source.Shape[axis], strides[axis]);
        strides[axis] = 0;
        return (strides, indexed);
    }

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand result = e.Temp(y[0]);
        var (strides, axis) = Places(result.Shape, x[0], a);
        var loop = new StridedLoop(result.Shape, [result.Strides(), strides, x[1].BroadcastTo(result.Shape).Strides()]);
        e.Run(new GatherKernel<IndexedAxis>(result.DType.Size(), loop, axis), result, x[0], x[1]);
        return [result];
    }

    public override void Gradient(Backward b) =>
        b.Give(0, () => b.Grad.Apply(TakeOps.ScatterAdd, b.Attributes.With("shape", b.Inputs[0].Shape), b.Input(1)));

    protected override Spec[] Infer(Spec[] x, Attributes a) => [x[0] with { Shape = Taken(x[0].Shape, x[1], a) }];
}

/// <summary>The adjoint of taking: adds values into zeros. Inputs: values, indices. Attributes: axis, shape.</summary>
internal sealed class ScatterAddOp() : Op("scatter_add", 2)
{
    public override void Gradient(Backward b) =>
        b.Give(0, () => b.Grad.Apply(TakeOps.TakeAlongAxis, b.Attributes.With("shape", null), b.Input(1)));

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(
            TakeAlongAxisOp.Taken(a.Shape("shape"), x[1], a) == x[0].Shape,
            $"values of shape {x[0].Shape} do not match the indices.");
        if (a.Shape("shape").Size == 0 && x[0].Shape.Size > 0)
        {
            throw IndexingOps.NoPlaces(a.Shape("shape"));
        }

        return [new(Common(x.AsSpan(0, 1), Domain.Number), a.Shape("shape"))];
    }

    protected override Operand[] LowerNumber<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand result = e.Fill(e.Temp(y[0]), 0);
        var (strides, axis) = TakeAlongAxisOp.Places(x[0].Shape, result, a);
        ScatterSum.Emit<T, IndexedAxis>(e, x[0], result, strides, x[1], axis, [Axes.Resolve(a.Whole("axis"), result.Rank)]);
        return [result];
    }
}
