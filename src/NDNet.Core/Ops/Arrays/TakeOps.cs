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
    public override string Title => "take";

    public static Shape Taken(Shape source, Spec indices, Attributes a)
    {
        int axis = Axes.Resolve(a.Whole("axis"), source.Count);
        Require(indices.DType == DType.Int64, $"the indices must be int64, got {indices.DType.Name()}.");
        Require(
            indices.Rank == source.Count,
            $"indices of shape {indices.Shape} must have as many axes as the array of shape {source}.");
        return Axes.Broadcast(source.With(axis, 1), indices.Shape);
    }

    /// <summary>A walk over the taken elements, their places in the source but for the indexed axis, and their indices.</summary>
    public static (StridedLoop Loop, IndexedAxis Axis) Walk(Operand taken, Operand source, Operand indices, Attributes a)
    {
        int axis = Axes.Resolve(a.Whole("axis"), source.Rank);
        long[] strides = source.BroadcastTo(taken.Shape.With(axis, source.Shape[axis])).Strides();
        var indexed = new IndexedAxis(axis, source.Shape[axis], strides[axis]);
        strides[axis] = 0;
        return (new StridedLoop(taken.Shape, [taken.Strides(), strides, indices.BroadcastTo(taken.Shape).Strides()]), indexed);
    }

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand result = e.Temp(y[0]);
        var (loop, axis) = Walk(result, x[0], x[1], a);
        e.Run(new GatherKernel<IndexedAxis>(result.DType.Size(), loop, axis), result, x[0], x[1]);
        return [result];
    }

    public override void Gradient(Backward b) =>
        b.Give(0, () => b.Grad.Apply(TakeOps.ScatterAdd, b.Attributes.With("shape", b.Inputs[0].Shape), b.Input(1)));

    protected override Spec[] Infer(Spec[] x, Attributes a) => [x[0] with { Shape = Taken(x[0].Shape, x[1], a) }];
}

/// <summary>The adjoint of taking: adds values into zeros. Inputs: values, indices. Attributes: axis, shape.</summary>
internal sealed class ScatterAddOp() : Op("scatter_add", 2, stored: false)
{
    public override void Gradient(Backward b) =>
        b.Give(0, () => b.Grad.Apply(TakeOps.TakeAlongAxis, b.Attributes.With("shape", null), b.Input(1)));

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(
            TakeAlongAxisOp.Taken(a.Shape("shape"), x[1], a) == x[0].Shape,
            $"values of shape {x[0].Shape} do not match the indices.");
        return [new(Common(x.AsSpan(0, 1), Domain.Number), a.Shape("shape"))];
    }

    protected override Operand[] LowerNumber<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand result = e.Fill(e.Temp(y[0]), 0);
        var (loop, axis) = TakeAlongAxisOp.Walk(x[0], result, x[1], a);
        e.Run(new ScatterAddKernel<T, IndexedAxis>(loop, axis), x[0], result, x[1]);
        return [result];
    }
}
