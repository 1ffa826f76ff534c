using System.Runtime.CompilerServices;

[module: SkipLocalsInit]

namespace NDNet.Kernels;

/// <summary>
/// A loop over raw memory whose sizes and strides were fixed, and checked, when it was made. It keeps no state between
/// runs and allocates nothing, so one instance serves any number of threads.
/// </summary>
internal abstract unsafe class Kernel
{
    /// <summary>For hot loops: compile fully at once, so that the first call is as fast as the later ones.</summary>
    public const MethodImplOptions Hot = MethodImplOptions.AggressiveOptimization;

    public const MethodImplOptions Inline = MethodImplOptions.AggressiveInlining;

    /// <summary>The number of simple element operations that repays handing a part to another thread.</summary>
    private const long Grain = 1 << 14;

    /// <summary>How many of the operands, from the first on, it writes to; null if it does not say.</summary>
    public virtual int? Outputs => null;

    /// <summary>Roughly what its own tables take, for the budget of a cache of plans.</summary>
    public virtual long TableBytes => 0;

    /// <summary>How many independent parts to cut the work into. The result must not depend on that number.</summary>
    public virtual int Parts(int threads) => 1;

    public abstract void Run(byte** operands, int part, int parts);

    /// <summary>A few parts per thread, so that a thread which falls behind can be relieved.</summary>
    protected static int PartsFor(long work, long units, int threads) =>
        threads == 1 || work < 4 * Grain ? 1 : (int)Math.Min(Math.Min(work / Grain, units), 4L * threads);

    /// <summary>One part's share of <paramref name="total"/> units.</summary>
    protected static (long Start, long End) Share(long total, long part, long parts) =>
        (total * part / parts, total * (part + 1) / parts);

    public static long CeilDiv(long a, long b) => (a + b - 1) / b;
}
