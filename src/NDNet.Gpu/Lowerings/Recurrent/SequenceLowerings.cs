using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet.Gpu;

/// <summary>The lengths of padded rows.</summary>
internal static class SequenceLowerings
{
    private static readonly DeviceKernel CheckLengths = new("lengths.cl", "check_lengths");

    /// <summary>Only the shape of the first input counts, so it may have any dtype.</summary>
    public static void AddTo(LoweringTable table) => table.AddForAnyDevice(SequenceOps.SequenceMask, (e, x, _, _) =>
    {
        var (lengths, mask) = Check(e, x[1], x[0].Shape[1]);
        return [lengths, mask.Permute(1, 0)];
    });

    /// <summary>The checked lengths, and the mask as (time, batch).</summary>
    public static (Operand Lengths, Operand Mask) Check(GpuEmitter e, Operand lengths, int steps)
    {
        int batch = lengths.Shape[0];
        Operand given = e.Arrange(lengths), checkedLengths = e.Temp(given.Spec), mask = e.Temp(DType.Bool, steps, batch);
        var inRow = new Refusal(both => LengthsKernel.BadLength(both >> 32, (int)both, steps));
        var alone = new Refusal(length => LengthsKernel.BadLength(null, length, steps));
        e.Launch(CheckLengths, (long)Math.Max(steps, 1) * batch, checkedLengths, mask, given, steps, batch, inRow, alone);
        return (checkedLengths, mask);
    }
}
