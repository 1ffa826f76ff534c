using NDNet.Autograd;
using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>
/// Exact products and convolutions of 8-bit codes. A weight that the file holds stays in bytes, and is multiplied on integer dot
/// products. Any other is multiplied in float64, which holds such sums exactly.
/// </summary>
internal static class IntegerOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("MatMulInteger", 4, n => MatMul(n, n[0], n.Optional(2), n[1], n.Optional(3)));
        table.Add("ConvInteger", 4, n => Conv(n, n[0], n.Optional(2), n[1], n.Optional(3)), AxisWindow.LacksPadding);
        table.Add("QLinearMatMul", 8, n => Requantized(n, MatMul(n, n[0], n[2], n[3], n[5]), PerRow(n[1]) * n[4]));
        table.Add("QLinearConv", 9, QLinearConv, AxisWindow.LacksPadding);
        table.Add(QuantizedWeights.MatMulNBits, 6, _ => throw Errors.Value($"its weight, scales and zero points must be initializers."));
    }

    private static Tensor QLinearConv(Use n)
    {
        Tensor sums = Conv(n, n[0], n[2], n[3], n[5]);
        return Requantized(n, n.Has(8) ? sums + PerChannel(n[8], 1, sums) : sums, n[1].Reshape() * PerChannel(n[4], 1, sums));
    }

    /// <summary>The result's scale and zero point are inputs 6 and 7.</summary>
    private static Tensor Requantized(Use n, Tensor sums, Tensor scale) =>
        QuantizeOperators.Codes(sums.Cast(scale.DType) * (scale / n[6].Reshape()), n[7].Reshape());

    private static Tensor PerRow(Tensor numbers) => numbers switch
    {
        { FixedShape.Size: 1 } => numbers.Reshape(),
        { Rank: 1 } => numbers.ExpandDims(1),
        _ => numbers,
    };

    private static Tensor PerChannel(Tensor numbers, int axis, Tensor x) => numbers.Reshape(-1).Aligned(axis, x.Rank);

    private static Tensor MatMul(Use n, Tensor x, Tensor? zeroPoint, Tensor weight, Tensor? weightZeroPoints)
    {
        zeroPoint = zeroPoint is null ? null : PerRow(zeroPoint);
        if (weight.Rank != 2 || x.Rank == 0 || Held(n, weight, weightZeroPoints, isTransposed: true) is not { } held)
        {
            return ToInt32(Centred(x, zeroPoint).MatMul(Centred(weight, weightZeroPoints)));
        }

        _ = n.Builder.Match(x.Shape[^1], weight.Shape[0]);
        return Exact(IntegerProductOps.Linear, x, zeroPoint, held, x.With(x.Rank - 1, weight.Shape[1]), []);
    }

    private static Tensor Conv(Use n, Tensor x, Tensor? zeroPoint, Tensor weight, Tensor? weightZeroPoints)
    {
        var convolution = Convolution.Of(n, x, weight);
        zeroPoint = zeroPoint?.Reshape();
        if (weight.Rank <= 4 && Held(n, weight, weightZeroPoints, isTransposed: false) is { } held)
        {
            return Exact(IntegerProductOps.Conv, x, zeroPoint, held, convolution.Shape, convolution.Settings);
        }

        Tensor centred = Centred(weight, weightZeroPoints is null ? null : PerChannel(weightZeroPoints, 0, weight));
        return ToInt32(convolution.Apply(Centred(x, zeroPoint), centred, null));
    }

    private static Tensor Exact(Op op, Tensor x, Tensor? zeroPoint, HeldWeight weight, Expr[] shape, (string, object?)[] settings)
    {
        Tensor[] inputs = [x, zeroPoint ?? x.Builder.Integer(0).Cast(x.DType), .. weight.Parts];
        return x.Builder.Emit(op, inputs, DType.Int32, shape, [.. settings, .. weight.Format.Items!]);
    }

    /// <summary>Null unless the weight and its zero points are constants. Nodes that share those share the result.</summary>
    private static HeldWeight? Held(Use n, Tensor weight, Tensor? zeroPoints, bool isTransposed)
    {
        if (weight.Constant is not { Size: > 0 } codes || zeroPoints is { Constant: null })
        {
            return null;
        }

        return n.Translator.Once((weight, zeroPoints, isTransposed), () =>
        {
            NDarray rows = isTransposed ? codes.Transpose() : codes;
            NarrowWeight narrow = NarrowMemory.Unpooled(
                NarrowWeight.FromCodes(NarrowForm.Int8, rows.Value, null, zeroPoints?.Constant!.Reshape(-1, 1).Value));
            return new HeldWeight([.. narrow.Parts.Select(part => n.Builder.Source(NDarray.Of((Value)part)))], narrow.Format.Attributes);
        });
    }

    private static Tensor Centred(Tensor codes, Tensor? zeroPoints)
    {
        Require(
            codes.DType is DType.Int8 or DType.UInt8 && (zeroPoints ?? codes).DType == codes.DType,
            $"expected codes of int8 or uint8, and zero points of their dtype, got {codes.DType.Name()}.");
        return zeroPoints is null ? codes.Cast(DType.Float64) : codes.Cast(DType.Float64) - zeroPoints.Cast(DType.Float64);
    }

    /// <summary>A sum past the range of int32 wraps round.</summary>
    private static Tensor ToInt32(Tensor sums) => sums.Cast(DType.Int64).Cast(DType.Int32);

    /// <summary>A weight as the integer ops read it.</summary>
    private sealed class HeldWeight(Tensor[] parts, Attributes format)
    {
        public Tensor[] Parts => parts;

        public Attributes Format => format;
    }
}
