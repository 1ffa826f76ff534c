using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>
/// Kernels find what each channel needs, from a channels-last input. Applying that is elementwise work, which joins its neighbours.
/// </summary>
internal static class BatchNormLowerings
{
    private static readonly DeviceKernel RunningCoefficients = new("batch_norm.cl", "running_coefficients");
    private static readonly DeviceKernel PieceMoments = new("batch_norm.cl", "piece_moments");
    private static readonly DeviceKernel BatchCoefficients = new("batch_norm.cl", "batch_coefficients");
    private static readonly DeviceKernel RunningStatistics = new("batch_norm.cl", "running_statistics");
    private static readonly DeviceKernel PieceSums = new("batch_norm_gradients.cl", "piece_gradient_sums");
    private static readonly DeviceKernel ParameterGradients = new("batch_norm_gradients.cl", "batch_norm_parameter_gradients");

    private static readonly Formula Normalized = new("normalized($0 - $1, $2, $3)", "normalized.cl");
    private static readonly Formula RectifiedGradient = new("rectified_gradient($0, $1 - $2, $3, $4)", Normalized.File);

    public static void AddTo(LoweringTable table)
    {
        table.Add(BatchNormOps.BatchNormBackward, Backward);
        table.Add(op => op switch
        {
            BatchNormOp norm => (e, x, _, a) => Forward(e, x, a, relu: norm.WithRelu is null),
            PooledNormOp => (e, x, y, a) => Pooled(e, x, y[0], a, relu: op == PooledNormOp.Rectified),
            PooledNormBackwardOp backward => (e, x, _, a) => PooledBackward(e, x, a, backward.HasRelu),
            _ => null,
        });
    }

    private static Operand[] Forward(GpuEmitter e, Operand[] x, Attributes a, bool relu)
    {
        Operand input = a.Flag("training") ? ChannelsLast(e, x[0]) : x[0];
        Operand[] statistics = Statistics(e, input, x, a);
        return [Normalize(e, input, statistics[0], relu), .. statistics];
    }

    private static Operand[] Pooled(GpuEmitter e, Operand[] x, Spec result, Attributes a, bool relu)
    {
        Operand images = ChannelsLast(e, x[0]);
        Operand[] statistics = Statistics(e, images, x, a);
        var (picked, winners) = PoolingLowerings.MaxPool(e, images, result, a, scales: statistics[0].Slice(0, 1, 1));
        return [Normalize(e, picked, statistics[0], relu), .. statistics, winners, picked];
    }

    private static Operand[] Backward(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand g = ChannelsLast(e, x[0]), input = ChannelsLast(e, x[1]), table = e.Arrange(x[2]);
        var (weight, bias, corrections) = Sums(e, g, input, table, input.Shape, a.Flag("training"), a.Flag("relu"));
        return [InputGradient(e, g, input, table, corrections, a.Flag("relu")), weight, bias];
    }

    /// <summary>Only the winners have a gradient of their own, so the sums need no other cell.</summary>
    private static Operand[] PooledBackward(GpuEmitter e, Operand[] x, Attributes a, bool relu)
    {
        Operand g = ChannelsLast(e, x[0]), images = x[1], table = e.Arrange(x[2]), picked = ChannelsLast(e, x[4]);
        var (weight, bias, corrections) = Sums(e, g, picked, table, images.Shape, a.Flag("training"), relu);
        Operand passed = relu ? e.Map(RectifiedGradient, g.Spec, [g, picked, .. Rows(table, 3, g.Rank)]) : g;
        Operand spread = e.Apply(PoolingOps.MaxPool2DBackward, a.With("shape", images.Shape), passed, x[3]);
        return [InputGradient(e, spread, images, table, corrections, relu: false), weight, bias];
    }

    /// <summary>The table of coefficients, and in training the next running statistics.</summary>
    private static Operand[] Statistics(GpuEmitter e, Operand input, Operand[] x, Attributes a)
    {
        var (dtype, channels, eps) = (input.DType, input.Shape[1], a.Real("eps"));
        Operand weight = e.Arrange(x[1]), bias = e.Arrange(x[2]), means = e.Arrange(x[3]), variances = e.Arrange(x[4]);
        if (!a.Flag("training"))
        {
            return [e.Once("norm coefficients", a, [weight, bias, means, variances], FromRunningStatistics)];
        }

        var (lines, pieces) = Columns(
            e, input, 3, (each, to) => e.Launch(PieceMoments.Of(dtype), each.Grid, to, input, each.Numbers, channels));
        Operand table = e.Temp(dtype, 5, channels), batchVariances = e.Temp(dtype, channels);
        e.Launch(BatchCoefficients.Of(dtype), lines.Grid, table, batchVariances, input, pieces, weight, bias, lines.Numbers, channels, eps);

        Operand nextMeans = e.Temp(means.Spec), nextVariances = e.Temp(variances.Spec), nextCount = e.Temp(x[5].Spec);
        double rows = BatchNormOp.GridOf(input.Shape).Rows, bessel = rows / (rows - 1);
        e.Launch(
            RunningStatistics.Of(dtype), new WorkGrid(1, e.Limits.GroupSize),
            nextMeans, nextVariances, nextCount, means, variances, x[5], table, batchVariances, channels, a.Real("momentum"), bessel);
        return [table, nextMeans, nextVariances, nextCount];

        Operand FromRunningStatistics()
        {
            Operand result = e.Temp(dtype, 5, channels);
            e.Launch(RunningCoefficients.Of(dtype), channels, result, weight, bias, means, variances, channels, eps);
            return result;
        }
    }

    /// <summary>As <see cref="BatchNormBackwardOp.Sums"/>.</summary>
    private static (Operand Weight, Operand Bias, Operand Corrections) Sums(
        GpuEmitter e, Operand g, Operand x, Operand table, Shape whole, bool training, bool relu)
    {
        var (dtype, channels) = (x.DType, x.Shape[1]);
        var (lines, pieces) = Columns(
            e, x, 2, (each, to) => e.Launch(PieceSums.Of(dtype), each.Grid, to, g, x, table, each.Numbers, channels, relu));
        Operand weight = e.Temp(dtype, channels), bias = e.Temp(dtype, channels), corrections = e.Temp(dtype, 2, channels);
        e.Launch(
            ParameterGradients.Of(dtype), lines.Grid,
            weight, bias, corrections, g, x, pieces, table, lines.Numbers, channels, relu, training, whole.Size / channels);
        return (weight, bias, corrections);
    }

    /// <summary>One line for each channel: of the input itself if it is short, and else of what a launch makes of its pieces.</summary>
    private static (Lines Lines, Operand? Pieces) Columns(GpuEmitter e, Operand x, int numbersInPiece, Action<Lines, Operand> launch)
    {
        int channels = x.Shape[1];
        var lines = Lines.OfColumnPieces(e.Limits, x.Shape.Size / channels, channels);
        if (lines.Pieces == 1)
        {
            return (lines, null);
        }

        Operand pieces = e.Temp(x.DType, lines.Pieces, channels, numbersInPiece);
        launch(lines, pieces);
        return (Lines.Of(e.Limits, 1, lines.Pieces, channels), pieces);
    }

    private static Operand Normalize(GpuEmitter e, Operand x, Operand table, bool relu)
    {
        Operand result = e.Map(Normalized, x.Spec, [x, .. Rows(table, 3, x.Rank)]);
        return relu ? e.Apply(ActivationOps.Relu, result) : result;
    }

    private static Operand InputGradient(GpuEmitter e, Operand g, Operand x, Operand table, Operand corrections, bool relu) => e.Map(
        new Formula($"({(relu ? RectifiedGradient.Code : "$0")} - fma($1 - $2, $6, $5)) * $3", Normalized.File), x.Spec,
        [g, x, .. Rows(table, 3, x.Rank), .. Rows(corrections, 2, x.Rank)]);

    /// <summary>The first rows of a table, each along axis 1 of an array of some rank.</summary>
    private static IEnumerable<Operand> Rows(Operand table, int count, int rank) =>
        Enumerable.Range(0, count).Select(row => table.Slice(0, row, 1).View([table.Shape[1], .. Enumerable.Repeat(1, rank - 2)]));

    private static Operand ChannelsLast(GpuEmitter e, Operand x) => e.Arrange(x, Axes.EndingWith(1, x.Rank));
}
