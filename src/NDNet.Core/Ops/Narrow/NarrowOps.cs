using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>
/// The ops that make and read narrow weights. Each has the attributes of a <see cref="NarrowFormat"/>, and takes or gives its parts.
/// None enters a file, where narrow is a way to store a tensor.
/// </summary>
internal static class NarrowOps
{
    public static readonly Op Quantize = new QuantizeOp();
    public static readonly Op Dequantize = new DequantizeOp();
    public static readonly Op Embedding = new NarrowEmbeddingOp();
    public static readonly Op Linear = new NarrowProductOp(isConvolution: false, relu: false);
    public static readonly Op Conv = new NarrowProductOp(isConvolution: true, relu: false);
}

/// <summary>Input: a float32 weight, which errors call by the attribute name. Outputs: its parts.</summary>
internal sealed class QuantizeOp() : Op("quantize", 1, stored: false)
{
    public override bool IsDifferentiable => false;

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var format = NarrowFormat.Of(a);
        Operand rows = e.Arrange(x[0].Permute(format.StoredOrder));
        Operand[] parts = Array.ConvertAll(y, spec => e.Temp(spec));
        e.Run(new QuantizeKernel(format.Matrix, a.Text("name")), [.. parts, rows]);
        return parts;
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var format = NarrowFormat.Of(a);
        Require(
            x[0] == new Spec(DType.Float32, format.Shape) && !format.HasZeroPoints
                && format.Block == (format.Form == NarrowForm.Int4 ? QuantizeKernel.Int4Block : 0),
            $"{x[0]} cannot be rounded to this format.");
        return format.Parts;
    }
}

/// <summary>Inputs: the parts. It gives the weight as float32.</summary>
internal sealed class DequantizeOp() : Op("dequantize", new Arity(1, 3), stored: false)
{
    public override bool IsDifferentiable => false;

    public override bool Widens => true;

    /// <summary>The result lies transposed, as the parts do.</summary>
    public static Operand Emit(Emitter e, NarrowFormat format, Operand[] parts)
    {
        NarrowMatrix matrix = format.Matrix;
        Operand columns = e.Temp(DType.Float32, matrix.Depth, matrix.Panels * NarrowMatrix.PanelRows);
        e.Run(new DequantizeKernel(matrix), [columns, .. NarrowProducts.Arrange(e, parts)]);
        Shape shape = format.Shape;
        Operand stored = columns.Slice(1, 0, matrix.Rows).View([.. shape[2..], shape[1], shape[0]]);
        return stored.Permute([shape.Count - 1, shape.Count - 2, .. Axes.Range(shape.Count - 2)]);
    }

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) => [Emit(e, NarrowFormat.Of(a), x)];

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var format = NarrowFormat.Of(a);
        format.RequireParts(x);
        return [new(DType.Float32, format.Shape)];
    }
}

/// <summary>As <see cref="EmbeddingOp"/>. Inputs: the ids, and the table's parts.</summary>
internal sealed class NarrowEmbeddingOp() : Op("narrow_embedding", new Arity(2, 4), stored: false)
{
    public override string Title => EmbeddingOps.Embedding.Title;

    public override bool IsDifferentiable => false;

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var format = NarrowFormat.Of(a);
        Operand ids = EmbeddingOp.CheckIds(e, x[0], format.Shape[0]), result = e.Temp(y[0]);
        e.Run(new NarrowLookupKernel(format.Matrix, ids.Shape.Size), [result, ids, .. NarrowProducts.Arrange(e, x[1..])]);
        return [result];
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var format = NarrowFormat.Of(a);
        format.RequireParts(x.AsSpan(1));
        return EmbeddingOps.Embedding.InferAs([new(DType.Float32, format.Shape), x[0]], a);
    }
}

/// <summary>
/// As <see cref="LinearOp"/>, or as conv1d or conv2d by the weight's rank. Inputs: x, the weight's parts, and an optional bias. With the
/// attribute round_input, a weight of integers may round x to 8 bits. The gradient takes no notice of that.
/// </summary>
internal sealed class NarrowProductOp(bool isConvolution, bool relu)
    : Op(isConvolution ? "narrow_conv" : "narrow_linear", new Arity(2, 5), stored: false), ITakesRelu
{
    /// <summary>Shorter rows are not worth rounding. They are those of a first layer, whose inputs may differ much in size.</summary>
    private const int LeastRoundedDepth = 32;

    public override string Title => isConvolution ? "conv" : LinearOps.Linear.Title;

    public bool IsConvolution => isConvolution;

    public Op? WithRelu { get; } = relu ? null : new NarrowProductOp(isConvolution, relu: true);

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var format = NarrowFormat.Of(a);
        NarrowMatrix matrix = format.Matrix;
        Operand[] parts = x[1..(1 + matrix.Parts)], bias = x[(1 + matrix.Parts)..];
        if (isConvolution && a.Whole("groups") > 1)
        {
            Op wide = NarrowProducts.WideOp(isConvolution, format);
            return [e.Apply(relu ? ((ITakesRelu)wide).WithRelu! : wide, a, [x[0], DequantizeOp.Emit(e, format, parts), .. bias])];
        }

        bool rounds = a.Flag("round_input") && matrix.HasScales && matrix.Depth >= LeastRoundedDepth;
        var (product, input, result) = NarrowProducts.Lay(e, isConvolution, format, x[0], y[0], a);
        product = product with { Beta = bias.Length, Relu = relu };
        e.Run(
            rounds ? NarrowProducts.OfBytes(product) : NarrowProducts.Widened(product),
            NarrowProducts.Operands(e, result, input, bias, parts));
        return [result];
    }

    public override void Gradient(Backward b)
    {
        var format = NarrowFormat.Of(b.Attributes);
        Term g = relu ? b.Grad.Apply(ActivationOps.ReluBackward, b.Y) : b.Grad;
        b.Give(1 + format.Matrix.Parts, () => isConvolution ? g.Sum([0, .. Axes.Range(g.Rank)[2..]]) : g);
        b.Give(0, () =>
        {
            Term weight = new NarrowWeight(format, [.. Enumerable.Range(1, format.Matrix.Parts).Select(b.Input)]).Dequantize();
            Shape input = b.Inputs[0].Shape;
            if (!isConvolution)
            {
                return MatMulOp.AsMatrix(g).MatMul(weight).Reshape(input);
            }

            Attributes conv = (input.Count == 3 ? b.Attributes.Lifted() : b.Attributes).With("shape", input.Lifted());
            return g.Lifted().Apply(ConvolutionOps.Conv2DInputBackward, conv, weight.Lifted()).Reshape(input);
        });
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var format = NarrowFormat.Of(a);
        int end = Math.Min(1 + format.Matrix.Parts, x.Length);
        format.RequireParts(x.AsSpan(1..end));
        Require(x.Length <= end + 1, $"{x.Length} is the wrong number of inputs.");
        _ = a.Flag("round_input");
        return NarrowProducts.WideOp(isConvolution, format).InferAs([x[0], new(DType.Float32, format.Shape), .. x[end..]], a);
    }
}
