using NDNet.Ops;

namespace NDNet.Gpu;

/// <summary>
/// Adds values into zeros at places that indices pick, in an order that the indices alone decide. Few picks are searched by each
/// element of the result. Many are sorted by their places, so that the cost does not grow with picks × rows.
/// </summary>
internal static class ScatterSums
{
    /// <summary>This many picks are always searched.</summary>
    private const int FewPicks = 16;

    /// <summary>Up to this many are searched if all the comparisons take no longer than the launches of a sort would.</summary>
    private const int SearchedPicks = 256, SearchedComparisons = 1 << 22;

    /// <summary>How many sorted runs one launch merges.</summary>
    private const int MergedRuns = 8;

    private static readonly DeviceKernel SumFew = new("scatter_sum.cl", "sum_few_picks");
    private static readonly DeviceKernel SortKernel = new("sort_picks.cl", "sort_picks");
    private static readonly DeviceKernel MergeKernel = new("sort_picks.cl", "merge_picks");
    private static readonly DeviceKernel SumBlocks = new("scatter_sum.cl", "sum_pick_blocks");
    private static readonly DeviceKernel SumSorted = new("scatter_sum.cl", "sum_sorted_picks");

    /// <param name="e">Where the steps go.</param>
    /// <param name="result">It lies as (batch, rows, features), and is not empty.</param>
    /// <param name="values">Their axes are those of the batch, then of the picks, and then of the features.</param>
    /// <param name="places">The checked row of each pick, row-major.</param>
    /// <param name="batchAxes">How many axes the batch has.</param>
    /// <param name="featureAxes">How many the features have.</param>
    public static Operand Emit(GpuEmitter e, Operand result, Operand values, Operand places, int batchAxes, int featureAxes)
    {
        long batch = values.Shape[..batchAxes].Size, features = values.Shape[(values.Rank - featureAxes)..].Size;
        long size = result.Shape.Size, count = places.Shape.Size, picks = count / batch, rows = size / batch / features;
        DType dtype = result.DType;
        values = e.Arrange(values);
        if (picks <= FewPicks || (picks <= SearchedPicks && size * picks <= SearchedComparisons))
        {
            e.Launch(SumFew.Of(dtype), size, result, values, places, size, picks, rows, features);
            return result;
        }

        _ = RequireNumbered(batch * rows, "places for indices to pick");
        Operand keys = Sort(e, places, RequireNumbered(count, "indices"), picks, rows);

        // No work-item then adds more than a few times this many terms.
        long blockLength = (long)Math.Sqrt(picks);
        Operand blocks = e.Temp(dtype, count / blockLength, features);
        e.Launch(SumBlocks.Of(dtype), blocks.Shape.Size, blocks, values, keys, blocks.Shape.Size, blockLength, features);
        e.Launch(SumSorted.Of(dtype), count * features, e.Fill(result, 0), values, blocks, keys, count, blockLength, features);
        return result;
    }

    /// <summary>A count of things that a kernel numbers in 32 bits.</summary>
    public static long RequireNumbered(long count, string what) => count <= int.MaxValue
        ? count
        : throw Errors.Value($"On a GPU, writing or summing at indices can have fewer than 2^31 {what}, got {count}.");

    private static Operand Sort(GpuEmitter e, Operand places, long count, long picks, long rows)
    {
        Operand keys = e.Temp(DType.UInt64, count);
        e.Launch(SortKernel, count, keys, places, count, picks, rows);
        for (long length = e.Limits.GroupSize; length < count; length *= MergedRuns)
        {
            Operand merged = e.Temp(keys.Spec);
            e.Launch(MergeKernel, count, merged, keys, count, length, Math.Min(length * MergedRuns, count));
            keys = merged;
        }

        return keys;
    }
}
