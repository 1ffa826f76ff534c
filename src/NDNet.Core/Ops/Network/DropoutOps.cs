using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class DropoutOps
{
    public static readonly Op Dropout = new DropoutOp();
}

/// <summary>Attributes: p, training. While it drops anything, a second output holds the factor of each element.</summary>
internal sealed class DropoutOp() : Op("dropout", 1)
{
    public override bool IsRandom => true;

    public override void Gradient(Backward b) => b.Give(0, () => Drops(b.Attributes) ? b.Grad * b.Output(1) : b.Grad);

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(a.Real("p") is >= 0 and <= 1, $"p must be from 0 to 1, got {a.Real("p")}.");
        var result = new Spec(Common(x, Domain.Float), x[0].Shape);
        return Drops(a) ? [result, result] : [result];
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        if (!Drops(a))
        {
            return x;
        }

        // Drawn in float32 and in row-major order, so that neither the dtype nor the layout changes what is dropped.
        Operand noise = e.Apply(RandomOps.RandomUniform, new Attributes(("shape", y[0].Shape), ("dtype", DType.Float32)));
        noise = y[0].DType == DType.Float32 ? noise : e.Apply(ConversionOps.AsType, new Attributes(("dtype", y[0].DType)), noise);
        Operand factors = e.MapInto(
            e.Temp(y[1], x[0].Layout.Order()), RowLoops.Binary<T, Functions.DropoutFactor>(), noise, e.Constant(y[0].DType, a.Real("p")));
        return [e.Apply(ArithmeticOps.Multiply, x[0], factors), factors];
    }

    private static bool Drops(Attributes a) => a.Flag("training") && a.Real("p") > 0;
}
