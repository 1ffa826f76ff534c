using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>The ops whose results are positions, or mark them.</summary>
internal static class CountingLowerings
{
    private static readonly DeviceKernel SearchKernel = new("search_sorted.cl", "search_sorted");

    public static void AddTo(LoweringTable table)
    {
        table.Add(CountingOps.Count, (e, x, y, _) => [e.Apply(ArithmeticOps.Add, x[0], e.Positions(y[0].Shape))]);
        table.Add(CountingOps.OneHot, OneHot);
        table.Add(SortingOps.SearchSorted, SearchSorted);
    }

    private static Operand[] OneHot(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        int classes = y[0].Shape[^1];
        Operand labels = Bounds.CheckLabels(e, x[0], classes, label => OneHotKernel.OutOfRange(label, classes));
        return [e.Apply(ComparisonOps.Equal, labels.View([.. labels.Shape, 1]), e.Positions([classes]))];
    }

    private static Operand[] SearchSorted(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand sorted = SortingOps.Ranked(e, x[0]), values = e.Arrange(SortingOps.Ranked(e, x[1])), result = e.Temp(y[0]);
        long count = result.Shape.Size, stride = sorted.Layout.Strides[0];
        e.Launch(SearchKernel.Of(sorted.DType), count, result, sorted, values, count, sorted.Shape[0], stride, a.Flag("right"));
        return [result];
    }
}
