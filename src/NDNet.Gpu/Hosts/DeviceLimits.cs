namespace NDNet.Gpu;

/// <summary>What a device can do. Lowerings ask this, and assume nothing; tests set it lower than the driver does.</summary>
internal sealed record DeviceLimits
{
    /// <summary>A GPU serves the reads of this many neighbouring work-items together, if they read neighbours.</summary>
    public const int CoalescedRun = 32;

    /// <summary>The most work-items in a group: a power of two, and at least 16.</summary>
    public required int GroupSize { get; init; }

    /// <summary>The memory that a group can share.</summary>
    public required int LocalBytes { get; init; }

    /// <summary>Roughly how many groups can run at once without sharing a processor.</summary>
    public required int ComputeUnits { get; init; }

    public required long MemoryBytes { get; init; }

    /// <summary>The largest buffer.</summary>
    public required long BufferBytes { get; init; }

    /// <summary>What the arguments of one launch may take. An array takes 16 bytes.</summary>
    public required int ArgumentBytes { get; init; }

    public required bool HasFloat64 { get; init; }

    /// <summary>The count of elements from which a kernel's indices have 64 bits.</summary>
    public long WideIndicesFrom { get; init; } = 1 << 30;

    /// <summary>Gives each array a buffer of its exact size in place of a part of one, so that a checker sees a stray access.</summary>
    public bool IsolatesArrays { get; init; }
}
