using NDNet.Ops;

namespace NDNet.Gpu;

/// <summary>The ops that only move elements.</summary>
internal static class CopyLowerings
{
    public static void AddTo(LoweringTable table) => table.AddComposite(
        ConversionOps.Copy, ConversionOps.Full, SlicingOps.SliceBackward, SlicingOps.Concat, UpdateOps.UpdateSlice, UpdateOps.UpdateSelect,
        UpdateOps.Roll, StateOps.NextState, StepOps.Materialize);
}
