using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class PoolingOps
{
    public static readonly Op MaxPool1D = new MaxPool1DOp();
    public static readonly Op MaxPool2D = new MaxPool2DOp();
    public static readonly Op MaxPool2DBackward = new MaxPool2DBackwardOp();
}

/// <summary>Attributes: kernel, and those of <see cref="Windows"/>. A second output holds the winning taps.</summary>
internal sealed class MaxPool2DOp() : Op("max_pool2d", 1)
{
    /// <summary>A reader of version 1 would ignore ceil_mode.</summary>
    public override int Version => 2;

    /// <summary>Taps are numbered in the array's own dtype, and float32 counts exactly only this far.</summary>
    public static void CheckCells(long cells) => Require(cells <= 1 << 24, $"a window can have at most 2^24 cells, got {cells}.");

    public override void Gradient(Backward b) =>
        b.Give(0, () => b.Grad.Apply(PoolingOps.MaxPool2DBackward, b.Attributes.With("shape", b.Inputs[0].Shape), b.Output(1)));

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var windows = Windows.Of(x[0].Shape, a);
        CheckCells((long)windows.Down.Size * windows.Across.Size);
        var result = new Spec(Common(x, Domain.Float), windows.Output(x[0].Shape[0], x[0].Shape[1]));
        return [result, result];
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var (down, across) = Windows.Of(x[0].Shape, a);
        Operand images = e.Arrange(x[0], Layout.ChannelsLast);
        Operand result = e.Temp(y[0], Layout.ChannelsLast), winners = e.Temp(y[1], Layout.ChannelsLast);
        e.Run(new MaxPoolKernel<T>(images.Shape[0], images.Shape[1], down, across), result, winners, images);
        return [result, winners];
    }
}

/// <summary>Inputs: the result's gradient, the winning taps. The attribute shape is that of the images.</summary>
internal sealed class MaxPool2DBackwardOp() : Op("max_pool2d_backward", 2, stored: false)
{
    /// <summary>Each window reads its winner's cell. One that lies wholly in the padding has none.</summary>
    public override void Gradient(Backward b) => b.Give(0, () =>
    {
        Shape images = b.Grad.Shape, pooled = b.Inputs[0].Shape;
        var (down, across) = Windows.Of(images, b.Attributes);
        Term taps = b.Input(1).AsType(DType.Int64), width = taps.Constant(across.Size);
        Term row = Position(down, taps.Apply(ArithmeticOps.FloorDivide, width), [down.Output, 1]);
        Term column = Position(across, taps.Apply(ArithmeticOps.Remainder, width), [across.Output]);
        Term isInside = IsInside(row, down) * IsInside(column, across);
        var cells = new Attributes(("start", 2), ("end", 3));
        Term places = (row * across.Input + column).Where(isInside).Apply(ViewOps.Flatten, cells);
        Term picked = b.Grad.Apply(ViewOps.Flatten, cells).Apply(TakeOps.TakeAlongAxis, new Attributes(("axis", 2)), places);
        return picked.Reshape(pooled).Where(isInside);

        static Term Position(Window w, Term tap, Shape outputs) =>
            tap.Constant(0).Beside(tap).Apply(CountingOps.Count, new Attributes(("shape", outputs))) * w.Stride - w.Before
            + tap * w.Dilation;

        static Term IsInside(Term position, Window w) =>
            position.Constant(0).Apply(ComparisonOps.LessEqual, position) * position.Apply(ComparisonOps.Less, position.Constant(w.Input));
    });

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Shape images = a.Shape("shape"), result = Windows.Of(images, a).Output(images[0], images[1]);
        Require(x[0].Shape == result && x[1].Shape == result, $"expected a gradient of shape {result}, got {x[0].Shape}.");
        return [new(Common(x, Domain.Float), images)];
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var (down, across) = Windows.Of(y[0].Shape, a);
        Operand g = e.Arrange(x[0], Layout.ChannelsLast), winners = e.Arrange(x[1], Layout.ChannelsLast);
        Operand result = e.Temp(y[0], Layout.ChannelsLast);
        e.Run(new MaxPoolGradientKernel<T>(y[0].Shape[0], y[0].Shape[1], down, across), result, g, winners);
        return [result];
    }
}
