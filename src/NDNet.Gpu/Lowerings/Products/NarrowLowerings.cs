using System.Numerics;
using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>
/// The ops that read narrow weights. A product never rounds its input: the dialect has no dot product of bytes, so that would cost
/// accuracy and gain no time.
/// </summary>
internal static class NarrowLowerings
{
    private static readonly DeviceKernel DequantizeKernel = new("widen.cl", "dequantize"), LookupKernel = new("widen.cl", "narrow_lookup");
    private static readonly DeviceKernel FewRows = new("narrow_few_rows.cl", "narrow_few_rows");

    public static void AddTo(LoweringTable table)
    {
        table.Add(NarrowOps.Dequantize, Dequantize);
        table.Add(NarrowOps.Embedding, Embedding);
        table.Add(op => op is NarrowProductOp product ? FloatProduct(product) : null);
        table.Add(IntegerProductOps.Linear, IntegerProduct(isConvolution: false));
        table.Add(IntegerProductOps.Conv, IntegerProduct(isConvolution: true));
    }

    private static Operand[] Dequantize(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var format = NarrowFormat.Of(a);
        var weight = new Factor(e, format, x);
        Operand result = e.Temp(y[0], [.. format.StoredOrder[1..], 0]);
        long count = result.Shape.Size;
        e.Launch(
            weight.Configure(DequantizeKernel, result.DType), count, [result, weight.Array, count, result.Shape[0], .. weight.Arguments]);
        return [result];
    }

    private static Operand[] Embedding(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var format = NarrowFormat.Of(a);
        var table = new Factor(e, format, x[1..]);
        int rows = format.Shape[0];
        Operand ids = Bounds.CheckLabels(e, x[0], rows, id => EmbeddingOp.OutOfRange(id, rows)), result = e.Temp(y[0]);
        long count = result.Shape.Size;
        e.Launch(
            table.Configure(LookupKernel, result.DType), count, [result, table.Array, ids, count, format.Shape[1], .. table.Arguments]);
        return [result];
    }

    private static Lowering FloatProduct(NarrowProductOp op) => (e, x, y, a) =>
    {
        var format = NarrowFormat.Of(a);
        int end = 1 + format.Matrix.Parts;
        var weight = new Factor(e, format, x[1..end]);
        Operand product = op.IsConvolution ? Conv(e, x[0], weight, y[0], a) : Linear(e, x[0], weight, y[0]);
        return [ProductLowerings.Finish(e, op, product, x[end..], channels: op.IsConvolution ? 1 : ^1)];
    };

    private static Lowering IntegerProduct(bool isConvolution) => (e, x, y, a) =>
    {
        var weight = new Factor(e, NarrowFormat.Of(a, isScaled: false), x[2..]);
        Operand centered = e.Map(new Formula("(i32)$0 - (i32)$1"), new Spec(DType.Int32, x[0].Shape), x[0], x[1]);
        return [isConvolution ? Conv(e, centered, weight, y[0], a) : Linear(e, centered, weight, y[0])];
    };

    private static Operand Conv(GpuEmitter e, Operand x, Factor weight, Spec result, Attributes a) => ConvolutionProducts.Forward(
        e, x.View(x.Shape.Lifted()), weight, result with { Shape = result.Shape.Lifted() }, x.Rank == 3 ? a.Lifted() : a)
        .View(result.Shape);

    private static Operand Linear(GpuEmitter e, Operand x, Factor weight, Spec result)
    {
        Layout b = weight.Layout.Permute([1, 0]);
        Operand a = e.Reshape(x, Shape.From([x.Shape[..^1].Size, x.Shape[^1]]));
        var product = new MatrixProduct(Layout.Dense([a.Shape[0], b.Shape[1]]), a.Layout, b);
        return Math.Min(product.M, product.N) <= MatrixProduct.Few
            ? InStrips(e, product, e.Arrange(a), weight, result)
            : product.InTiles(e, a, weight, result, order: null);
    }

    /// <summary>A strip gets as many lanes as fill the device, as far as each has a run to read.</summary>
    private static Operand InStrips(GpuEmitter e, MatrixProduct p, Operand a, Factor b, Spec result)
    {
        // As in narrow_few_rows.cl.
        const int ItemsInLine = 4, Run = 16;
        int rows = p.M == 1 ? 1 : 4;
        long strips = Kernel.CeilDiv(p.M, rows) * Kernel.CeilDiv(p.N, NarrowMatrix.PanelRows);
        long mostLanes = e.Limits.GroupSize / ItemsInLine, wanted = 8 * e.Limits.ComputeUnits * mostLanes;
        int lanes = 1 << BitOperations.Log2((ulong)Math.Min(Math.Min(wanted / strips, p.K / Run), mostLanes));
        var split = DepthSplit.For(p.K, strips * lanes, wanted / 2, least: 4L * Run * lanes, unit: Run * lanes);
        strips *= split.Pieces;
        return split.Sum(e, result, order: null, c => e.Launch(
            b.Configure(FewRows, result.DType).With("ROWS", rows), strips * lanes * ItemsInLine,
            [c, a, b.Array, p.M, p.N, p.K, split.Depth, strips, lanes, .. b.Arguments]));
    }
}
