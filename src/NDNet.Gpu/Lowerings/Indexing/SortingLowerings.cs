using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>A merge sort of all rows at once, with a work-item for each element.</summary>
internal static class SortingLowerings
{
    /// <summary>How many runs one launch merges. The first takes more, since a run of one element needs no bisecting.</summary>
    private const int FirstMerge = 64, LaterMerge = 8;

    private static readonly DeviceKernel Merge = new("merge_runs.cl", "merge_runs");

    public static void AddTo(LoweringTable table)
    {
        table.Add(SortingOps.ArgSort, Sort);
        table.Add(SortingOps.ArgTopK, Sort);
    }

    private static Operand[] Sort(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        int[] order = Axes.EndingWith(Axes.Resolve(a.Whole("axis"), x[0].Rank), x[0].Rank);
        long count = x[0].Shape.Size, length = x[0].Shape[order[^1]], kept = y[0].Shape[order[^1]];
        Operand? positions = null, values = e.Arrange(SortingOps.Ranked(e, x[0]), order);
        for (long run = 1; values is not null;)
        {
            long mergedRun = Math.Min(run == 1 ? FirstMerge : run * LaterMerge, length);
            Operand? merged = mergedRun == length ? null : e.Temp(x[0].DType, count);
            Operand mergedPositions = merged is null ? e.Temp(y[0], order) : e.Temp(DType.Int64, count);
            e.Launch(
                Merge.Of(x[0].DType), count,
                mergedPositions, merged, positions, values, count, length, run, mergedRun, kept, (int)ArgSortOp.OrderOf(a));
            (positions, values, run) = (mergedPositions, merged, mergedRun);
        }

        return [positions!.Value];
    }
}
