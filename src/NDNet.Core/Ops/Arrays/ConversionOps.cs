using System.Numerics;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class ConversionOps
{
    public static readonly Op Copy = new CopyOp();
    public static readonly Op AsType = new AsTypeOp();
    public static readonly Op Where = new WhereOp();
    public static readonly Op Full = new FullOp();
}

internal sealed class CopyOp() : Op("copy", 1)
{
    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) => [e.Clone(x[0])];

    public override void Gradient(Backward b) => b.Give(0, () => b.Grad);

    protected override Spec[] Infer(Spec[] x, Attributes a) => [x[0]];
}

/// <summary>Attribute: dtype.</summary>
internal sealed class AsTypeOp() : Op("astype", 1)
{
    public override void Gradient(Backward b) => b.Give(0, () => b.Grad.AsType(b.Inputs[0].DType));

    protected override Spec[] Infer(Spec[] x, Attributes a) => [x[0] with { DType = a.DType("dtype") }];

    protected override Operand[] LowerNumber<T>(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [x[0].DType == y[0].DType ? e.Clone(x[0]) : e.Map(y[0].DType.Visit(new Target<T>(x[0].DType)), y[0], x)];

    private sealed class Target<TFrom>(DType from) : NumberVisitor<RowFunction>
        where TFrom : unmanaged, INumber<TFrom>
    {
        public override RowFunction Bool() => Conversion.ToBool<TFrom>();

        protected override RowFunction Number<T>() => from == DType.Bool ? Conversion.FromBool<T>() : Conversion.Between<TFrom, T>();
    }
}

/// <summary>Inputs: a bool condition, the values where it holds, and those where it does not.</summary>
internal sealed class WhereOp() : ElementwiseOp(
    "where", 3, Domain.All, [b => b.Grad, b => b.Grad.Where(b.X), b => b.X.Apply(ConversionOps.Where, b.Grad.Constant(0), b.Grad)])
{
    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [e.Map(y[0].DType.Visit(new Selector()), y[0], x)];

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(x[0].DType == DType.Bool, $"the condition must be bool, got {x[0].DType.Name()}.");
        return [new(Common(x.AsSpan(1), Domain), Broadcast(x))];
    }

    private sealed class Selector : NumberVisitor<RowFunction>
    {
        protected override RowFunction Number<T>() => RowLoops.Select<T>();
    }
}

/// <summary>Attributes: shape, dtype, value. A uint64 value past the range of long is given wrapped round.</summary>
internal sealed class FullOp() : Op("full", 0)
{
    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) => [e.Fill(e.Temp(y[0]), ValueOf(a))];

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        _ = ValueOf(a).Bits(a.DType("dtype"));
        return [new(a.DType("dtype"), a.Shape("shape"))];
    }

    private static Scalar ValueOf(Attributes a) =>
        a.DType("dtype") == DType.UInt64 && a.Scalar("value").Kind == 1
            ? Scalar.FromWhole((ulong)a.Whole("value"))
            : a.Scalar("value");
}
