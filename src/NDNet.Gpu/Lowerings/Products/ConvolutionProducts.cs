using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>
/// A convolution and its two gradients, each as one <see cref="PatchProduct"/>. Images are never copied or padded, and results
/// lie channels-last. K or the rows go through a patch in the order in which it lies.
/// </summary>
internal static class ConvolutionProducts
{
    private static readonly int[] TapsFirst = [2, 3, 1, 0];

    /// <summary>Rows are output pixels, k runs over channels and taps, and columns are output channels.</summary>
    public static Operand Forward(GpuEmitter e, Operand images, Operand weight, Spec result, Attributes a)
    {
        var conv = new Convolution(images.Shape, weight.Shape, a);
        bool channelsFirst = ChannelsAreAdjacent(images, conv.Inputs);
        weight = conv.Outputs <= PatchProduct.FewColumns ? SideBySide(e, weight, conv)
            : e.Arrange(weight, channelsFirst ? Layout.ChannelsLast : null);
        return Forward(e, images, new Factor(weight), result, a);
    }

    /// <summary>The same, with a weight that is read as it lies.</summary>
    public static Operand Forward(GpuEmitter e, Operand images, Factor weight, Spec result, Attributes a)
    {
        var conv = new Convolution(images.Shape, weight.Layout.Shape, a);
        var (down, across) = conv.Windows;
        long[] w = weight.Layout.Strides;
        return new PatchProduct(images, weight, conv.Groups, conv.Outputs, w[0])
        {
            Rows = Pixels(images, conv, Layout.Dense(result.Shape, Layout.ChannelsLast)),
            Depth = Taps(images, conv, weight.Layout),
            Phases = [new((down.Output, across.Output), (down.Size, across.Size), (-down.Before, -across.Before))],
            GroupStride = conv.Outputs * w[0],
        }.Emit(e, result, Layout.ChannelsLast);
    }

    /// <summary>Rows run over channels and taps, k over the output pixels, and columns are output channels.</summary>
    public static Operand WeightGradient(GpuEmitter e, Operand gradient, Operand images, Spec result, Attributes a)
    {
        var conv = new Convolution(images.Shape, result.Shape, a);
        var (down, across) = conv.Windows;
        long channel = gradient.Layout.Strides[1];
        return new PatchProduct(images, new(gradient), conv.Groups, conv.Outputs, channel)
        {
            Rows = Taps(images, conv, Layout.Dense(result.Shape, TapsFirst)),
            Depth = Pixels(images, conv, gradient.Layout),
            Phases = [new((down.Size, across.Size), (down.Output, across.Output), (-down.Before, -across.Before))],
            GroupStride = conv.Outputs * channel,
        }.Emit(e, result, TapsFirst);
    }

    /// <summary>
    /// Pixels that are a stride apart are reached by the same taps, so each such phase is a plain convolution of the gradient:
    /// nothing is scattered, and no zeros are put between its pixels.
    /// </summary>
    public static Operand InputGradient(GpuEmitter e, Operand gradient, Operand weight, Spec result, Attributes a)
    {
        var conv = new Convolution(result.Shape, weight.Shape, a);
        var (down, across) = conv.Windows;
        Conv2DInputBackwardOp.CheckPhasesFit(down, across);
        weight = conv.Inputs <= PatchProduct.FewColumns ? SideBySide(e, weight, conv) : e.Arrange(weight, Layout.ChannelsLast);
        long[] g = gradient.Layout.Strides, w = weight.Layout.Strides, c = Layout.Dense(result.Shape, Layout.ChannelsLast).Strides;
        Conv2DInputBackwardOp.Phase[] rows = [.. Conv2DInputBackwardOp.Phases(down)], columns = [.. Conv2DInputBackwardOp.Phases(across)];
        if (rows.Length == 0 || columns.Length == 0)
        {
            return e.Fill(e.Temp(result, Layout.ChannelsLast), 0);
        }

        long top = Conv2DInputBackwardOp.Lead(down), left = Conv2DInputBackwardOp.Lead(across);
        return new PatchProduct(gradient, new(weight), conv.Groups, conv.Inputs, w[1])
        {
            Rows = new(result.Shape[0], [g[0], 1, 1], [c[0], c[2] * down.Stride, c[3] * across.Stride]),
            Depth = new(
                conv.Outputs, [g[1], -rows[0].Back, -columns[0].Back], [w[0], w[2] * rows[0].TapStep, w[3] * columns[0].TapStep],
                ChannelsAreAdjacent(gradient, conv.Outputs)),
            Phases =
            [
                .. rows.SelectMany(_ => columns, (y, x) => new PatchProduct.Phase(
                    (y.Count, x.Count), (y.Taps, x.Taps), (y.Origin - top, x.Origin - left),
                    BOffset: y.Tap * w[2] + x.Tap * w[3], ResultOffset: y.First * c[2] + x.First * c[3])),
            ],
            LeavesGaps = Conv2DInputBackwardOp.LeavesGaps(down) || Conv2DInputBackwardOp.LeavesGaps(across),
            GroupStride = conv.Outputs * w[0],
        }.Emit(e, result, Layout.ChannelsLast);
    }

    /// <summary>The box (image, output row, output column), with its strides in an array of the convolution's result's shape.</summary>
    private static PatchProduct.Box Pixels(Operand images, Convolution conv, Layout outputs) => new(
        images.Shape[0], [images.Layout.Strides[0], conv.Windows.Down.Stride, conv.Windows.Across.Stride],
        [outputs.Strides[0], outputs.Strides[2], outputs.Strides[3]]);

    /// <summary>The box (channel, tap row, tap column), with its strides in an array of the weight's shape.</summary>
    private static PatchProduct.Box Taps(Operand images, Convolution conv, Layout weight) => new(
        conv.Inputs, [images.Layout.Strides[1], conv.Windows.Down.Dilation, conv.Windows.Across.Dilation], weight.Strides[1..],
        ChannelsAreAdjacent(images, conv.Inputs));

    private static bool ChannelsAreAdjacent(Operand images, int inGroup) => inGroup > 1 && images.Layout.Innermost() == 1;

    /// <summary>Neighbouring work-items of the direct kernel serve neighbouring groups, so their weights should be neighbours.</summary>
    private static Operand SideBySide(GpuEmitter e, Operand weight, Convolution conv) =>
        conv.Groups > 1 ? e.Arrange(weight, TapsFirst) : weight;
}
