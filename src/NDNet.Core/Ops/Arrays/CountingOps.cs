using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class CountingOps
{
    public static readonly Op Count = new CountOp();
    public static readonly Op OneHot = new OneHotOp();
    public static readonly Op Positions = new PositionsOp();
}

/// <summary>Consecutive whole numbers in row-major order. Input: the first, an int64 without axes. Attribute: shape.</summary>
internal sealed class CountOp() : Op("count", 1)
{
    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand result = e.Temp(y[0]);
        e.Run(new CountKernel(y[0].Shape.Size), result, x[0]);
        return [result];
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(x[0] == new Spec(DType.Int64, []), $"the first number must be one int64, got {x[0]}.");
        return [new(DType.Int64, a.Shape("shape"))];
    }
}

/// <summary>Bools along a new last axis, true at each int64 label. Attribute: classes.</summary>
internal sealed class OneHotOp() : Op("one_hot", 1)
{
    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand labels = e.Arrange(x[0]), result = e.Fill(e.Temp(y[0]), false);
        e.Run(new OneHotKernel(labels.Shape.Size, y[0].Shape[^1]), result, labels);
        return [result];
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(x[0].DType == DType.Int64, $"the labels must be int64, got {x[0].DType.Name()}.");
        Require(a.Whole("classes") > 0, $"there must be at least one class, got {a.Whole("classes")}.");
        return [new(DType.Bool, [.. x[0].Shape, Shape.Length(a.Whole("classes"))])];
    }
}

/// <summary>
/// Each element's position as many times as its value says, with one row for each axis. Attribute: total, the values' sum.
/// </summary>
internal sealed class PositionsOp() : Op("positions", 1, stored: false)
{
    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        _ = Common(x, Domain.Bool | Domain.Integer);
        return [new(DType.Int64, Shape.From([x[0].Rank, a.Whole("total")]))];
    }

    protected override Operand[] LowerInteger<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand counts = e.Arrange(x[0]), result = e.Fill(e.Temp(y[0]), 0);
        e.Run(new PositionsKernel<T>([.. counts.Shape], counts.Shape.Size, y[0].Shape[1]), result, counts);
        return [result];
    }
}
