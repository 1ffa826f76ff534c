using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

internal static class SamplingLowerings
{
    private static readonly DeviceKernel Take = new("weighted_take.cl", "weighted_take");

    public static void AddTo(LoweringTable table)
    {
        table.Add(SamplingOps.GridSample, SamplingOps.GridSample.Lower);
        table.Add(SamplingOps.WeightedTake, WeightedTake);
    }

    private static Operand[] WeightedTake(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        int[] channelsLast = [0, 2, 1];
        Operand cells = e.Arrange(x[0], channelsLast), indices = e.Arrange(x[1]), weights = e.Arrange(x[2]);
        Operand result = e.Temp(y[0], channelsLast);
        long count = result.Shape.Size;
        e.Launch(
            Take.Of(result.DType), count, result, cells, indices, weights, count, cells.Shape[1], cells.Shape[2], indices.Shape[1],
            indices.Shape[2]);
        return [result];
    }
}
