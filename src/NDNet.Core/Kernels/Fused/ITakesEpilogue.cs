namespace NDNet.Kernels;

/// <summary>A product that can pass each block of its result through elementwise functions while that is in the cache.</summary>
internal interface ITakesEpilogue
{
    /// <summary>The size of its result; null if that is not finished in long enough spans.</summary>
    long? ResultBytes { get; }

    /// <summary>The kernel that does both. The epilogue's operands follow its own.</summary>
    Kernel WithEpilogue(FusedLoop epilogue);
}
