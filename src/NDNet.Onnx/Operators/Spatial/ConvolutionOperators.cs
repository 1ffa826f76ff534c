using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>Convolutions over any number of axes, and Col2Im.</summary>
internal static class ConvolutionOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("Conv", 3, n => Convolution.Of(n, n[0], n[1]).Apply(n[0], n[1], n.Optional(2)), AxisWindow.LacksPadding);
        table.Add("ConvTranspose", 3, ConvTranspose, AxisWindow.LacksPadding);
        table.Add("Col2Im", 3, Col2Im);
    }

    private static Tensor ConvTranspose(Use n)
    {
        Tensor x = n[0], weight = n[1];
        AxisWindow[] windows = Convolution.ReadWindows(n, x, weight);
        long[] extra = AxisWindow.Listed(n, "output_padding", windows.Length, 0), asked = n.Ints("output_shape") ?? [];
        Require(
            asked is [] || asked.Length == windows.Length || asked.Length == x.Rank,
            $"output_shape must be {windows.Length} numbers, got {Storage.Text.Tuple<long>(asked)}.");
        string mode = n.Text("auto_pad", "NOTSET");
        return Transposed(x, weight, n.Optional(2), [.. windows.Select(OverResult)], n.Int("group", 1));

        AxisWindow OverResult(AxisWindow window, int axis)
        {
            Expr full = ((window.Input - 1) * window.Stride) + window.Span + extra[axis];
            window = window with { Output = window.Input, IsSame = false };
            if (asked is [] && mode is not ("SAME_UPPER" or "SAME_LOWER"))
            {
                return window with { Input = full - window.Before - window.After };
            }

            Expr length = asked is [] ? window.Output * window.Stride : asked[^(windows.Length - axis)];
            Expr cut = Expr.Max(full - length, 0), half = Expr.FloorDiv(cut, 2), before = mode == "SAME_UPPER" ? half : cut - half;
            return window with { Input = length, Before = before, After = cut - before };
        }
    }

    /// <summary>The adjoint of a convolution whose windows slide over the result.</summary>
    private static Tensor Transposed(Tensor x, Tensor weight, Tensor? bias, AxisWindow[] windows, long groups)
    {
        if (windows.Length == 1)
        {
            return Transposed(x.ExpandDims(2), weight.ExpandDims(2), bias, [AxisWindow.Unit(1), windows[0]], groups).Squeeze(2);
        }

        Expr[] shape = [x.Shape[0], weight.Shape[1] * groups, .. windows.Select(window => window.Input)];
        if (windows.Length == 2)
        {
            Expr[] extra = Array.ConvertAll(windows, window => window.After - window.Overhang);
            return x.Builder.Emit(
                ConvolutionOps.ConvTranspose2D, [x, weight, bias], x.DType, shape,
                [("groups", groups), ("output_padding", extra), .. AxisWindow.Settings(windows)]);
        }

        // Each slice gives an image for each tap along the depth. The sum is made without the padding, which is then cut off.
        AxisWindow depth = windows[0];
        Tensor taps = Transposed(x.Swap(1, 2).Flatten(0, 1), weight.Flatten(1, 2), null, windows[1..], groups)
            .Reshape([shape[0], depth.Output, shape[1], depth.Size, .. shape[3..]])
            .Permute([0, 2, 3, 1, .. Enumerable.Range(4, x.Rank - 3)]);
        Expr reached = depth.Before + depth.Input + depth.Overhang;
        Tensor sum = (depth with { Input = reached, Before = 0, After = 0 }).Fold(taps, 2);
        Tensor y = sum.Pad(2, 0, Expr.Max(-depth.Overhang, 0), x.Like(0)).Narrow(2, depth.Before, depth.Input);
        return bias is null ? y : y + bias.Reshape(shape[1]).Aligned(1, y.Rank);
    }

    private static Tensor Col2Im(Use n)
    {
        Tensor columns = n[0];
        Require(columns.Rank == 3, $"expected input of shape (N, C·block, L), got {columns.Rank} axes.");
        Expr[] lengths = n[1].Items(), block = n[2].Items();
        AxisWindow[] windows = AxisWindow.Read(n, lengths, block);
        Require(!block.Contains(0), $"block_shape must be positive.");
        Expr channels = Expr.FloorDiv(columns.Shape[1], Expr.Product(block));
        Expr[] outputs = Array.ConvertAll(windows, window => window.Output);
        Tensor x = columns.OfShape(columns.With(2, Expr.Product(outputs)), "the columns")
            .Reshape([columns.Shape[0], channels, .. block, .. outputs]);

        // Each axis of taps goes in front of its axis of windows.
        x = x.Permute([0, 1, .. Enumerable.Range(2, windows.Length).SelectMany(axis => (int[])[axis, axis + windows.Length])]);
        foreach (var (axis, window) in windows.Index())
        {
            x = window.Fold(x, 2 + axis);
        }

        return x;
    }
}
