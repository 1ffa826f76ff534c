using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>Operators that read images at places which are data.</summary>
internal static class SamplingOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("AffineGrid", 2, AffineGrid);
        table.Add("GridSample", 2, GridSample, node =>
            Choices.Lack(node, "mode", "linear", "cubic", "bilinear", "bicubic", "nearest")
            ?? Choices.Lack(node, "padding_mode", GridSampleOp.Paddings));
        table.Add("DeformConv", 5, DeformConv);
    }

    private static Tensor AffineGrid(Use n)
    {
        Tensor theta = n[0];
        Expr[] size = n[1].Items();
        Require(size.Length is 4 or 5 && theta.Rank == 3, $"expected a theta of 3 axes and a size of 4 or 5 numbers.");
        Expr[] lengths = size[2..];
        bool alignsCorners = n.Flag("align_corners");

        // A place names the last axis first.
        Tensor[] coordinates = [.. lengths.Select(Coordinates).Reverse(), theta.Like(1)];
        Tensor places = Tensor.Concat(Array.ConvertAll(coordinates, line => line.BroadcastTo([.. lengths, 1])), -1);
        return places.Flatten(0, lengths.Length - 1).MatMul(theta.Swap(1, 2)).Reshape([theta.Shape[0], .. lengths, lengths.Length]);

        Tensor Coordinates(Expr length, int axis)
        {
            Tensor twice = n.Builder.Range(length).Cast(theta.DType) * 2;
            Tensor line = alignsCorners ? twice / theta.LikeInteger(Expr.Max(length - 1, 1)) : (twice + 1) / theta.LikeInteger(length);
            return (line - 1).Aligned(axis, lengths.Length + 1);
        }
    }

    private static Tensor GridSample(Use n)
    {
        Tensor x = n[0], grid = n[1].Cast(x.DType);
        Require(x.Rank >= 3 && grid.Rank == x.Rank, $"expected input and a grid of one rank from 3 on, got {x.Rank} and {grid.Rank} axes.");
        string mode = n.Text("mode", "linear");
        (string, object?)[] settings =
        [
            ("mode", mode is "linear" or "cubic" ? "bi" + mode : mode), ("padding_mode", n.Text("padding_mode", "zeros")),
            ("align_corners", n.Flag("align_corners")),
        ];
        return x.Rank > 3 ? Sample(x, grid)
            : Sample(x.ExpandDims(2), Tensor.Concat([grid, n.Builder.Full(grid.Shape, x.DType, 0.0)], 2).ExpandDims(1)).Squeeze(2);

        Tensor Sample(Tensor images, Tensor places) => n.Builder.Emit(
            SamplingOps.GridSample, [images, places], x.DType,
            [n.Builder.Match(images.Shape[0], places.Shape[0]), images.Shape[1], .. places.Shape[1..^1]], settings);
    }

    /// <summary>Gathers the patches at their moved places, and convolves those with a window of one cell.</summary>
    private static Tensor DeformConv(Use n)
    {
        Tensor x = n[0], weight = n[1];
        var convolution = Convolution.Of(n, x, weight);
        long groups = n.Int("offset_group", 1);
        Require(groups is > 0 and <= int.MaxValue, $"offset_group must be positive, got {groups}.");
        int count = convolution.Windows.Length;
        Expr[] outputs = convolution.Shape[2..];
        Expr images = x.Shape[0] * groups, places = Expr.Product([.. weight.Shape[2..], .. outputs]);
        Expr cells = Expr.Product(weight.Shape[2..]);
        Tensor offsets = n[2].OfShape([x.Shape[0], groups * cells * count, .. outputs], "the offsets")
            .Reshape([images, .. weight.Shape[2..], count, .. outputs]);
        Taps taps = convolution.Windows.Select(Along).Aggregate((outer, inner) => outer.Across(inner));
        Tensor patches = taps.Read(x.Reshape(images, Expr.FloorDiv(x.Shape[1], groups), Expr.Product(x.Shape[2..])));
        if (n.Has(4))
        {
            patches *= n[4].OfShape([x.Shape[0], groups * cells, .. outputs], "the masks").Reshape(images, 1, places);
        }

        Tensor columns = patches.Reshape(x.Shape[0], x.Shape[1] * cells, Expr.Product(outputs));
        return n.Builder.Emit(
            ConvolutionOps.Conv1D, [columns, weight.Flatten(1, weight.Rank - 1).ExpandDims(2), n.Optional(3)], x.DType,
            [.. convolution.Shape[..2], columns.Shape[2]], [("groups", convolution.Groups), .. AxisWindow.Settings(AxisWindow.Unit(1))])
            .Reshape(convolution.Shape);

        Taps Along(AxisWindow window, int axis)
        {
            Tensor starts = (n.Builder.Range(window.Output) * window.Stride) - n.Builder.Integer(window.Before);
            Tensor unmoved = starts.Aligned(axis, count) + (n.Builder.Range(window.Size) * window.Dilation).Aligned(axis, 2 * count);
            return Taps.Linear((offsets.Select(1 + count, axis) + unmoved.Cast(x.DType)).Reshape(images, 1, places), window.Input);
        }
    }
}
