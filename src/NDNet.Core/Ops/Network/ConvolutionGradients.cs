using System.Numerics;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>Inputs: the result's gradient, the images. The attribute shape is the weight's.</summary>
internal sealed class Conv2DWeightBackwardOp() : Op("conv2d_weight_backward", 2, stored: false)
{
    public override void Gradient(Backward b)
    {
        b.Give(0, () => b.Input(1).Apply(ConvolutionOps.Conv2D, b.Attributes.With("shape", null), b.Grad));
        b.Give(1, () => b.X.Apply(ConvolutionOps.Conv2DInputBackward, b.Attributes.With("shape", b.Inputs[1].Shape), b.Grad));
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Shape result = new Convolution(x[1].Shape, a.Shape("shape"), a).Result;
        Require(x[0].Shape == result, $"expected a gradient of shape {result}, got {x[0].Shape}.");
        return [new(Common(x, Domain.Float), a.Shape("shape"))];
    }

    /// <summary>Rows run over (tap, channel), k over the output pixels, and columns are output channels.</summary>
    protected override unsafe Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        if (x[0].Shape.Size == 0)
        {
            return [e.Fill(e.Temp(y[0]), 0)];
        }

        Shape weight = y[0].Shape;
        var conv = new Convolution(x[1].Shape, weight, a);
        if (Winograd.Of(e, conv) is { } tiling && Winograd.WeightGradient<T>(e, tiling, x[0], x[1]) is { } gradient)
        {
            return [gradient];
        }

        Operand g = e.Arrange(x[0], Layout.ChannelsLast), patches = conv.Patches(e, x[1]).Slice(1, 0, conv.Inputs);
        long size = sizeof(T), pixel = weight[0] * size, group = conv.Outputs * size;
        var product = new Product(
            weight[1..].Size, conv.Outputs, g.Shape.Size / weight[0],
            Convolution.Nest(patches.Permute(0, 4, 5, 2, 3, 1)), Convolution.Nest(patches.Permute(1, 2, 3, 0, 4, 5)),
            pixel, size, new(pixel))
        {
            Batch = conv.Batch(new(group, conv.Inputs * size, group)),
        };
        Spec tapsFirst = y[0] with { Shape = [weight[2], weight[3], weight[1], weight[0]] };
        return [Products.Plain<T>(e, product, tapsFirst, patches, g).Permute(3, 2, 0, 1)];
    }
}

/// <summary>Inputs: the result's gradient, the weight. The attribute shape is that of the images.</summary>
internal sealed class Conv2DInputBackwardOp() : Op("conv2d_input_backward", 2, stored: false)
{
    public override void Gradient(Backward b)
    {
        b.Give(0, () => b.Grad.Apply(ConvolutionOps.Conv2D, b.Attributes.With("shape", null), b.Input(1)));
        b.Give(1, () => b.X.Apply(ConvolutionOps.Conv2DWeightBackward, b.Attributes.With("shape", b.Inputs[1].Shape), b.Grad));
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Shape result = new Convolution(a.Shape("shape"), x[1].Shape, a).Result;
        Require(x[0].Shape == result, $"expected a gradient of shape {result}, got {x[0].Shape}.");
        return [new(Common(x, Domain.Float), a.Shape("shape"))];
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [Emit<T>(e, x, y[0], a, relu: false)];

    /// <summary>
    /// Pixels that are a stride apart are reached by the same taps, so each such phase is one plain convolution of the
    /// gradient: nothing is scattered, and no zeros are multiplied. A third input is a bias.
    /// </summary>
    public static unsafe Operand Emit<T>(Emitter e, Operand[] x, Spec y, Attributes a, bool relu)
        where T : unmanaged, IFloatingPointIeee754<T>, IMinMaxValue<T>
    {
        var conv = new Convolution(y.Shape, x[1].Shape, a);
        if (Winograd.Of(e, conv) is { } tiling)
        {
            return Winograd.InputGradient<T>(e, tiling, x[0], x[1], x[2..], relu);
        }

        var (down, across) = conv.Windows;
        CheckPhasesFit(down, across);
        Operand g = e.Pad(x[0], [0, 0, Lead(down), Lead(across)], [0, 0, Trail(down), Trail(across)], Layout.ChannelsLast);
        Operand weight = x[1].View([conv.Groups, conv.Outputs, .. x[1].Shape[1..]]), result = e.Temp(y, Layout.ChannelsLast);
        Operand[] bias = [.. x[2..].Select(vector => e.Arrange(vector))];
        if (LeavesGaps(down) || LeavesGaps(across))
        {
            FillAsUnreached();
        }

        foreach (Phase row in Phases(down))
        {
            foreach (Phase column in Phases(across))
            {
                Operand pixels = result.Slice(2, row.First, row.Count, down.Stride)
                    .Slice(3, column.First, column.Count, across.Stride);
                Operand taps = weight.Slice(3, row.Tap, row.Taps, row.TapStep).Slice(4, column.Tap, column.Taps, column.TapStep);
                taps = e.Arrange(taps, conv.IsDepthwise ? [3, 4, 1, 2, 0] : [0, 3, 4, 1, 2]);
                Operand origins = g.Slice(2, row.Origin, row.Count).Slice(3, column.Origin, column.Count);
                long size = sizeof(T), depth = (long)row.Taps * column.Taps * conv.Outputs, group = conv.Inputs * size;
                var product = new Product(
                    pixels.Shape.Size / pixels.Shape[1], conv.Inputs, depth, Convolution.Nest(origins.Permute(1, 0, 2, 3)),
                    new(-row.Back * g.Stride(2), column.Taps, -column.Back * g.Stride(3), conv.Outputs, size),
                    taps.Stride(1), size, Convolution.Nest(pixels.Permute(1, 0, 2, 3)))
                {
                    Beta = bias.Length,
                    Relu = relu,
                    Batch = conv.Batch(new(group, conv.Outputs * size, taps.Stride(0), group)),
                };
                Products.Emit<T>(e, product, [pixels, origins, taps, .. bias]);
            }
        }

        return result;

        void FillAsUnreached()
        {
            if (bias is [var vector])
            {
                e.Copy(result, (relu ? e.Apply(ActivationOps.Relu, vector) : vector).View([y.Shape[1], 1, 1]));
            }
            else
            {
                e.Fill(result, 0);
            }
        }
    }

    /// <summary>How far before the first output, and after the last, the taps of an input position can point.</summary>
    public static long Lead(Window w) => Kernel.CeilDiv(Math.Max((w.Size - 1L) * w.Dilation - w.Before, 0), w.Stride);

    private static long Trail(Window w) => Math.Max((w.Input - 1L + w.Before) / w.Stride - (w.Output - 1), 0);

    /// <summary>The phases that some tap reaches. There are no more of them than taps, however long the stride.</summary>
    public static IEnumerable<Phase> Phases(Window w)
    {
        int shared = (int)BigInteger.GreatestCommonDivisor(w.Stride, w.Dilation), step = w.Stride / shared;
        for (int tap = 0; tap < Math.Min(w.Size, step); tap++)
        {
            int first = (int)((w.Position(0, tap) % w.Stride + w.Stride) % w.Stride);
            if (first < w.Input)
            {
                yield return new(
                    first, (int)Kernel.CeilDiv(w.Input - first, w.Stride), tap, (int)Kernel.CeilDiv(w.Size - tap, step), step,
                    Lead(w) + (first - w.Position(0, tap)) / w.Stride, w.Dilation / shared);
            }
        }
    }

    /// <summary>A stride as long as a large window makes a product of each tap, and each takes memory to describe.</summary>
    public static void CheckPhasesFit(Window down, Window across)
    {
        const double BytesEach = 2048;
        Pool.CheckFits(long.CreateSaturating(BytesEach * Math.Min(down.Size, down.Stride) * Math.Min(across.Size, across.Stride)));
    }

    /// <summary>Whether some input positions are in none of the <see cref="Phases"/>.</summary>
    public static bool LeavesGaps(Window w) => Phases(w).Count() < Math.Min(w.Stride, w.Input);

    /// <summary>
    /// Count input positions, a stride apart from First. Position j meets tap number Tap + m·TapStep, for m below Taps, at
    /// position Origin + j − m·Back of the padded gradient.
    /// </summary>
    public readonly record struct Phase(int First, int Count, int Tap, int Taps, int TapStep, long Origin, int Back);
}
