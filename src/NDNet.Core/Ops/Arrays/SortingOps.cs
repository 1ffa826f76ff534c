using System.Runtime.CompilerServices;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class SortingOps
{
    public static readonly Op ArgSort = new ArgSortOp(isPartial: false);
    public static readonly Op ArgTopK = new ArgSortOp(isPartial: true);
    public static readonly Op SearchSorted = new SearchSortedOp();

    /// <summary>Elements whose bytes order as their values do: in borrowed memory, any byte but 0 may stand for true.</summary>
    public static Operand Ranked(Emitter e, Operand x) =>
        x.DType == DType.Bool ? e.Apply(ComparisonOps.NotEqual, x, e.Constant(DType.Bool, 0)) : x;
}

/// <summary>
/// A stable sort, with NaN last. Attributes: axis, descending. A partial one gives only the first positions, and counts NaN as the
/// largest. Its attributes: axis, k, largest.
/// </summary>
internal sealed class ArgSortOp(bool isPartial) : Op(isPartial ? "argtopk" : "argsort", 1)
{
    public override string Title => isPartial ? "topk" : Name;

    public override bool IsDifferentiable => false;

    public static SortOrder OrderOf(Attributes a) =>
        a.Flag("largest") ? SortOrder.DescendingFromNaN : a.Flag("descending") ? SortOrder.Descending : SortOrder.Ascending;

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        _ = OrderOf(a);
        int axis = Axes.Resolve(a.Whole("axis"), x[0].Rank), length = x[0].Shape[axis];
        long kept = isPartial ? a.Whole("k") : length;
        Require(kept >= 0 && kept <= length, $"k must be from 0 to {length}, the length of axis {axis}, got {kept}.");
        return [new(DType.Int64, x[0].Shape.With(axis, kept))];
    }

    protected override Operand[] LowerNumber<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        int[] order = Axes.EndingWith(Axes.Resolve(a.Whole("axis"), x[0].Rank), x[0].Rank);
        int length = x[0].Shape[order[^1]], kept = y[0].Shape[order[^1]], capacity = (int)Math.Min(2L * kept + 16, length);
        long rows = y[0].Shape.Size / kept;

        // Each part needs a workspace, so long rows get fewer parts.
        int workspaces = (int)Math.Min(rows, Math.Clamp((1 << 20) / capacity, 8, 64));
        Operand input = e.Arrange(SortingOps.Ranked(e, x[0]), order), result = e.Temp(y[0], order);
        Operand workspace = e.Temp(DType.UInt8, workspaces, 2, capacity, Unsafe.SizeOf<SortItem>());
        e.Run(new ArgSortKernel<T>(rows, length, kept, capacity, OrderOf(a), workspaces), result, input, workspace);
        return [result];
    }
}

/// <summary>Inputs: a sorted vector, the values to place in it. Attribute: right.</summary>
internal sealed class SearchSortedOp() : Op("searchsorted", 2)
{
    public override bool IsDifferentiable => false;

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(x[0].Rank == 1, $"the sorted array must have one axis, got shape {x[0].Shape}.");
        _ = (Common(x, Domain.All), a.Flag("right"));
        return [x[1] with { DType = DType.Int64 }];
    }

    protected override Operand[] LowerNumber<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand sorted = SortingOps.Ranked(e, x[0]), values = e.Arrange(SortingOps.Ranked(e, x[1])), result = e.Temp(y[0]);
        e.Run(new SearchSortedKernel<T>(y[0].Shape.Size, sorted.Shape[0], sorted.Stride(0), a.Flag("right")), result, sorted, values);
        return [result];
    }
}
