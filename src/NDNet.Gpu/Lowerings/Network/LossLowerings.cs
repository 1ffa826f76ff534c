using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>What a cross-entropy needs: softmax, and the check of its labels.</summary>
internal static class LossLowerings
{
    private static readonly DeviceKernel SoftmaxKernel = new("softmax.cl", "softmax");

    public static void AddTo(LoweringTable table)
    {
        table.Add(ActivationOps.Softmax, (e, x, _, a) => [Softmax(e, x[0], a, log: false)]);
        table.Add(ActivationOps.LogSoftmax, (e, x, _, a) => [Softmax(e, x[0], a, log: true)]);
        table.Add(LabelOps.ClassLabels, ClassLabels);
        table.Add(LabelOps.CheckFits, (e, x, _, a) => [Bounds.CheckLabels(e, x[0], a.Whole("count"), at => CheckFitsOp.OutOfRange(at, a))]);
    }

    /// <summary>Works along any axis, in the order in which the input lies.</summary>
    private static Operand Softmax(GpuEmitter e, Operand x, Attributes a, bool log)
    {
        int axis = Axes.Resolve(a.Whole("axis"), x.Rank);
        int[] order = x.Layout.Order();
        Operand input = e.Arrange(x, order), result = e.Temp(x.Spec, order);
        long length = x.Shape[axis], inner = result.Layout.Strides[axis];
        var lines = Lines.Of(e.Limits, x.Shape.Size / length / inner, length, inner);
        e.Launch(SoftmaxKernel.Of(x.DType), lines.Grid, result, input, lines.Numbers, log);
        return result;
    }

    private static Operand[] ClassLabels(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        long classes = a.Whole("classes");
        return [Bounds.CheckLabels(e, x[0], classes, label => ClassLabelsOp.OutOfRange(label, classes))];
    }
}
