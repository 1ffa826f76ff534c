using NDNet.Kernels;

namespace NDNet.Gpu;

/// <summary>The work-items of a launch: a line of groups of one size. A kernel works out any further axes from GROUP_ID.</summary>
internal readonly record struct WorkGrid(long Groups, int GroupSize)
{
    /// <summary>At least one work-item for each of some items.</summary>
    public static WorkGrid For(long items, DeviceLimits limits) => new(Kernel.CeilDiv(items, limits.GroupSize), limits.GroupSize);
}
