using System.Numerics;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>Lowers the 3×3 convolutions of a plan, and their gradients, to the kernels of a <see cref="Tiling"/>.</summary>
internal static class Winograd
{
    /// <summary>Null unless the multiplications saved repay the transforms. Eager calls keep to the plain sum.</summary>
    public static Tiling? Of(Emitter e, Convolution conv)
    {
        if (!e.IsPlan || conv is not
            {
                Groups: 1, Inputs: >= 16 and <= 1024, Outputs: >= 16 and <= 1024,
                Windows: { Down: { Size: 3, Stride: 1, Dilation: 1 }, Across: { Size: 3, Stride: 1, Dilation: 1 } },
            })
        {
            return null;
        }

        var tiling = new Tiling(conv.Result[0], conv.Inputs, conv.Outputs, conv.Windows.Down, conv.Windows.Across);
        bool fillsTiles = 3 * tiling.Tiles <= conv.Result.Size / conv.Outputs;
        return fillsTiles && tiling.Tiles >= Math.Max(Tiling.Block, Math.Min(conv.Inputs, conv.Outputs) / 2) ? tiling : null;
    }

    public static Operand Forward<T>(Emitter e, Tiling tiling, Operand images, Operand weight, Operand[] bias, bool relu)
        where T : unmanaged, IFloatingPointIeee754<T>
    {
        Operand filters = e.Once("Winograd filters", Attributes.None, [weight], () =>
        {
            // The transform treats all filters alike, so the taps can be packed first.
            long columns = PackKernel<T>.Columns(tiling.Outputs);
            Operand taps = e.Pad(weight.Permute(1, 2, 3, 0), [0, 0, 0, 0], [0, 0, 0, columns - tiling.Outputs]);
            Operand transformed = e.Temp(weight.DType, Tiling.Places, tiling.Inputs * columns);
            e.Run(
                new FilterKernel<T>(tiling.Inputs * columns, adjoint: false),
                transformed, Products.Pack<T>(e, taps.View([tiling.Inputs, (int)(9 * columns)])));
            return transformed;
        });
        var spec = new Spec(images.DType, [tiling.Images, tiling.Outputs, tiling.Down.Output, tiling.Across.Output]);
        Operand input = e.Arrange(images, Layout.ChannelsLast), result = e.Temp(spec, Layout.ChannelsLast);
        e.Run(new WinogradKernel<T>(tiling, bias.Length > 0, relu), [result, input, filters, .. bias.Select(vector => e.Arrange(vector))]);
        return result;
    }

    /// <summary>A convolution of the gradient with the filters turned half round, and their two channel axes swapped.</summary>
    public static Operand InputGradient<T>(Emitter e, Tiling tiling, Operand gradient, Operand weight, Operand[] bias, bool relu)
        where T : unmanaged, IFloatingPointIeee754<T>
    {
        var back = new Tiling(tiling.Images, tiling.Outputs, tiling.Inputs, Turned(tiling.Down), Turned(tiling.Across));
        return Forward<T>(e, back, gradient, weight.Permute(1, 0, 2, 3).Slice(2, 2, 3, -1).Slice(3, 2, 3, -1), bias, relu);

        static Window Turned(Window w) => w with { Input = w.Output, Output = w.Input, Before = 2 - w.Before };
    }

    /// <summary>Null if the tiles are too few to share among threads, or the sums too large to keep for each piece.</summary>
    public static Operand? WeightGradient<T>(Emitter e, Tiling tiling, Operand gradient, Operand images)
        where T : unmanaged, IFloatingPointIeee754<T>
    {
        long blocks = tiling.Tiles / Tiling.Block, columns = Tiling.Whole<T>(tiling.Outputs), filters = tiling.Inputs * columns;
        if (blocks < 8 || filters > 1 << 16)
        {
            return null;
        }

        int pieces = 1 << Math.Min(BitOperations.Log2((ulong)blocks / 4), filters > 1 << 14 ? 2 : 3);
        Operand[] inputs = [e.Arrange(images, Layout.ChannelsLast), e.Arrange(gradient, Layout.ChannelsLast)];
        Operand sums = e.Temp(images.DType, pieces, Tiling.Places * filters), taps = e.Temp(images.DType, 3, 3, tiling.Inputs, columns);
        e.Run(new WinogradWeightKernel<T>(tiling, pieces), [sums, .. inputs]);
        e.Run(new FilterKernel<T>(filters, adjoint: true), taps, e.Sum(sums, 0));
        return taps.Slice(3, 0, tiling.Outputs).Permute(3, 2, 0, 1);
    }
}
