using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>A convolution or one of its gradients, as a product whose A is the patches of some images. See patches.cl.</summary>
/// <param name="Images">As (N, C, H, W), with any strides.</param>
/// <param name="B">The other factor.</param>
/// <param name="Groups">How many groups the channels are in.</param>
/// <param name="Columns">Of each group. In the result they are contiguous, group after group.</param>
/// <param name="ColumnStride">In B.</param>
internal sealed record PatchProduct(Operand Images, Factor B, int Groups, int Columns, long ColumnStride)
{
    /// <summary>Groups with no more columns than this would leave a tile almost empty.</summary>
    public const int FewColumns = 4;

    private static readonly DeviceKernel Tiled = new("implicit_gemm.cl", "implicit_gemm");
    private static readonly DeviceKernel Direct = new("direct_convolution.cl", "direct_convolution");

    public required Box Rows { get; init; }

    public required Box Depth { get; init; }

    public required Phase[] Phases { get; init; }

    /// <summary>Whether some of the result is in no phase, and so is zero.</summary>
    public bool LeavesGaps { get; init; }

    /// <summary>From one group to the next, in B.</summary>
    public required long GroupStride { get; init; }

    /// <summary>The strides of <see cref="Rows"/> must be those of a dense result in this order.</summary>
    public Operand Emit(GpuEmitter e, Spec result, int[] order)
    {
        long rows = Phases.Max(phase => (long)phase.Rows.Height * phase.Rows.Width) * Rows.Planes;
        long depth = Phases.Max(phase => (long)phase.Depth.Height * phase.Depth.Width) * Depth.Planes;
        if (depth == 0)
        {
            return e.Fill(e.Temp(result, order), 0);
        }

        long batch = (long)Groups * Phases.Length;
        long[] strides = Images.Layout.Strides, images = [Images.Shape[2], Images.Shape[3], strides[2], strides[3]];
        object[] shared =
        [
            Images, B.Array, e.Table(Phases.SelectMany(phase => phase.Numbers).ToArray()), Phases.Length, rows, Columns, Groups,
            Rows.Numbers, Depth.Numbers, images, Images.Shape[1] / Groups * strides[1], ColumnStride, GroupStride,
        ];
        if (Columns <= FewColumns)
        {
            long items = batch * rows * Columns;
            var cut = DepthSplit.For(depth, items, 8L * e.Limits.ComputeUnits * e.Limits.GroupSize, least: 64, unit: 1);
            return cut.Sum(e, result, order, c => e.Launch(
                B.Configure(Direct, result.DType), items * cut.Pieces,
                [Cleared(c), .. shared, cut.Depth, result.Shape.Size, cut.Pieces, .. B.Arguments]));
        }

        var tiling = Tiling.For(e.Limits, result.DType, rows, Columns, depth, batch);
        long groups = tiling.Tiles(rows, Columns) * batch;
        DepthSplit split = tiling.Split(e.Limits, groups, depth);

        // Where the channels are not the first to be counted, the pixels of a row are, whichever box they are in.
        bool imagesAlongK = Depth.PlanesFirst || (!Rows.PlanesFirst && depth > rows);

        // Patches and codes together would spill if the compiler aimed at more groups.
        DeviceKernel kernel = tiling.Configure(B.Configure(B.IsNarrow ? Tiled.With("ALL_REGISTERS", true) : Tiled, result.DType));
        return split.Sum(e, result, order, c => e.Launch(
            kernel, new WorkGrid(groups * split.Pieces, tiling.GroupSize),
            [Cleared(c), .. shared, split.Depth, result.Shape.Size, imagesAlongK, Math.Abs(ColumnStride) != 1, .. B.Arguments]));

        Operand Cleared(Operand pieces) => LeavesGaps ? e.Fill(pieces, 0) : pieces;
    }

    /// <summary>The cells (plane, y, x) that the rows or K stand for. Each phase has its own height and width.</summary>
    /// <param name="Planes">How many images or channels.</param>
    /// <param name="InImages">What a step along each axis moves by in the images: an offset, rows, and columns.</param>
    /// <param name="InMatrix">The strides of the axes: in the result for rows, and in B for K.</param>
    /// <param name="PlanesFirst">Whether the planes are counted before x and y, and not after.</param>
    internal readonly record struct Box(int Planes, long[] InImages, long[] InMatrix, bool PlanesFirst = false)
    {
        public long[] Numbers => [Planes, .. InImages, .. InMatrix, PlanesFirst ? 1 : 0];
    }

    /// <summary>A product that makes a part of the result.</summary>
    /// <param name="Rows">The size of a plane of that box.</param>
    /// <param name="Depth">The size of a plane of that box. If it is empty, the part is zero.</param>
    /// <param name="Origin">The pixel of the first row and the first k.</param>
    /// <param name="BOffset">Where its B starts.</param>
    /// <param name="ResultOffset">Where its part starts.</param>
    internal readonly record struct Phase(
        (int Height, int Width) Rows, (int Height, int Width) Depth, (long Y, long X) Origin, long BOffset = 0, long ResultOffset = 0)
    {
        public long[] Numbers => [Rows.Height, Rows.Width, Depth.Height, Depth.Width, Origin.Y, Origin.X, BOffset, ResultOffset];
    }
}
