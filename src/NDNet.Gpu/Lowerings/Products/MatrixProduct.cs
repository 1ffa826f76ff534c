using System.Numerics;
using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>The layouts of C = A·B. All three have the same axes before the last two.</summary>
internal sealed record MatrixProduct(Layout C, Layout A, Layout B)
{
    /// <summary>With no more rows or columns than this, most of a tile would be empty.</summary>
    public const int Few = 8;

    /// <summary>A batch is padded to this many axes, so that one program serves the usual ones.</summary>
    private const int UsualBatchAxes = 2;

    private static readonly DeviceKernel Gemm = new("gemm.cl", "gemm"), FewRows = new("few_rows.cl", "few_rows");

    public int M => C.Shape[^2];

    public int N => C.Shape[^1];

    public int K => A.Shape[^1];

    public long Batch => C.Shape[..^2].Size;

    /// <summary>The product of the last two axes of operands with any strides, in a given memory order. The other axes broadcast.</summary>
    public static Operand Emit(GpuEmitter e, Operand a, Operand b, int[]? order = null)
    {
        var result = new Spec(a.DType, [.. Axes.Broadcast(a.Shape[..^2], b.Shape[..^2]), a.Shape[^2], b.Shape[^1]]);
        if (result.Shape.Size == 0 || a.Shape[^1] == 0)
        {
            return e.Fill(e.Temp(result, order), 0);
        }

        MatrixProduct product = Of(Layout.Dense(result.Shape, order), a.Layout, b.Layout);

        // Tiles write along rows, and the other kernel wants its few lines to be rows.
        bool isThin = Math.Min(product.M, product.N) <= Few;
        if (isThin ? product.N < product.M : product.C.Strides[^2] < product.C.Strides[^1])
        {
            product = product.Transposed();
            (a, b) = (b, a);
        }

        if (VendorProducts.For(product, result.DType) is { } vendor && e.HasVendorProduct)
        {
            Operand c = e.Temp(result, order);
            e.Run(new VendorCommand(vendor), c, a, b);
            return c;
        }

        return isThin ? product.InStrips(e, a, b, result, order) : product.InTiles(e, a, new(b), result, order);
    }

    /// <summary>Broadcasts A and B. Matrices of A that share one B become a single tall one, if they lie so.</summary>
    public static MatrixProduct Of(Layout c, Layout a, Layout b)
    {
        a = a.BroadcastTo([.. c.Shape[..^1], a.Shape[^1]]);
        long rows = c.Shape[..^1].Size;
        return b.Shape[..^2].Size == 1 && rows <= int.MaxValue
            && a.Reshape([(int)rows, a.Shape[^1]]) is { } tallA && c.Reshape([(int)rows, c.Shape[^1]]) is { } tallC
            ? new(tallC, tallA, b.Reshape(b.Shape[^2..])!)
            : new(c, a, b.BroadcastTo([.. c.Shape[..^2], .. b.Shape[^2..]]));
    }

    /// <summary>Gives a kernel what multiply_add.cl needs.</summary>
    public static DeviceKernel Typed(DeviceKernel kernel, DType dtype) =>
        dtype.IsFloat() ? kernel.Of(dtype) : kernel.Of(dtype).With("WRAPPING", dtype.Size() == 8 ? DType.UInt64 : DType.UInt32);

    /// <summary>Launches the tiled kernel. <see cref="C"/> must be that of a dense result in this order.</summary>
    public Operand InTiles(GpuEmitter e, Operand a, Factor b, Spec result, int[]? order)
    {
        var tiling = Tiling.For(e.Limits, result.DType, M, N, K, Batch);
        long groups = tiling.Tiles(M, N) * Batch;
        DepthSplit split = tiling.Split(e.Limits, groups, K);
        return split.Sum(e, result, order, c => e.Launch(
            tiling.Configure(b.Configure(Gemm, result.DType)), new WorkGrid(groups * split.Pieces, tiling.GroupSize),
            [c, a, b.Array, .. Geometry(), split.Depth, result.Shape.Size, LiesAlongK(A, ^1, ^2), LiesAlongK(B, ^2, ^1), .. b.Arguments]));
    }

    /// <summary>Whether elements are nearer to each other along K than along a matrix's other axis.</summary>
    private static bool LiesAlongK(Layout matrix, Index depth, Index other) =>
        matrix.Shape[other] == 1 || (matrix.Shape[depth] > 1 && Math.Abs(matrix.Strides[depth]) <= Math.Abs(matrix.Strides[other]));

    private MatrixProduct Transposed()
    {
        int[] swap = [.. Axes.Range(C.Rank - 2), C.Rank - 1, C.Rank - 2];
        return new(C.Permute(swap), B.Permute(swap), A.Permute(swap));
    }

    /// <summary>The arguments from m to batch.</summary>
    private object[] Geometry()
    {
        List<long> batch = [];
        foreach (int axis in Axes.Range(C.Rank - 2).Reverse().Where(axis => C.Shape[axis] > 1))
        {
            batch.AddRange(C.Shape[axis], C.Strides[axis], A.Strides[axis], B.Strides[axis]);
        }

        while (batch.Count < 4 * UsualBatchAxes)
        {
            batch.AddRange(1, 0, 0, 0);
        }

        return [M, N, K, C.Strides[^2], C.Strides[^1], A.Strides[^2], A.Strides[^1], B.Strides[^2], B.Strides[^1], batch.ToArray()];
    }

    private Operand InStrips(GpuEmitter e, Operand a, Operand b, Spec result, int[]? order)
    {
        const int TermsPerLane = 4;
        int rows = M == 1 ? 1 : 4, size = e.Limits.GroupSize;
        bool alongK = LiesAlongK(B, ^2, ^1);

        // Where B lies along its rows, enough work-items to read a whole run of it are kept for neighbouring columns.
        int mostLanes = alongK ? size : Math.Max(size / Math.Min(DeviceLimits.CoalescedRun, 1 << BitOperations.Log2((uint)N)), 1);
        int lanes = Math.Min(1 << BitOperations.Log2((uint)(K / TermsPerLane)), mostLanes);
        long strips = Batch * Kernel.CeilDiv(M, rows) * N;
        var split = DepthSplit.For(K, Kernel.CeilDiv(strips * lanes, size), 4L * e.Limits.ComputeUnits, least: 16L * lanes, unit: lanes);
        strips *= split.Pieces;
        return split.Sum(e, result, order, c => e.Launch(
            Typed(FewRows, result.DType).With("ROWS", rows), strips * lanes,
            [c, a, b, .. Geometry(), split.Depth, result.Shape.Size, strips, lanes, alongK]));
    }
}
