using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>How a window slides along one axis: output o, tap t reads position o·Stride + t·Dilation − Before.</summary>
internal sealed record AxisWindow(Expr Input, Expr Size, long Stride, long Dilation, Expr Before, Expr After)
{
    /// <summary>Whether the padding is that of SAME_UPPER, which the ops can find by themselves.</summary>
    public bool IsSame { get; init; }

    /// <summary>Whether a last window may stick out of the padding, if it starts before the input ends.</summary>
    public bool CeilMode { get; init; }

    /// <summary>The positions from its first tap to its last.</summary>
    public Expr Span => ((Size - 1) * Dilation) + 1;

    /// <summary>The number of windows.</summary>
    public required Expr Output { get; init; }

    /// <summary>The padding that the last window needs after the input. It is negative if some input is left over.</summary>
    public Expr Overhang => ((Output - 1) * Stride) + Span - Before - Input;

    /// <summary>Leaves an axis as it is.</summary>
    public static AxisWindow Unit(Expr length) => new(length, 1, 1, 1, 0, 0) { Output = length, IsSame = true };

    /// <summary>Reads auto_pad, pads, strides and dilations, for a window of this shape over axes of these lengths.</summary>
    public static AxisWindow[] Read(Use n, Expr[] lengths, Expr[] kernel, bool ceilMode = false)
    {
        int count = kernel.Length;
        Require(count > 0 && lengths.Length == count, $"a window of {count} axes cannot slide over {lengths.Length}.");
        string mode = n.Text("auto_pad", "NOTSET");
        long[] strides = Listed(n, "strides", count, 1), dilations = Listed(n, "dilations", count, 1);
        long[] pads = Listed(n, "pads", 2 * count, 0);
        return [.. Enumerable.Range(0, count).Select(Along)];

        AxisWindow Along(int axis)
        {
            var window = new AxisWindow(lengths[axis], kernel[axis], strides[axis], dilations[axis], 0, 0) { Output = 0 };
            return mode is "SAME_UPPER" or "SAME_LOWER" ? window.PaddedToSame(upper: mode == "SAME_UPPER")
                : mode == "VALID" ? window.Padded(0, 0, ceilMode)
                : window.Padded(pads[axis], pads[axis + count], ceilMode);
        }
    }

    /// <summary>An attribute that has a number for each axis. Its default is also its least value.</summary>
    public static long[] Listed(Use n, string name, int count, long least)
    {
        long[] items = n.Ints(name) is [_, ..] given ? given : [.. Enumerable.Repeat(least, count)];
        Require(
            items.Length == count && Array.TrueForAll(items, item => item >= least && item <= 1 << 30),
            $"{name} must be {count} numbers from {least} to 2^30, got {Storage.Text.Tuple<long>(items)}.");
        return items;
    }

    /// <summary>For <see cref="Operator.Lacks"/>.</summary>
    public static string? LacksPadding(OnnxNode node) => Choices.Lack(node, "auto_pad", "NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER");

    /// <summary>The attributes by which a stored op slides these windows.</summary>
    public static (string, object?)[] Settings(params AxisWindow[] windows)
    {
        Expr[] padding = [.. windows.Select(window => window.Before), .. windows.Select(window => window.After)];
        bool isSame = Array.TrueForAll(windows, window => window.IsSame) && Array.Exists(padding, cells => cells.Constant is null);
        return
        [
            ("stride", Array.ConvertAll(windows, window => window.Stride)),
            ("dilation", Array.ConvertAll(windows, window => window.Dilation)),
            isSame ? ("same", true) : ("padding", padding),
        ];
    }

    /// <summary>Replaces an axis by two, for the taps and the windows. The padding is zeros.</summary>
    public Tensor Unfold(Tensor x, int axis)
    {
        Expr before = Expr.Product(x.Shape[..axis]), after = Expr.Product(x.Shape[(axis + 1)..]);
        Tensor columns = x.Builder.Emit(
            Img2ColOps.Img2Col, [x.Reshape(1, before, Input, after)], x.DType, [before * Size, Output * after],
            [("kernel", (Expr[])[Size, 1]), .. Settings(this, Unit(after))]);
        return columns.Reshape([.. x.Shape[..axis], Size, Output, .. x.Shape[(axis + 1)..]]);
    }

    /// <summary>The adjoint of <see cref="Unfold"/>: an axis of taps and the next one, of windows, are summed into one.</summary>
    public Tensor Fold(Tensor x, int axis)
    {
        Expr before = Expr.Product(x.Shape[..axis]), after = Expr.Product(x.Shape[(axis + 2)..]);
        Expr[] shape = [1, before, Input, after];
        Tensor images = x.Builder.Emit(
            Img2ColOps.Col2Img, [x.Reshape(before * Size, x.Shape[axis + 1] * after)], x.DType, shape,
            [("shape", shape), ("kernel", (Expr[])[Size, 1]), .. Settings(this, Unit(after))]);
        return images.Reshape([.. x.Shape[..axis], Input, .. x.Shape[(axis + 2)..]]);
    }

    private AxisWindow Padded(Expr before, Expr after, bool ceilMode)
    {
        Expr room = Input + before + after - Span;
        Expr output = (ceilMode ? Expr.CeilDiv(room, Stride) : Expr.FloorDiv(room, Stride)) + 1;
        if (ceilMode && Expr.Less(after + Stride - 1, Span) != 1)
        {
            output -= Expr.Not(Expr.Less((output - 1) * Stride, Input + before));
        }

        return this with { Before = before, After = after, Output = output, CeilMode = ceilMode };
    }

    private AxisWindow PaddedToSame(bool upper)
    {
        Expr total = Expr.Max(Span - 1 - (Stride == 1 ? 0 : Expr.Mod(Input - 1, Stride)), 0), half = Expr.FloorDiv(total, 2);
        Expr before = upper ? half : total - half;
        return this with { Before = before, After = total - before, Output = Expr.CeilDiv(Input, Stride), IsSame = upper };
    }
}
