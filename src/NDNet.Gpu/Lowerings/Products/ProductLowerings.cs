using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>Matrix products and convolutions. A scale, a bias or a ReLU is elementwise work, which joins the product's kernel.</summary>
internal static class ProductLowerings
{
    private static readonly DeviceKernel Col2ImgKernel = new("col2img.cl", "col2img");

    /// <summary>The product alone, of an op whose inputs are data, a weight and perhaps a bias.</summary>
    private delegate Operand Weighted(GpuEmitter e, Operand x, Operand weight, Spec result, Attributes a);

    public static void AddTo(LoweringTable table)
    {
        table.Add(MatMulOps.MatMul, (e, x, y, _) => [MatrixProduct.Emit(e, x[0], x[1], OrderFor(e, y[0]))]);
        table.Add(MatMulOps.Gemm, Gemm);
        table.Add(ConvolutionOps.Conv2DInputBackward, (e, x, y, a) => [ConvolutionProducts.InputGradient(e, x[0], x[1], y[0], a)]);
        table.Add(ConvolutionOps.Conv2DWeightBackward, (e, x, y, a) => [ConvolutionProducts.WeightGradient(e, x[0], x[1], y[0], a)]);
        table.AddComposite(EinsumOps.Einsum, Img2ColOps.Img2Col);
        table.Add(Img2ColOps.Col2Img, Col2Img);
        table.Add(LayerLowering);
    }

    /// <summary>Adds the bias to a layer's product, if there is one, and applies the ReLU that its op may have taken.</summary>
    public static Operand Finish(GpuEmitter e, Op op, Operand product, Operand[] bias, Index channels)
    {
        if (bias is [var vector])
        {
            product = e.Apply(ArithmeticOps.Add, product, AlongAxis(vector, channels.GetOffset(product.Rank), product.Rank));
        }

        return op is ITakesRelu { WithRelu: null } ? e.Apply(ActivationOps.Relu, product) : product;
    }

    private static Lowering? LayerLowering(Op op) => op switch
    {
        LinearOp => WithBias(op, Linear, channels: ^1),
        Conv1DOp => WithBias(op, Conv1D, channels: 1),
        Conv2DOp => WithBias(op, ConvolutionProducts.Forward, channels: 1),
        ConvTranspose2DOp => WithBias(op, ConvolutionProducts.InputGradient, channels: 1),
        FoldedNormOp folded when LayerLowering(folded.Product) is { } product => (e, x, y, a) => product(e, [x[0], .. Fold(e, x, a)], y, a),
        _ => null,
    };

    private static Lowering WithBias(Op op, Weighted product, Index channels) =>
        (e, x, y, a) => [Finish(e, op, product(e, x[0], x[1], y[0], a), x[2..], channels)];

    private static Operand AlongAxis(Operand vector, int axis, int rank) =>
        vector.View([vector.Shape[0], .. Enumerable.Repeat(1, rank - 1 - axis)]);

    /// <summary>The order that the result's readers want, if that keeps its rows or its columns contiguous.</summary>
    private static int[]? OrderFor(GpuEmitter e, Spec result) =>
        e.WantedOrder is { } order && order.Length == result.Rank && order[^1] >= result.Rank - 2 ? order : null;

    private static Operand[] Gemm(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        // An empty sum is zero, whatever α is.
        Operand result = Scaled(MatrixProduct.Emit(e, x[0], x[1]), x[0].Shape[1] == 0 ? 1 : a.Real("alpha"));
        return [x.Length > 2 && a.Real("beta") != 0 ? e.Apply(ArithmeticOps.Add, result, Scaled(x[2], a.Real("beta"))) : result];

        Operand Scaled(Operand term, double factor) =>
            factor == 1 ? term : e.Apply(ArithmeticOps.Multiply, term, e.Constant(term.DType, factor));
    }

    private static Operand Linear(GpuEmitter e, Operand x, Operand weight, Spec result, Attributes a) =>
        MatrixProduct.Emit(e, x.Rank == 1 ? x.View([1, x.Shape[0]]) : x, weight.Permute(1, 0)).View(result.Shape);

    private static Operand Conv1D(GpuEmitter e, Operand x, Operand weight, Spec result, Attributes a) => ConvolutionProducts.Forward(
        e, x.View(x.Shape.Lifted()), weight.View(weight.Shape.Lifted()), result with { Shape = result.Shape.Lifted() }, a.Lifted())
        .View(result.Shape);

    /// <summary>The weight and the bias, with the normalization worked in.</summary>
    private static Operand[] Fold(GpuEmitter e, Operand[] x, Attributes a) => e.Once<Operand[]>("folded norm", a, x.AsSpan(1), () =>
    {
        var (weight, gain, shift, mean, variance) = (x[1], x[^4], x[^3], x[^2], x[^1]);
        Operand bias = x.Length == 7 ? x[2] : e.Constant(weight.DType, 0);
        Operand scale = e.Map(new Formula("$0 / sqrt($1 + $2)"), gain.Spec, gain, variance, e.Constant(gain.DType, a.Real("eps")));
        return
        [
            e.Apply(ArithmeticOps.Multiply, weight, AlongAxis(scale, 0, weight.Rank)),
            e.Map(new Formula("($0 - $1) * $2 + $3"), gain.Spec, bias, mean, scale, shift),
        ];
    });

    private static Operand[] Col2Img(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Shape shape = y[0].Shape;
        var (down, across) = Windows.Of(shape, a);
        Operand images = e.Temp(y[0], [1, 2, 3, 0]);
        long[] strides = x[0].Layout.Strides;
        e.Launch(
            MatrixProduct.Typed(Col2ImgKernel, images.DType), shape.Size,
            images, x[0], shape.Size, shape[0], Numbers(down), Numbers(across), strides[0], strides[1]);
        return [images];

        static int[] Numbers(Window w) => [w.Input, w.Output, w.Size, w.Stride, w.Dilation, w.Before];
    }
}
