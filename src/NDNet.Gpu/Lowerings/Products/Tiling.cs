using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>How a group works through its part of a product: the macros of tiles.cl.</summary>
/// <param name="Rows">Of the group's tile.</param>
/// <param name="Columns">Of the group's tile.</param>
/// <param name="Depth">The part of K that local memory holds at a time.</param>
/// <param name="BlockRows">Of a work-item's sums.</param>
/// <param name="BlockColumns">Of a work-item's sums.</param>
internal readonly record struct Tiling(int Rows, int Columns, int Depth, int BlockRows, int BlockColumns)
{
    /// <summary>More would spill registers.</summary>
    private const int MostSumBytes = 256;

    /// <summary>For groups of 256, 64 and 16 work-items, from the most sums for each load to the fewest.</summary>
    private static readonly Tiling[][] Families =
    [
        [new(128, 128, 8, 8, 8), new(128, 64, 8, 8, 4), new(64, 64, 16, 4, 4), new(128, 32, 8, 4, 4), new(32, 32, 16, 2, 2)],
        [new(64, 64, 8, 8, 8), new(32, 32, 8, 4, 4), new(16, 16, 8, 2, 2)],
        [new(32, 32, 4, 8, 8), new(16, 16, 8, 4, 4), new(8, 8, 8, 2, 2)],
    ];

    public int GroupSize => Rows / BlockRows * (Columns / BlockColumns);

    /// <summary>The tiling of the device's that should finish a batch of products first.</summary>
    public static Tiling For(DeviceLimits limits, DType dtype, long rows, long columns, long depth, long batch) =>
        Fitting(limits, dtype).MinBy(tiling => tiling.Cost(limits, rows, columns, depth, batch));

    public static Tiling[] Fitting(DeviceLimits limits, DType dtype) =>
        Families.Select(family => Array.FindAll(family, tiling => tiling.Fits(limits, dtype))).First(fitting => fitting.Length > 0);

    public long Tiles(long rows, long columns) => Kernel.CeilDiv(rows, Rows) * Kernel.CeilDiv(columns, Columns);

    public DepthSplit Split(DeviceLimits limits, long groups, long depth) =>
        DepthSplit.For(depth, groups, 2L * limits.ComputeUnits, least: 128, unit: Depth);

    public DeviceKernel Configure(DeviceKernel kernel) =>
        kernel.With("TILE_M", Rows).With("TILE_N", Columns).With("TILE_K", Depth).With("BLOCK_M", BlockRows).With("BLOCK_N", BlockColumns);

    private bool Fits(DeviceLimits limits, DType dtype) =>
        GroupSize <= limits.GroupSize
        && BlockRows * BlockColumns * Math.Max(dtype.Size(), 4) <= MostSumBytes
        && 2 * Depth * (Rows + Columns + 8) * dtype.Size() <= limits.LocalBytes;

    /// <summary>
    /// The work of the busiest compute unit, in multiply-adds of one work-item. A number from local memory counts as two of those,
    /// and storing a sum as 32. So large tiles win until they leave units idle, or hang far over the edges.
    /// </summary>
    private double Cost(DeviceLimits limits, long rows, long columns, long depth, long batch)
    {
        long groups = Tiles(rows, columns) * batch;
        DepthSplit split = Split(limits, groups, depth);
        int sums = BlockRows * BlockColumns;
        double perGroup = (double)split.Depth * (sums + 2 * (BlockRows + BlockColumns)) + 32 * sums;
        return Kernel.CeilDiv(groups * split.Pieces, limits.ComputeUnits) * perGroup;
    }
}
