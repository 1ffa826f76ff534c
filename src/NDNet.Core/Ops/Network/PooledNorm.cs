using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>
/// Batch normalization, perhaps a ReLU, and max pooling. The first two keep or reverse the order of a channel's values, so
/// the winners can be picked first, and only they are normalized: no full-size result is ever written. Inputs: those of
/// <see cref="BatchNormOp"/>. Attributes: its own and the pool's. Outputs: its own, the first pooled; the winning taps; their values.
/// </summary>
internal sealed class PooledNormOp(bool relu) : Op("pooled_norm", 6, stored: false)
{
    public static readonly Op Plain = new PooledNormOp(relu: false), Rectified = new PooledNormOp(relu: true);

    private readonly Op _backward = new PooledNormBackwardOp(relu);

    /// <summary>Whether every window has a cell inside the image to pick.</summary>
    public static bool Suits(Windows windows) => Array.TrueForAll(
        [windows.Down, windows.Across], w => w.Dilation == 1 && w.Before < w.Size && w.Position(w.Output - 1, 0) < w.Input);

    public override (int Input, int Output)[] Updates(Attributes a) => BatchNormOps.BatchNorm.Updates(a);

    public override void Gradient(Backward b)
    {
        int winners = 2 + Updates(b.Attributes).Length;
        b.GiveAll(b.Grad.ApplyAll(_backward, b.Attributes, b.X, b.Output(1), b.Output(winners), b.Output(winners + 1)));
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Spec pooled = PoolingOps.MaxPool2D.Check(x[..1], a)[0];
        return [pooled, .. BatchNormOps.BatchNorm.Check(x, a)[1..], pooled, pooled];
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var (down, across) = Windows.Of(x[0].Shape, a);
        Operand images = e.Arrange(x[0], Layout.ChannelsLast);
        Operand[] statistics = BatchNormOp.Statistics<T>(e, [images, .. x[1..]], a);
        Operand picked = e.Temp(y[0], Layout.ChannelsLast), winners = e.Temp(y[0], Layout.ChannelsLast);
        Operand result = e.Temp(y[0], Layout.ChannelsLast);
        e.Run(
            new MaxPoolKernel<T>(images.Shape[0], images.Shape[1], down, across, scaled: true),
            picked, winners, images, statistics[0].Slice(0, 1, 1));
        e.Run(new BatchNormKernels<T>.Normalize(BatchNormOp.GridOf(result.Shape), relu), result, picked, statistics[0]);
        return [result, .. statistics, winners, picked];
    }
}

/// <summary>
/// Inputs: the result's gradient, x, the coefficients, the winning taps, their values. Outputs: the gradients of x, weight and bias.
/// </summary>
internal sealed class PooledNormBackwardOp(bool relu) : Op("pooled_norm_backward", 5, stored: false)
{
    public override int Results => 3;

    public bool HasRelu => relu;

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(
            PoolingOps.MaxPool2DBackward.Check([x[0], x[3]], a.With("shape", x[1].Shape))[0] == x[1] && x[4] == x[0],
            $"the inputs do not match.");
        return BatchNormOps.BatchNormBackward.Check([x[1], x[1], x[2]], a);
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Shape shape = x[1].Shape;
        var (down, across) = Windows.Of(shape, a);
        Operand g = e.Arrange(x[0], Layout.ChannelsLast), images = e.Arrange(x[1], Layout.ChannelsLast), coefficients = e.Arrange(x[2]);
        Operand winners = e.Arrange(x[3], Layout.ChannelsLast), picked = e.Arrange(x[4], Layout.ChannelsLast);
        var (weight, bias, corrections) = BatchNormBackwardOp.Sums<T>(e, g, picked, coefficients, shape, a.Flag("training"), relu);

        // Each winner gets its own gradient, on top of what the batch's statistics pass to every cell, which is affine in x.
        Operand own = e.Temp(g.Spec, Layout.ChannelsLast), none = e.Fill(e.Temp(corrections.Spec), 0);
        e.Run(new BatchNormKernels<T>.InputGradient(BatchNormOp.GridOf(g.Shape), relu), own, g, picked, coefficients, none);
        Operand shared = e.Apply(
            ArithmeticOps.Multiply, corrections.Slice(0, 1, 2, -1), e.Apply(ArithmeticOps.Negative, coefficients.Slice(0, 1, 1)));
        Operand affine = e.Arrange(e.Apply(SlicingOps.Concat, new Attributes(("axis", 0)), coefficients.Slice(0, 0, 1), shared));
        Operand result = e.Temp(y[0], Layout.ChannelsLast);
        var start = new BatchNormKernels<T>.Normalize(BatchNormOp.GridOf(shape.With(0, 1)), relu: false);
        e.Run(new MaxPoolGradientKernel<T>(shape[0], shape[1], down, across, start), result, own, winners, images, affine);
        return [result, weight, bias];
    }
}
