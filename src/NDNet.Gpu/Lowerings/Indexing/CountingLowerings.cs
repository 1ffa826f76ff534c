using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>The ops whose results are positions, or mark them.</summary>
internal static class CountingLowerings
{
    private static readonly DeviceKernel CountKernel = new("counting.cl", "count_from");
    private static readonly DeviceKernel OneHotKernel = new("counting.cl", "one_hot");
    private static readonly DeviceKernel SearchKernel = new("search_sorted.cl", "search_sorted");

    public static void AddTo(LoweringTable table)
    {
        table.Add(CountingOps.Count, Count);
        table.Add(CountingOps.OneHot, OneHot);
        table.Add(SortingOps.SearchSorted, SearchSorted);
    }

    private static Operand[] Count(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand result = e.Temp(y[0]);
        e.Launch(CountKernel, result.Shape.Size, result, x[0], result.Shape.Size);
        return [result];
    }

    private static Operand[] OneHot(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        long classes = a.Whole("classes");
        Operand labels = Bounds.CheckLabels(e, x[0], classes, label => Kernels.OneHotKernel.OutOfRange(label, classes)), result = e.Temp(y[0]);
        e.Launch(OneHotKernel, result.Shape.Size, result, labels, result.Shape.Size, classes);
        return [result];
    }

    private static Operand[] SearchSorted(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand sorted = SortingOps.Ranked(e, x[0]), values = e.Arrange(SortingOps.Ranked(e, x[1])), result = e.Temp(y[0]);
        long count = result.Shape.Size;
        e.Launch(
            SearchKernel.Of(sorted.DType), count, result, sorted, values, count, sorted.Shape[0], sorted.Layout.Strides[0], a.Flag("right"));
        return [result];
    }
}
