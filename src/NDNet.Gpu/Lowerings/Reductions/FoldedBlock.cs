using System.Numerics;
using NDNet.Kernels;

namespace NDNet.Gpu;

/// <summary>
/// How the middle axis of an (outer, length, inner) block is shared out. That follows from the sizes and the size of a group alone,
/// so every run gives the same bits. No work-item adds many terms, so rounding error grows with the logarithm of the length.
/// </summary>
/// <param name="Outer">The length of the first axis.</param>
/// <param name="Length">That of the axis that is folded.</param>
/// <param name="Inner">That of the last.</param>
/// <param name="Lanes">How many work-items share a piece.</param>
/// <param name="PieceLength">The length of each piece but the last.</param>
internal readonly record struct FoldedBlock(long Outer, long Length, long Inner, int Lanes, long PieceLength)
{
    /// <summary>A lane gets at least this many terms, unless it is alone.</summary>
    private const int FewestTerms = 4;

    /// <summary>With more terms in a lane than these, a second launch pays: on an idle device, and on any.</summary>
    private const int ManyTerms = 64, MostTerms = 256;

    private const int GroupsOfBusyDevice = 512;

    public long Pieces => Kernel.CeilDiv(Length, PieceLength);

    public long Results => Outer * Pieces * Inner;

    public static FoldedBlock Of(DeviceLimits limits, long outer, long length, long inner)
    {
        long neighbours = Math.Min(PowerOfTwoIn(inner), DeviceLimits.CoalescedRun);
        long lanes = Math.Min(PowerOfTwoIn(length / FewestTerms), Math.Max(limits.GroupSize / neighbours, 1));
        long work = outer * length * inner / limits.GroupSize;
        return new(outer, length, inner, (int)lanes, lanes * Math.Clamp(work / GroupsOfBusyDevice, ManyTerms, MostTerms));
    }

    /// <summary>The block that the pieces' results make up.</summary>
    public FoldedBlock OfPieces(DeviceLimits limits) => Of(limits, Outer, Pieces, Inner);

    /// <summary>The largest that is no more than a count, or else 1.</summary>
    private static long PowerOfTwoIn(long count) => 1L << BitOperations.Log2((ulong)count);
}
