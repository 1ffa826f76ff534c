using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Operators that give as many elements as their input's data calls for.</summary>
internal static class SelectionOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("NonZero", 1, n => NonZero(n[0].Rank == 0 ? n[0].Flatten() : n[0]));
        table.Add("Compress", 2, Compress);
        table.AddSeveral("Unique", 1, Unique);
    }

    /// <summary>Before opset 11 had Range, exporters counted by the positions of a vector of ones.</summary>
    private static Tensor NonZero(Tensor x) => x.Rank == 1 && IsAllOnes(x)
        ? x.Builder.Range(x.Shape[0]).ExpandDims(0)
        : x.Builder.Emit(DynamicOps.Nonzero, [x], DType.Int64, [x.Rank, null]);

    private static bool IsAllOnes(Tensor x) => x.Elements?.All(element => element == 1) ?? x.Filler is true or 1L or 1.0;

    private static Tensor TruePlaces(Tensor condition) => NonZero(condition).Select(0, 0);

    /// <summary>The condition may be shorter than the axis, or longer.</summary>
    private static Tensor Compress(Use n)
    {
        var (x, axis) = AlongAxis(n);
        Require(n[1].Rank == 1, $"the condition must be a vector, got {n[1].Rank} axes.");
        return x.Take(axis, TruePlaces(n[1].Slice(0, null, x.Shape[axis])));
    }

    /// <summary>Without an axis, the operator works on all the elements.</summary>
    private static (Tensor X, int Axis) AlongAxis(Use n) => n.Attribute("axis") is null ? (n[0].Flatten(), 0) : (n[0], n.Axis(n[0], 0));

    /// <summary>Gives the distinct slices, where each is first found, which of them each slice is, and how often each occurs.</summary>
    private static GraphValue?[] Unique(Use n)
    {
        var (x, axis) = AlongAxis(n);
        Tensor rows = x.Permute([axis, .. Axes.Range(x.Rank).Except([axis])]).AsMatrix(1), order = SortRows(rows);
        Tensor sorted = rows.Take(0, order), previous = sorted.Map(UpdateOps.Roll, ("axis", 0), ("shift", 1));
        Tensor isNew = sorted.Map(ComparisonOps.NotEqual, previous).Reduce(ReductionOps.Any, [1], keepDims: false)
            | (n.Builder.Range(order.Shape[0]) < order.Like(1));

        Tensor starts = TruePlaces(isNew), firsts = order.Take(0, starts);
        Tensor inverse = (isNew.Cast(DType.Int64).Map(ScanOps.CumulativeSum, ("axis", 0)) - 1).Take(0, order.ArgSort());
        Tensor counts = starts.Pad(0, 0, 1, starts.LikeInteger(order.Shape[0])).Narrow(0, 1, starts.Shape[0]) - starts;
        if (!n.Flag("sorted", true))
        {
            Tensor asFound = firsts.ArgSort();
            firsts = firsts.Take(0, asFound);
            counts = counts.Take(0, asFound);
            inverse = asFound.ArgSort().Take(0, inverse);
        }

        return [x.Take(axis, firsts), firsts, inverse, counts];
    }

    /// <summary>The positions that put a matrix's rows in lexicographic order: a stable sort by each column, from the last.</summary>
    private static Tensor SortRows(Tensor rows)
    {
        if (rows.Shape[1] == 1)
        {
            return rows.Select(1, 0).ArgSort();
        }

        GraphBuilder builder = rows.Builder;
        (DType DType, Expr?[] Shape)[] carried = [(DType.Int64, []), (DType.Int64, [rows.Shape[0]])];
        Block[] steps =
        [
            Step((column, _) => [column >= column.Like(0)]),
            Step((column, order) => [column - 1, order.Take(0, rows.Gather([0, 1], [order, column]).ArgSort())]),
        ];
        Tensor[] initial = [builder.Integer(rows.Shape[1] - 1), builder.Range(rows.Shape[0])];
        return builder.Emit(ControlOps.WhileLoop, initial, carried, [], steps)[1];

        Block Step(Func<Tensor, Tensor, Tensor[]> body)
        {
            Tensor[] inputs = Array.ConvertAll(carried, value => new Tensor(builder, value.DType, value.Shape));
            return builder.Subgraph(inputs, () => body(inputs[0], inputs[1]));
        }
    }
}
