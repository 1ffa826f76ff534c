using NDNet.Storage;

namespace NDNet.Ops;

internal static class IntegerProductOps
{
    public static readonly Op Linear = new IntegerProductOp(isConvolution: false);
    public static readonly Op Conv = new IntegerProductOp(isConvolution: true);
}

/// <summary>
/// As <see cref="NarrowProductOp"/>, but the exact sums of (x − its zero point)·(code − its zero point), which wrap around in int32.
/// Inputs: x of int8 or uint8; its zero point, which broadcasts to it; and the parts of a weight of int8 without scales.
/// </summary>
internal sealed class IntegerProductOp(bool isConvolution)
    : Op(isConvolution ? "integer_conv" : "integer_linear", new Arity(3, 4))
{
    public override bool IsDifferentiable => false;

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var format = NarrowFormat.Of(a, isScaled: false);
        Operand centered = e.Apply(ArithmeticOps.Subtract, Cast(x[0], DType.Int16), Cast(x[1], DType.Int16));
        if (isConvolution && a.Whole("groups") > 1)
        {
            // float64 holds these sums exactly.
            Operand weight = Cast(DequantizeOp.Emit(e, format, x[2..]), DType.Float64);
            Operand sums = e.Apply(NarrowProducts.WideOp(isConvolution, format), a, Cast(centered, DType.Float64), weight);
            return [Cast(Cast(sums, DType.Int64), DType.Int32)];
        }

        var (product, input, result) = NarrowProducts.Lay(e, isConvolution, format, centered, y[0], a);
        e.Run(NarrowProducts.OfBytes(product), NarrowProducts.Operands(e, result, input, [], x[2..]));
        return [result];

        Operand Cast(Operand operand, DType dtype) => e.Apply(ConversionOps.AsType, new Attributes(("dtype", dtype)), operand);
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var format = NarrowFormat.Of(a, isScaled: false);
        format.RequireParts(x.AsSpan(2));
        Require(
            x[0].DType is DType.Int8 or DType.UInt8 && x[1].DType == x[0].DType && Axes.Broadcasts(x[1].Shape, x[0].Shape),
            $"expected input of int8 or uint8 and a zero point of that dtype which broadcasts to it, got {x[0]} and {x[1]}.");
        Spec[] wide = [new(DType.Float32, x[0].Shape), new(DType.Float32, format.Shape)];
        return [new(DType.Int32, NarrowProducts.WideOp(isConvolution, format).InferAs(wide, a)[0].Shape)];
    }
}
