using System.Numerics;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>How a group works through its part of attention: the macros of attention_tiles.cl.</summary>
/// <param name="Side">The group is a square of work-items.</param>
/// <param name="BlockRows">Of a work-item's scores and results.</param>
/// <param name="BlockColumns">Of a work-item's results.</param>
/// <param name="Chunk">How many features of queries and keys local memory holds at a time.</param>
internal readonly record struct AttentionTiling(int Side, int BlockRows, int BlockColumns, int Chunk)
{
    /// <summary>More in a work-item's results would spill registers.</summary>
    private const int MostResultBytes = 128;

    public int GroupSize => Side * Side;

    /// <summary>The rows that a group keeps.</summary>
    public int Own => Side * BlockRows;

    /// <summary>The rows of the other array in a tile.</summary>
    public int Other => Side * 4;

    private int Slab => Side * BlockColumns;

    private int PanelSize => (Own + Other) * (Chunk + 4);

    /// <summary>How many rows of a slab local memory holds at a time.</summary>
    private int Step => Math.Min(Other, 1 << BitOperations.Log2((uint)(PanelSize / Slab)));

    /// <summary>The tallest tiling that still fills the device, and does not hang far over the last row.</summary>
    /// <param name="limits">The device's.</param>
    /// <param name="dtype">Of the arrays.</param>
    /// <param name="heads">In the whole batch.</param>
    /// <param name="rows">Of the array whose rows the groups keep.</param>
    /// <param name="features">The most of any row.</param>
    public static AttentionTiling For(DeviceLimits limits, DType dtype, long heads, int rows, int features)
    {
        AttentionTiling[] fitting = Fitting(limits, dtype, features);
        return fitting.FirstOrDefault(
            tiling => rows > tiling.Own / 2 && (tiling.BlockRows <= 2 || heads * tiling.Blocks(rows) >= 2L * limits.ComputeUnits),
            fitting[^1]);
    }

    /// <summary>From the tallest on.</summary>
    public static AttentionTiling[] Fitting(DeviceLimits limits, DType dtype, int features) =>
        (from side in (int[])[16, 8, 4]
         let columns = Math.Clamp((int)BitOperations.RoundUpToPowerOf2((uint)Kernel.CeilDiv(features, side)), 1, side > 4 ? 8 : 4)
         let chunk = dtype == DType.Float32 && features > side && side > 4 ? 2 * side : side
         select Array.FindAll<AttentionTiling>(
             [new(side, 4, columns, chunk), new(side, 2, columns, chunk), new(side, 1, columns, chunk)],
             tiling => tiling.Fits(limits, dtype)))
        .First(fitting => fitting.Length > 0);

    public long Blocks(int rows) => Kernel.CeilDiv(rows, Own);

    public long Slabs(int features) => Math.Max(Kernel.CeilDiv(features, Slab), 1);

    public DeviceKernel Configure(DeviceKernel kernel) => kernel
        .With("SIDE", Side).With("BLOCK_ROWS", BlockRows).With("BLOCK_COLUMNS", BlockColumns).With("CHUNK", Chunk).With("STEP", Step)
        .With("ALL_REGISTERS", true);

    /// <summary>
    /// The forward kernel takes the most local memory: a panel, a tile, two arrays of lanes, and dropout's bits. In a small group
    /// each work-item loads more of a panel, and has no registers left for a tall block.
    /// </summary>
    private bool Fits(DeviceLimits limits, DType dtype) =>
        GroupSize <= limits.GroupSize && Step >= 8 && BlockRows <= Side / 2
        && BlockRows * Math.Max(BlockColumns, 4) * dtype.Size() <= MostResultBytes
        && (PanelSize + Own * (Other + 4) + 2 * Own * (Side + 4)) * dtype.Size() + Own * Other / 4 <= limits.LocalBytes;
}
