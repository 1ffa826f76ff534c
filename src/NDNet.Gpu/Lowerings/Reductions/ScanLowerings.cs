using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>Running sums and products. Those of floats are kept in the widest float that the device has.</summary>
internal static class ScanLowerings
{
    /// <summary>A longer sum is cut into pieces of this length, whose totals are scanned first.</summary>
    private const int PieceLength = 64;

    private static readonly DeviceKernel Scan = new("scans.cl", "scan"), Adjoint = new("scans.cl", "product_adjoint");

    public static void AddTo(LoweringTable table)
    {
        table.Add(ScanOps.CumulativeSum, (e, x, y, a) => [Cumulative(e, x[0], y[0], a, isProduct: false)]);
        table.Add(ScanOps.CumulativeProd, (e, x, y, a) => [Cumulative(e, x[0], y[0], a, isProduct: true)]);
        table.Add(ScanOps.ProductAdjoint, ProductAdjoint);
    }

    private static Operand Cumulative(GpuEmitter e, Operand x, Spec spec, Attributes a, bool isProduct)
    {
        int axis = Axes.Resolve(a.Whole("axis"), x.Rank), initial = a.Flag("include_initial") ? 1 : 0;
        Operand result = e.Temp(spec);
        e.Fill(result.Slice(axis, 0, initial), isProduct ? 1 : 0);
        if (x.Shape.Size > 0)
        {
            Emit(e, result.Slice(axis, initial, x.Shape[axis]), e.Arrange(x), axis, isProduct);
        }

        return result;
    }

    /// <summary>A product is never cut: a piece could overflow where the running product, which has met a zero, does not.</summary>
    private static void Emit(GpuEmitter e, Operand y, Operand x, int axis, bool isProduct)
    {
        DType dtype = x.DType.IsFloat() ? e.Wide : x.DType;
        long outer = x.Shape[..axis].Size, length = x.Shape[axis], inner = x.Shape[(axis + 1)..].Size;
        long pieceLength = isProduct ? length : PieceLength, pieces = Kernel.CeilDiv(length, pieceLength);

        // Only a negative zero leaves every addend as it is.
        Fold fold = isProduct ? Fold.Product(dtype) : Fold.Sum(dtype) with { Identity = -0.0 };
        Operand? carried = null;
        if (pieces > 1)
        {
            Operand totals = e.Temp(dtype, outer, pieces, inner);
            var onePiece = FoldedBlock.Of(e.Limits, outer, pieceLength, inner);
            fold.Pieces(e, totals, x, onePiece with { Length = length, PieceLength = pieceLength });
            carried = e.Temp(totals.Spec);
            Emit(e, carried.Value, totals, axis: 1, isProduct);
        }

        long count = outer * pieces * inner, block = axis > 0 ? y.Layout.Strides[axis - 1] : 0;
        DeviceKernel kernel = Scan.Of(x.DType).With("TOTAL", dtype).With("COMBINE(a, b)", fold.Combine);
        e.Launch(kernel, count, y, x, carried, count, pieces, length, inner, pieceLength, block, fold.Identity);
    }

    private static Operand[] ProductAdjoint(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Shape shape = y[0].Shape;
        int axis = Axes.Resolve(a.Whole("axis"), shape.Count);
        long lines = shape.Size / shape[axis];
        Operand result = e.Temp(y[0]);
        e.Launch(Adjoint.Of(result.DType), lines, result, e.Arrange(x[0]), e.Arrange(x[1]), lines, shape[axis], shape[(axis + 1)..].Size);
        return [result];
    }
}
