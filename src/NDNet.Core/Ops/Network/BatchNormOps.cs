using System.Numerics;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class BatchNormOps
{
    public static readonly Op BatchNorm = new BatchNormOp(relu: false);
    public static readonly Op BatchNormBackward = new BatchNormBackwardOp();
}

/// <summary>
/// Inputs: x with its channels on axis 1, weight, bias, running mean, running variance, and the int64 count of batches.
/// Attributes: training, eps, momentum. Outputs: y, the coefficients, and in training the next values of the last three inputs.
/// </summary>
internal sealed class BatchNormOp(bool relu) : Op("batch_norm", 6, stored: !relu), ITakesRelu
{
    /// <summary>Where the coefficients have the mean and 1/σ.</summary>
    private const int MeanRow = 0, InverseRow = 3;

    public Op? WithRelu { get; } = relu ? null : new BatchNormOp(relu: true);

    public override string Title => "BatchNorm";

    public static ChannelGrid GridOf(Shape x) => new(x.Size / x[1], x[1]);

    /// <param name="e">Where the step goes.</param>
    /// <param name="grid">The input's rows and channels.</param>
    /// <param name="vectors">The operands of <see cref="BatchNormKernels{T}.Coefficients"/> after its first.</param>
    /// <param name="a">Those of this op.</param>
    public static Operand Coefficients<T>(Emitter e, ChannelGrid grid, Operand[] vectors, Attributes a)
        where T : unmanaged, IFloatingPointIeee754<T>
    {
        Operand table = e.Temp(vectors[0].DType, 5, grid.Channels);
        e.Run(new BatchNormKernels<T>.Coefficients(grid, a.Real("eps"), a.Real("momentum"), a.Flag("training")), [table, .. vectors]);
        return table;
    }

    /// <summary>The outputs after the first, from this op's inputs, of which x lies channels-last.</summary>
    public static Operand[] Statistics<T>(Emitter e, Operand[] x, Attributes a)
        where T : unmanaged, IFloatingPointIeee754<T>
    {
        ChannelGrid grid = GridOf(x[0].Shape);
        Operand[] vectors = [.. x[1..5].Select(vector => e.Arrange(vector))];
        if (!a.Flag("training"))
        {
            return [e.Once("norm coefficients", a, vectors, () => Coefficients<T>(e, grid, vectors, a))];
        }

        Operand moments = e.Temp(DType.Float64, grid.Chunks, 2, grid.Channels), mean = e.Temp(x[3].Spec), variance = e.Temp(x[4].Spec);
        e.Run(new BatchNormKernels<T>.Moments(grid), moments, x[0]);
        Operand table = Coefficients<T>(e, grid, [.. vectors, moments, mean, variance], a);
        return [table, mean, variance, e.Apply(ArithmeticOps.Add, x[5], e.Constant(DType.Int64, 1))];
    }

    public override (int Input, int Output)[] Updates(Attributes a) => a.Flag("training") ? [(3, 2), (4, 3), (5, 4)] : [];

    public override void Gradient(Backward b)
    {
        if (b.IsDifferentiated)
        {
            GiveInPlainOps(b, relu ? b.Grad.Apply(ActivationOps.ReluBackward, b.Y) : b.Grad);
            return;
        }

        b.GiveAll(b.Grad.ApplyAll(
            BatchNormOps.BatchNormBackward, new(("training", b.Attributes.Flag("training")), ("relu", relu)), b.X, b.Output(1)));
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var (shape, channels, dtype) = (x[0].Shape, x[1].Shape, Common(x.AsSpan(0, 5), Domain.Float));
        Require(
            channels.Count == 1 && channels[0] > 0 && x[1..5].All(spec => spec.Shape == channels),
            $"the weight, bias and statistics must be vectors of one length.");
        Require(x[5] == new Spec(DType.Int64, []), $"the count of batches must be an int64 scalar, got {x[5]}.");
        Require(shape.Count >= 2 && shape[1] == channels[0], $"expected input of shape (N, {channels[0]}, ...), got {shape}.");
        Require(
            a.Real("eps") >= 0 && a.Real("momentum") is >= 0 and <= 1,
            $"eps must not be negative, and momentum must be from 0 to 1.");
        Spec[] outputs = [x[0], new(dtype, [5, channels[0]])];
        Require(
            !a.Flag("training") || GridOf(shape).Rows > 1,
            $"training needs more than one value per channel, got input of shape {shape}. Use a larger batch, or evaluation mode.");
        return a.Flag("training") ? [.. outputs, .. x[3..]] : outputs;
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        int[] order = Axes.EndingWith(1, x[0].Rank);
        Operand input = e.Arrange(x[0], order), result = e.Temp(y[0], order);
        Operand[] statistics = Statistics<T>(e, [input, .. x[1..]], a);
        e.Run(new BatchNormKernels<T>.Normalize(GridOf(input.Shape), relu), result, input, statistics[0]);
        return [result, .. statistics];
    }

    private static void GiveInPlainOps(Backward b, Term g)
    {
        int[] axes = [0, .. Axes.Range(g.Rank)[2..]];
        Shape perChannel = [g.Shape[1], .. Enumerable.Repeat(1, g.Rank - 2)];
        Standardization? batch = b.Attributes.Flag("training") ? new(b.X, axes, b.Attributes.Real("eps")) : null;
        b.Give(0, () => b.Input(1).Reshape(perChannel) * (batch?.InputGradient(g) ?? g * Coefficient(InverseRow)));
        b.Give(1, () => (g * (batch?.Result ?? (b.X - Coefficient(MeanRow)) * Coefficient(InverseRow))).Sum(axes));
        b.Give(2, () => g.Sum(axes));

        // The running statistics themselves may have moved on since.
        Term Coefficient(int row) => b.Output(1).Apply(SlicingOps.Slice, SliceOp.Of(0, row, row + 1)).Reshape(perChannel);
    }
}

/// <summary>
/// Inputs: y's gradient, x, the coefficients. Attributes: training, relu. Outputs: the gradients of x, weight and bias.
/// </summary>
internal sealed class BatchNormBackwardOp() : Op("batch_norm_backward", 3, stored: false)
{
    public override int Results => 3;

    /// <summary>
    /// The parameters' gradients, and the corrections to the input's, from channels-last g and x. These may be only the cells
    /// that have a gradient, out of an input of the shape <paramref name="whole"/>.
    /// </summary>
    public static (Operand Weight, Operand Bias, Operand Corrections) Sums<T>(
        Emitter e, Operand g, Operand x, Operand coefficients, Shape whole, bool training, bool relu)
        where T : unmanaged, IFloatingPointIeee754<T>
    {
        ChannelGrid grid = BatchNormOp.GridOf(x.Shape);
        Operand sums = e.Temp(DType.Float64, grid.Chunks, 2, grid.Channels), corrections = e.Temp(g.DType, 2, grid.Channels);
        Operand weight = e.Temp(g.DType, grid.Channels), bias = e.Temp(weight.Spec);
        e.Run(new BatchNormKernels<T>.GradientSums(grid, relu), sums, g, x, coefficients);
        e.Run(
            new BatchNormKernels<T>.ParameterGradients(grid, BatchNormOp.GridOf(whole).Rows, training),
            weight, bias, corrections, sums, coefficients);
        return (weight, bias, corrections);
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Shape shape = x[1].Shape;
        Require(shape.Count >= 2 && x[0].Shape == shape && x[2].Shape == [5, shape[1]], $"the inputs' shapes do not match.");
        var vector = new Spec(Common(x, Domain.Float), [shape[1]]);
        return [x[1], vector, vector];
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        int[] order = Axes.EndingWith(1, x[1].Rank);
        Operand g = e.Arrange(x[0], order), input = e.Arrange(x[1], order), coefficients = e.Arrange(x[2]);
        var (weight, bias, corrections) = Sums<T>(e, g, input, coefficients, input.Shape, a.Flag("training"), a.Flag("relu"));
        Operand result = e.Temp(y[0], order);
        e.Run(
            new BatchNormKernels<T>.InputGradient(BatchNormOp.GridOf(input.Shape), a.Flag("relu")),
            result, g, input, coefficients, corrections);
        return [result, weight, bias];
    }
}
