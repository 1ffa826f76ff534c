using System.Numerics;
using NDNet.Kernels;

namespace NDNet.Gpu;

/// <summary>
/// Deals the lines of a dense (outer, length, inner) array to work-items, for lines.cl. A line goes to some lanes of one group,
/// and whichever of lanes and lines are neighbours in memory are so in the group.
/// </summary>
/// <param name="Count">The number of lines.</param>
/// <param name="Size">The number of elements, at which the last lines may end early.</param>
/// <param name="Length">The elements of a line.</param>
/// <param name="Inner">Their stride.</param>
/// <param name="Lanes">A power of two.</param>
/// <param name="GroupSize">The work-items of a group.</param>
internal readonly record struct Lines(long Count, long Size, long Length, long Inner, int Lanes, int GroupSize)
{
    /// <summary>Fewer elements than this do not pay for a lane's part in the tree.</summary>
    private const int LeastShare = 4;

    /// <summary>A column is cut into pieces if a lane would get more elements than this.</summary>
    private const int PieceShare = 64;

    public WorkGrid Grid => new(Kernel.CeilDiv(Count, GroupSize / Lanes), GroupSize);

    /// <summary>The argument for own_line.</summary>
    public long[] Numbers => [Count, Size, Length, Inner, Lanes];

    /// <summary>The length of the outer axis.</summary>
    public long Pieces => Count / Inner;

    public static Lines Of(DeviceLimits limits, long outer, long length, long inner) =>
        new(outer * inner, outer * length * inner, length, inner, LanesFor(limits, length, inner), limits.GroupSize);

    /// <summary>The columns of a matrix, cut into at least one piece. There are no more pieces than a piece has rows.</summary>
    public static Lines OfColumnPieces(DeviceLimits limits, long rows, long columns)
    {
        long longest = Math.Max((long)PieceShare * LanesFor(limits, rows, columns), (long)Math.Ceiling(Math.Sqrt(rows)));
        long pieces = Math.Max(Kernel.CeilDiv(rows, longest), 1);
        return Of(limits, pieces, Kernel.CeilDiv(rows, pieces), columns) with { Size = rows * columns };
    }

    /// <summary>Never more than a line has elements, so that a step past the end still fits an index.</summary>
    public static int LanesFor(DeviceLimits limits, long length, long inner)
    {
        int mostNeighbours = Math.Min(DeviceLimits.CoalescedRun, limits.GroupSize / 4);
        int neighbours = (int)BitOperations.RoundUpToPowerOf2((uint)Math.Min(inner, mostNeighbours));
        long wanted = Math.Max(length / LeastShare, inner == 1 ? Math.Min(length, DeviceLimits.CoalescedRun) : 1);
        return 1 << BitOperations.Log2((uint)Math.Clamp(wanted, 1, limits.GroupSize / neighbours));
    }
}
