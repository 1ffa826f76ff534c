using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

internal static class PoolingLowerings
{
    private static readonly DeviceKernel Pool = new("max_pool.cl", "max_pool");
    private static readonly DeviceKernel Gradient = new("max_pool.cl", "max_pool_gradient");

    public static void AddTo(LoweringTable table)
    {
        table.Add(PoolingOps.MaxPool1D, MaxPool1D);
        table.Add(PoolingOps.MaxPool2D, MaxPool2D);
        table.Add(PoolingOps.MaxPool2DBackward, Backward);
    }

    /// <summary>With a scale for each channel, the greatest product wins, and the result is the winner's own value.</summary>
    public static (Operand Result, Operand Winners) MaxPool(GpuEmitter e, Operand images, Spec y, Attributes a, Operand? scales = null)
    {
        var (down, across) = Windows.Of(images.Shape, a);
        var (order, channels) = scales is null ? PixelOrder.Of(images) : PixelOrder.ChannelsLast(images);
        Operand input = e.Arrange(images, order), result = e.Temp(y, order), winners = e.Temp(y, order);
        e.Launch(Pool.Of(y.DType), y.Shape.Size, result, winners, input, scales, y.Shape.Size, channels, Numbers(down), Numbers(across));
        return (result, winners);
    }

    private static Operand[] MaxPool1D(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var (result, winners) = MaxPool(e, x[0].View(x[0].Shape.Lifted()), y[0] with { Shape = y[0].Shape.Lifted() }, a.Lifted());
        return [result.View(y[0].Shape), winners.View(y[0].Shape)];
    }

    private static Operand[] MaxPool2D(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var (result, winners) = MaxPool(e, x[0], y[0], a);
        return [result, winners];
    }

    private static Operand[] Backward(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var (down, across) = Windows.Of(y[0].Shape, a);
        var (order, channels) = PixelOrder.Of(x[1]);
        Operand g = e.Arrange(x[0], order), winners = e.Arrange(x[1], order), result = e.Temp(y[0], order);
        long count = result.Shape.Size;
        e.Launch(Gradient.Of(g.DType), count, result, g, winners, count, channels, Numbers(down), Numbers(across));
        return [result];
    }

    /// <summary>The reach is there only so that the launch makes its indices wide enough for it.</summary>
    private static long[] Numbers(Window w) => [w.Input, w.Output, w.Size, w.Stride, w.Dilation, w.Before, w.Reach];
}
