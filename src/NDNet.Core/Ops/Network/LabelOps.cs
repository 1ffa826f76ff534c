using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class LabelOps
{
    public static readonly Op ClassLabels = new ClassLabelsOp();
    public static readonly Op CheckFits = new CheckFitsOp();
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

/// <summary>
/// Passes on a model's integer input, given as int64 distances from the least value that it may have, and fails if the model's own
/// dtype cannot hold one. Attributes: least, count (of the values from there on that fit), and for the error name and dtype.
/// </summary>
internal sealed class CheckFitsOp() : Op("check_fits", 1, stored: false)
{
    /// <summary>Converts integers to a dtype that may be too narrow for them.</summary>
    public static Term Convert(Term x, DType dtype, string name)
    {
        // A uint64 past the range of int64 wraps round to below 0.
        var (lowest, highest) = Scalar.Range(dtype);
        long least = x.DType.IsUnsigned() ? 0 : (long)lowest.Whole;
        Attributes a = new(("least", least), ("count", long.CreateSaturating(highest.Whole - least + 1)), ("name", name), ("dtype", dtype));
        Term wide = x.AsType(DType.Int64), offset = wide.Constant(least);
        return ((wide - offset).Apply(LabelOps.CheckFits, a) + offset).AsType(dtype);
    }

    public static Exception OutOfRange(long distance, Attributes a) => Errors.Value(
        $"The model expects '{a.Text("name")}' as {a.Text("dtype")}, which cannot hold {distance + a.Whole("least")}.");

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand distances = e.Arrange(x[0]), result = e.Temp(y[0]);
        e.Run(new RangeCheckKernel(y[0].Shape.Size, a.Whole("count"), distance => OutOfRange(distance, a)), result, distances);
        return [result];
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(x[0].DType == DType.Int64 && a.Whole("count") >= 0, $"expected int64 values and a count.");
        return x;
    }
}
