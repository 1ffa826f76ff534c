using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>The ops that read or write at indices. Each checks them first, so no kernel leaves its arrays.</summary>
internal static class IndexingLowerings
{
    private static readonly DeviceKernel GatherKernel = new("gather.cl", "gather");
    private static readonly DeviceKernel FindLastPicks = new("gather.cl", "find_last_picks");
    private static readonly DeviceKernel ScatterKernel = new("gather.cl", "scatter");

    public static void AddTo(LoweringTable table)
    {
        table.AddForAnyDevice(EmbeddingOps.Embedding, Embedding);
        table.AddForAnyDevice(TakeOps.TakeAlongAxis, TakeAlongAxis);
        table.AddForAnyDevice(IndexingOps.Gather, Gather);
        table.AddForAnyDevice(IndexingOps.Scatter, Scatter);
        table.Add(TakeOps.ScatterAdd, ScatterAdd);
        table.Add(IndexingOps.GatherBackward, GatherBackward);
    }

    private static Operand[] Embedding(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        int count = x[0].Shape[0];
        Operand ids = Bounds.CheckLabels(e, x[1], count, id => EmbeddingOp.OutOfRange(id, count));
        return [e.Apply(IndexingOps.Gather, new Attributes(("axes", Axes.Range(1)), ("at", 0)), x[0], ids)];
    }

    private static Operand[] TakeAlongAxis(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        int axis = Axes.Resolve(a.Whole("axis"), x[0].Rank);
        Operand offsets = Bounds.Offsets(e, [x[1]], x[0].Shape, [axis], x[0].Layout.Strides);
        long[] strides = [.. x[0].Layout.Strides.Select((stride, each) => each == axis || x[0].Shape[each] == 1 ? 0 : stride)];
        return [Pick(e, y[0], x[0], strides, offsets)];
    }

    private static Operand[] Gather(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var picks = new Picks(x[0].Rank, y[0].Rank, a);
        Operand offsets = Bounds.Offsets(e, x[1..], x[0].Shape, picks.Indexed, x[0].Layout.Strides);
        return [Pick(e, y[0], x[0], picks.StridesIn(x[0]), picks.Align(offsets))];
    }

    private static Operand Pick(GpuEmitter e, Spec y, Operand source, long[] strides, Operand offsets)
    {
        Operand result = e.Temp(y);
        if (source.Shape.Size == 0)
        {
            // Every index is refused, and not even offset 0 may be read.
            return e.Fill(result, 0);
        }

        var walk = new Walk(y.Shape, result.Layout.Strides, strides, offsets.BroadcastTo(y.Shape).Layout.Strides);

        // Elementwise work can join the kernel only if that has the array's own dtype.
        DeviceKernel kernel = GatherKernel.Of(e.ComputesIn(y.DType) ? y.DType : DeviceKernel.BitsOf(y.DType));
        e.Launch(kernel, walk.Count, result, source, offsets, walk.Count, walk.Lengths, walk.Strides(1), walk.Strides(2));
        return result;
    }

    private static Operand[] Scatter(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Shape shape = y[0].Shape, picked = AdvancedIndexingOp.IndexedShape(shape, Array.ConvertAll(x[2..], index => index.Spec), a);
        var picks = new Picks(shape.Count, picked.Count, a);
        Operand result = e.Clone(x[0]), values = x[1].BroadcastTo(picked);
        Operand offsets = picks.Align(Bounds.Offsets(e, x[2..], shape, picks.Indexed, result.Layout.Strides));
        Operand places = Bounds.Places(e, x[2..], shape, picks.Indexed);
        Operand lastPicks = e.Fill(e.Temp(new Spec(DType.Int32, [.. picks.Indexed.Select(axis => shape[axis])])), 0);
        long count = ScatterSums.RequireNumbered(places.Shape.Size, "indices");
        e.Launch(FindLastPicks, count, lastPicks, places, count);

        long[] inOffsets = offsets.BroadcastTo(picked).Layout.Strides;
        var walk = new Walk(picked, Layout.Dense(picked).Strides, picks.StridesIn(result), values.Layout.Strides, inOffsets);
        e.Launch(
            ScatterKernel.Of(DeviceKernel.BitsOf(result.DType)), walk.Count,
            result, values, offsets, places, lastPicks, walk.Count, walk.Lengths, walk.Strides(1), walk.Strides(2), walk.Strides(3));
        return [result];
    }

    /// <summary>Along an axis where the array was broadcast, the indices pick from the same elements, as along their own.</summary>
    private static Operand[] ScatterAdd(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Shape shape = y[0].Shape;
        int indexed = Axes.Resolve(a.Whole("axis"), shape.Count);
        if (x[0].Shape == shape.With(indexed, 1))
        {
            return [Bounds.PlaceOnce(e, y[0], x[0], x[1], indexed)];
        }

        int[] all = Axes.Range(shape.Count), picking = Array.FindAll(all, axis => axis == indexed || shape[axis] == 1);
        int[] features = [.. all.Except(picking).Where(axis => x[1].Shape[axis] == 1)], batch = [.. all.Except(picking).Except(features)];
        int[] order = [.. batch, .. picking, .. features];
        Operand places = Bounds.Places(e, [x[1].Permute(order)], shape, [indexed]);
        return [ScatterSums.Emit(e, e.Temp(y[0], order), x[0].Permute(order), places, batch.Length, features.Length)];
    }

    private static Operand[] GatherBackward(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var picks = new Picks(y[0].Rank, x[0].Rank, a);
        Operand places = Bounds.Places(e, x[1..], y[0].Shape, picks.Indexed), result = e.Temp(y[0], [.. picks.Indexed, .. picks.Kept]);
        Operand values = x[0].Permute([.. picks.Joint, .. Axes.Range(x[0].Rank).Except(picks.Joint)]);
        return [ScatterSums.Emit(e, result, values, places, batchAxes: 0, picks.Kept.Length)];
    }

    /// <summary>Which axes of an <see cref="AdvancedIndexingOp"/>'s array become which of the picked elements.</summary>
    private sealed class Picks
    {
        private readonly int _at;

        public Picks(int rank, int pickedRank, Attributes a)
        {
            _at = (int)a.Whole("at");
            Indexed = Axes.Resolve(a.List("axes"), rank);
            Kept = [.. Axes.Range(rank).Except(Indexed)];
            Joint = [.. Enumerable.Range(_at, pickedRank - Kept.Length)];
        }

        /// <summary>The array's axes that have indices.</summary>
        public int[] Indexed { get; }

        /// <summary>Its others.</summary>
        public int[] Kept { get; }

        /// <summary>The axes of the picked elements along which the indices run.</summary>
        public int[] Joint { get; }

        /// <summary>For each axis of the picked elements, its stride in the array; 0 where the indices decide.</summary>
        public long[] StridesIn(Operand array)
        {
            long[] kept = Array.ConvertAll(Kept, axis => array.Layout.Strides[axis]);
            return [.. kept[.._at], .. new long[Joint.Length], .. kept[_at..]];
        }

        /// <summary>Makes an array of the indices' shape broadcast to the picked elements.</summary>
        public Operand Align(Operand joint) => joint.View([.. joint.Shape, .. Enumerable.Repeat(1, Kept.Length - _at)]);
    }
}
