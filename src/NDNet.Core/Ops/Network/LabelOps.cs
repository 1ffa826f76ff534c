using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class LabelOps
{
    public static readonly Op ClassLabels = new ClassLabelsOp();
}

/// <summary>
/// Passes int64 labels on, and fails if one names no class; as an index, −1 would name the last. Attribute: classes.
/// </summary>
internal sealed class ClassLabelsOp() : Op("class_labels", 1)
{
    public override string Title => "cross_entropy";

    public static ArgumentException OutOfRange(long label, long classes) => Errors.Value(
        $"label {label} is out of range: the prediction has {classes} classes, so labels run from 0 to {classes - 1}.");

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand labels = e.Arrange(x[0]), result = e.Temp(y[0]);
        long classes = a.Whole("classes");
        e.Run(new RangeCheckKernel(y[0].Shape.Size, classes, label => OutOfRange(label, classes)), result, labels);
        return [result];
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(x[0].DType == DType.Int64 && a.Whole("classes") >= 0, $"expected int64 labels and a count of classes.");
        return x;
    }
}
