using NDNet.Graphs;
using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>Operators on boxes.</summary>
internal static class DetectionOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("NonMaxSuppression", 5, NonMaxSuppression);
        table.Add("RoiAlign", 3, RoiAlign, node => Choices.Lack(node, "mode", "avg", "max")
            ?? Choices.Lack(node, "coordinate_transformation_mode", "half_pixel", "output_half_pixel"));
    }

    private static Tensor NonMaxSuppression(Use n) => n.Builder.Emit(
        DynamicOps.NonMaxSuppression, [n[0], n[1]], DType.Int64, [null, 3], ("max_per_class", n.Integer(2) ?? 0),
        ("iou_threshold", n.Optional(3)?.Real() ?? 0.0), ("score_threshold", n.Optional(4)?.Real()),
        ("center", n.Flag("center_point_box")));

    private static Tensor RoiAlign(Use n)
    {
        Tensor x = n[0];
        Require(
            x.Rank == 4 && n[1].Rank == 2 && n[2].Rank == 1 && Expr.Equal(n[1].Shape[1], 4) != 0,
            $"expected input of shape (N, C, H, W), boxes of shape (boxes, 4) and indices of shape (boxes,).");
        long height = n.Int("output_height", 1), width = n.Int("output_width", 1);
        Require(Math.Min(height, width) > 0 && Math.Max(height, width) <= int.MaxValue, $"the result cannot be {height} by {width}.");
        Expr boxes = n.Builder.Match(n[1].Shape[0], n[2].Shape[0]);

        // The whole batch is one row of cells, and a box's image is a first tap.
        Tensor chosen = n.Builder.Range(x.Shape[0]).Take(0, n[2].AsIndices().NotFromEnd(x.Shape[0])).Reshape(1, 1, boxes, 1, 1);
        Taps taps = new Taps(chosen, x.Like(1).Reshape(1, 1, 1, 1, 1), x.Shape[0]).Across(Bins(n, 2, height)).Across(Bins(n, 3, width));
        Tensor cells = x.Permute(0, 2, 3, 1).Flatten(0, 2).Swap(0, 1).ExpandDims(0);
        Tensor pooled = IsMean(n) ? taps.Read(cells) : Largest(taps, cells);
        return pooled.Reshape(x.Shape[1], boxes, height, width).Swap(0, 1);
    }

    private static bool IsMean(Use n) => n.Text("mode", "avg") == "avg";

    /// <summary>ONNX takes the largest of the weighted corners, and not of their blends.</summary>
    private static Tensor Largest(Taps taps, Tensor cells)
    {
        Taps each = taps with { Cells = taps.Cells.ExpandDims(1), Weights = taps.Weights.ExpandDims(1) };
        return each.Read(cells).Reshape([cells.Shape[1], .. taps.Cells.Shape[1..]]).Reduce(ReductionOps.Max, [1], keepDims: false);
    }

    /// <summary>The taps of each box's bins along one axis of the images. Their places have the axes (boxes, height, width).</summary>
    private static Taps Bins(Use n, int axis, long count)
    {
        Tensor x = n[0], zero = x.Like(0), one = x.Like(1);
        bool isCentred = n.Text("coordinate_transformation_mode", n.Opset < 16 ? "output_half_pixel" : "half_pixel") == "half_pixel";
        Tensor corners = (n[1].Map(ViewOps.Detach) * n.Float("spatial_scale", 1)) - (isCentred ? 0.5 : 0);
        Tensor start = corners.Select(1, 3 - axis).Aligned(0, 3), extent = corners.Select(1, 5 - axis).Aligned(0, 3) - start;
        Tensor bin = (isCentred ? extent : extent.Map(ArithmeticOps.Maximum, one)) / count;

        // Without a ratio each box has its own number of samples. One that has fewer than the most repeats its last.
        long ratio = n.Int("sampling_ratio", 0);
        Require(ratio is >= 0 and <= 1 << 16, $"sampling_ratio must be from 0 to 2^16, got {ratio}.");
        Tensor samples = ratio > 0 ? x.Like(ratio) : bin.Ceiling();
        Expr most = ratio > 0 ? ratio
            : Tensor.Concat([samples.Flatten(0, 2), one.Reshape(1)], 0).Reduce(ReductionOps.Max, [0], keepDims: false).Truncated();
        Tensor numbers = Floats(most).Aligned(0, 4).ExpandDims(0), divisor = samples.Map(ArithmeticOps.Maximum, one);
        Tensor intoBin = (numbers.Map(ArithmeticOps.Minimum, divisor - 1) + 0.5) * bin / divisor;
        Tensor places = start + (Floats(count).Aligned(axis - 1, 3) * bin) + intoBin;

        // A sample up to one cell outside reads the border.
        Tensor length = x.LikeInteger(x.Shape[axis]);
        Tensor counts = (places >= x.Like(-1)) & (places <= length) & ((IsMean(n) ? numbers : zero) < samples);
        Taps taps = Taps.Linear(Tensor.Where(counts, places.Clip(zero, length - 1), x.Like(-2)), x.Shape[axis]);
        return IsMean(n) ? taps with { Weights = taps.Weights / divisor } : taps;

        Tensor Floats(Expr total) => n.Builder.Range(total).Cast(x.DType);
    }
}
