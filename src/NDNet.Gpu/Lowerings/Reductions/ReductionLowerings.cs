using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>Reductions, and the statistics that are made of them.</summary>
internal static class ReductionLowerings
{
    public static void AddTo(LoweringTable table)
    {
        table.Add(ReductionOps.Sum, By(Fold.Sum));
        table.Add(ReductionOps.Prod, By(Fold.Product));
        table.Add(ReductionOps.All, By(Fold.Minimum));
        table.Add(ReductionOps.Any, By(Fold.Maximum));
        table.Add(ReductionOps.Max, By(Fold.Maximum));
        table.Add(ReductionOps.Min, By(Fold.Minimum));
        table.Add(ReductionOps.ArgMax, PositionOf(ReductionOps.Max));
        table.Add(ReductionOps.ArgMin, PositionOf(ReductionOps.Min));
        table.AddComposite(ReductionOps.Mean, StatisticsOps.Var, StatisticsOps.Std, StatisticsOps.LogSumExp, NormOps.L2Norm);
    }

    /// <summary>Gathers the reduced axes where the innermost of them lies. If that takes a copy, it joins the fold's kernel.</summary>
    private static Lowering By(Func<DType, Fold> foldOf) => (e, x, y, a) =>
    {
        Fold fold = foldOf(x[0].DType);
        var reduction = new ReductionAxes(x[0].Shape, a);
        if (reduction.Count <= 1)
        {
            return [reduction.Count == 1 ? e.Clone(x[0].View(y[0].Shape)) : e.Fill(e.Temp(y[0]), fold.Identity)];
        }

        int[] order = x[0].Layout.Order();
        int innerStart = Array.FindLastIndex(order, axis => reduction.Kept[axis] != x[0].Shape[axis]) + 1;
        order = [.. order[..innerStart].OrderBy(axis => reduction.Axes.Contains(axis)), .. order[innerStart..]];
        long inner = order[innerStart..].Aggregate(1L, (size, axis) => size * x[0].Shape[axis]);
        Operand result = fold.All(e, e.Arrange(x[0], order), FoldedBlock.Of(e.Limits, y[0].Shape.Size / inner, reduction.Count, inner));
        return [(result with { Layout = Layout.Dense(reduction.Kept, order) }).View(y[0].Shape)];
    };

    /// <summary>The least position of an element that equals the extreme. A NaN is the extreme wherever there is one.</summary>
    private static Lowering PositionOf(Op extreme) => (e, x, _, a) =>
    {
        Shape shape = x[0].Shape;
        int[] axes = new ReductionAxes(shape, a).Axes;
        Operand best = e.Apply(extreme, a.With("keepdims", true), x);
        Operand positions = e.Positions([.. shape.Select((length, axis) => axes.Contains(axis) ? length : 1)]);
        Operand none = e.Constant(DType.Int64, long.MaxValue);
        Operand candidates = e.Map("$0 == $1 || $0 != $0 ? $2 : $3", new(DType.Int64, shape), x[0], best, positions, none);
        return [e.Apply(ReductionOps.Min, a, candidates)];
    };
}
