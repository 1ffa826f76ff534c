using System.Numerics;
using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>How a loop over time is dealt out to groups and launches. step_tiles.cl describes tiles and turns.</summary>
/// <param name="Rows">Of a group.</param>
/// <param name="Units">Of a tile: a power of two, and at most the size of a group.</param>
/// <param name="UnitGroups">How many groups share some rows.</param>
/// <param name="TurnsAtOnce">The most turns in a launch.</param>
internal readonly record struct StepSchedule(int Rows, int Units, long UnitGroups, long TurnsAtOnce)
{
    /// <summary>More would spill registers.</summary>
    private const int MostRows = 8;

    /// <summary>The local memory of a work-item, in numbers for each row: room for the sums of an LSTM's gates.</summary>
    private const int ScratchPerRow = 4;

    /// <summary>If a work-item would read more weights than this in a step, sharing them out is worth a launch for each step.</summary>
    private const int MostReads = 512;

    /// <summary>In multiply-adds of one work-item: what a cell counts as, and what keeps a launch far below a watchdog's limit.</summary>
    private const long CellWork = 256, LaunchWork = 1 << 20;

    /// <param name="limits">The device's.</param>
    /// <param name="r">The layer.</param>
    /// <param name="dtype">Its numbers.</param>
    /// <param name="products">How many times a turn goes through the weight.</param>
    public static StepSchedule For(DeviceLimits limits, Recurrence r, DType dtype, int products = 1)
    {
        int size = limits.GroupSize, narrowest = Math.Min(DeviceLimits.CoalescedRun, size / 2);
        int fitting = limits.LocalBytes / (ScratchPerRow * size * dtype.Size());
        int mostRows = Math.Min(MostRows, 1 << BitOperations.Log2((uint)fitting));
        long depth = r.Diagonal ? r.Gates : (long)r.Gates * r.Hidden;
        bool sharesProducts = !r.Diagonal && depth * r.Hidden > MostReads * size && r.Batch < (long)mostRows * limits.ComputeUnits;

        int units = sharesProducts ? narrowest : PowerOfTwo(r.Hidden, narrowest, size);
        long tiles = Kernel.CeilDiv(r.Hidden, units), unitGroups = sharesProducts || r.Diagonal ? tiles : 1;

        // More rows read the weights less often, so a group takes as many as still leave work for each compute unit.
        int rows = PowerOfTwo(Math.Min(Kernel.CeilDiv(r.Batch * unitGroups, limits.ComputeUnits), r.Batch), 1, mostRows);
        long waves = Kernel.CeilDiv(Kernel.CeilDiv(r.Batch, rows) * unitGroups, limits.ComputeUnits);
        double turnWork = (double)waves * products * tiles / unitGroups * (CellWork + depth * rows * units / size);
        return new(rows, units, unitGroups, sharesProducts ? 1 : (long)Math.Max(LaunchWork / turnWork, 1));
    }

    /// <summary>Launches a kernel for some turns. The arguments are those before steps.</summary>
    public void Run(GpuEmitter e, DeviceKernel kernel, Recurrence r, long turns, params object?[] arguments)
    {
        var grid = new WorkGrid(Kernel.CeilDiv(r.Batch, Rows) * UnitGroups, e.Limits.GroupSize);
        kernel = kernel.With("ROWS", Rows).With("SCRATCH_PER_ROW", ScratchPerRow).With("ALL_REGISTERS", true);
        for (long first = 0; first < turns; first += TurnsAtOnce)
        {
            long end = Math.Min(first + TurnsAtOnce, turns);
            e.Launch(kernel, grid, [.. arguments, r.Steps, r.Batch, r.Hidden, r.Reverse, Units, UnitGroups, first, end]);
        }
    }

    /// <summary>The first that is not below a number, within bounds that are powers of two.</summary>
    private static int PowerOfTwo(long number, int least, int most) =>
        (int)BitOperations.RoundUpToPowerOf2((uint)Math.Clamp(number, least, most));
}
