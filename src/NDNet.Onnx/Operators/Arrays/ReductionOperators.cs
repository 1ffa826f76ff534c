using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Operators that total, scan or rank the elements along axes.</summary>
internal static class ReductionOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("ReduceSum", 2, n => Reduce(n, n[0], ReductionOps.Sum));
        table.Add("ReduceProd", 2, n => Reduce(n, n[0], ReductionOps.Prod));
        table.Add("ReduceL1", 2, n => Reduce(n, n[0].Map(ArithmeticOps.Abs), ReductionOps.Sum));
        table.Add("ReduceSumSquare", 2, n => Reduce(n, n[0].Map(ArithmeticOps.Square), ReductionOps.Sum));
        table.Add("ReduceMean", 2, n => InFloats(n[0], x => Reduce(n, x, ReductionOps.Mean)));
        table.Add("ReduceL2", 2, n => InFloats(n[0], x => Reduce(n, x, NormOps.L2Norm)));
        table.Add("ReduceLogSum", 2, n => InFloats(n[0], x => Reduce(n, x, ReductionOps.Sum).Map(ExponentialOps.Log)));
        table.Add("ReduceLogSumExp", 2, n => InFloats(n[0], x => Reduce(n, x, StatisticsOps.LogSumExp)));
        table.Add("ReduceMax", 2, n => Extreme(n, ReductionOps.Max, Scalar.Range(n[0].DType).Lowest));
        table.Add("ReduceMin", 2, n => Extreme(n, ReductionOps.Min, Scalar.Range(n[0].DType).Highest));
        table.Add("ArgMax", 1, n => ArgExtreme(n, ReductionOps.ArgMax));
        table.Add("ArgMin", 1, n => ArgExtreme(n, ReductionOps.ArgMin));
        table.Add("CumSum", 2, n => Scan(n, ScanOps.CumulativeSum));
        table.Add("CumProd", 2, n => Scan(n, ScanOps.CumulativeProd));
        table.AddSeveral("TopK", 2, TopK);
    }

    private static Expr[] AxesOf(Use n) =>
        (n.Flag("noop_with_empty_axes"), n.Setting(1, "axes")) switch
        {
            (_, [_, ..] axes) => axes,
            (true, _) => [],
            _ => AxisSettings.First(n[0].Rank),
        };

    private static Tensor Reduce(Use n, Tensor x, Op op)
    {
        Expr[] axes = AxesOf(n);
        bool keeps = n.Flag("keepdims", true);
        if (AxisSettings.Known(axes) is { } known)
        {
            return x.Reduce(op, [.. known.Select(axis => x.Axis(axis)).Distinct()], keeps);
        }

        Require(axes.Length <= x.Rank, $"expected at most {x.Rank} axes, got {axes.Length}.");
        return n.Builder.Emit(op, [x], x.DType, new Expr?[keeps ? x.Rank : x.Rank - axes.Length], ("axes", axes), ("keepdims", keeps));
    }

    /// <summary>Works on integers in float64, and cuts the fraction off the result.</summary>
    private static Tensor InFloats(Tensor x, Func<Tensor, Tensor> function) =>
        x.DType.IsFloat() ? function(x) : function(x.Cast(DType.Float64)).Cast(x.DType);

    /// <summary>Of no elements, ONNX takes an end of the dtype's range, where the op would fail.</summary>
    private static Tensor Extreme(Use n, Op op, Scalar end)
    {
        Tensor x = n[0];
        Expr[] lengths = AxisSettings.Known(AxesOf(n)) is { } axes ? Array.ConvertAll(axes, axis => x.Shape[x.Axis(axis)]) : x.Shape;
        Expr isEmpty = Expr.Equal(Expr.Product(lengths), 0);
        return n.Translator.Knows(isEmpty) is { } known
            ? Compute(known)
            : (Tensor)new Branches(n.Translator, isEmpty, empty => [Compute(empty)]).Join()[0];

        Tensor Compute(bool empty) =>
            empty ? n.Builder.Filled(Reduce(n, x.Cast(DType.Bool), ReductionOps.Any).Shape, x.DType, end) : Reduce(n, x, op);
    }

    private static Tensor ArgExtreme(Use n, Op op)
    {
        Tensor x = n[0];
        int axis = n.Axis(x, 0);
        bool keeps = n.Flag("keepdims", true);
        return n.Flag("select_last_index")
            ? n.Builder.Integer(x.Shape[axis] - 1) - x.Flip(axis).Reduce(op, [axis], keeps, DType.Int64)
            : x.Reduce(op, [axis], keeps, DType.Int64);
    }

    private static Tensor Scan(Use n, Op op)
    {
        Expr axis = n[0].FromFront(n.Integer(1) ?? throw Errors.Value($"the axis is required."));
        bool reverses = n.Flag("reverse");
        Tensor x = reverses ? n[0].Flip(axis) : n[0], totals;
        if (n.Flag("exclusive"))
        {
            Expr[] longer = [.. x.Shape.Zip(x.PerAxis([axis], [1]), (length, added) => length + added)];
            totals = n.Builder.Emit(op, [x], x.DType, longer, ("axis", axis), ("include_initial", true));
            totals = n.Builder.Emit(SlicingOps.Slice, [totals], x.DType, x.Shape, ("axis", axis), ("stop", -1));
        }
        else
        {
            totals = x.Map(op, ("axis", axis));
        }

        return reverses ? totals.Flip(axis) : totals;
    }

    private static GraphValue?[] TopK(Use n)
    {
        Tensor x = n[0];
        int axis = n.Axis(x, -1);
        Expr k = n.Integer(1) ?? n.Int("k");

        // A sorted result also serves a node that leaves the order open.
        n.Ignore("sorted");
        Tensor indices = n.Builder.Emit(
            SortingOps.ArgTopK, [x], DType.Int64, x.With(axis, k), ("axis", axis), ("k", k), ("largest", n.Flag("largest", true)));
        return [x.TakeAlong(axis, indices), indices];
    }
}
