using NDNet.Gpu;
using NDNet.Ops;

namespace NDNet.Tests.Gpu;

[Trait("Category", "Gpu")]
public class GpuNormalizationTests
{
    private readonly Samples _samples = new(22);

    /// <summary>On the small device, the last shape's columns are cut into pieces.</summary>
    [Theory]
    [MemberData(nameof(Compare.Devices), MemberType = typeof(Compare))]
    public void LayerNormAndItsGradientsMatch(bool small, DType dtype)
    {
        foreach (var (rows, length) in new[] { (3, 1), (5, 70), (0, 4), (small ? 270 : 9, 5) })
        {
            Compare.WithGradients(small, dtype, $"{rows}×{length}").Run(
                x => ND.LayerNorm(x[0], [length], x[1], x[2]),
                _samples.Real(dtype, rows, length), _samples.Real(dtype, length), _samples.Real(dtype, length));
        }
    }

    [Fact]
    public void LayerNormNeedsNoParametersAndSurvivesALargeMean() => Compare.WithGradients(small: false, DType.Float32).Run(
        x => ND.LayerNorm(x[0].Transpose(1, 0, 2), [3, 11]), _samples.Real(DType.Float32, 3, 2, 11) + 1e5);

    [Fact]
    public void ElementwiseWorkJoinsSoftmaxDropoutAndLayerNorm()
    {
        GpuPlan plan = new Comparison { Tolerance = 1e-5 }.Run(
            x => ND.LayerNorm(ND.Dropout((x[0] * 3 + x[1]).Softmax(), 0.25), [37]).Relu() + x[0],
            _samples.Real(DType.Float32, 5, 37), _samples.Real(DType.Float32, 37));
        Assert.Equal(3, plan.Launches);
    }

    [Theory]
    [MemberData(nameof(Compare.Devices), MemberType = typeof(Compare))]
    public void BatchNormItsGradientsAndItsRunningStatisticsMatch(bool small, DType dtype)
    {
        foreach (var (rows, channels) in new[] { (7, 35), (small ? 270 : 40, 3) })
        {
            Norm(Compare.WithGradients(small, dtype), _samples.Real(dtype, rows, channels), channels, (norm, x) => norm(x).Relu());
        }
    }

    [Theory]
    [InlineData(true)]
    [InlineData(false)]
    public void BatchNormTakesImagesWithALargeMean(bool training) => Norm(
        Compare.WithGradients(small: false, DType.Float32), _samples.Real(DType.Float32, 2, 3, 4, 5) + (training ? 1e4 : 0), 3,
        (norm, x) => norm(x), training);

    [Theory]
    [InlineData(true, true)]
    [InlineData(false, false)]
    public void BatchNormFusesWithAMaxPool(bool relu, bool training)
    {
        Norm(Compare.WithGradients(small: relu, DType.Float32), _samples.Real(DType.Float32, 2, 5, 6, 4), 4, Code, training);

        NDarray Code(Func<NDarray, NDarray> norm, NDarray x)
        {
            NDarray normal = norm(Compare.FromChannelsLast(x));
            return ND.MaxPool2D(relu ? normal.Relu() : normal, 3, stride: 2, padding: 1);
        }
    }

    [Theory]
    [InlineData(float.NaN)]
    [InlineData(float.PositiveInfinity)]
    [InlineData(1e30f)]
    public void OneSpoiledChannelLeavesAllRunningStatistics(float value)
    {
        NDarray<float> input = _samples.Real(DType.Float32, 7, 35).As<float>();
        input[4, 33] = value;
        Norm(new Comparison { Tolerance = 1e-5 }, input, 35, (norm, x) => norm(x));
    }

    [Fact]
    public void PredictionWorksOutItsCoefficientsOrFoldsThemInAdvance()
    {
        var comparison = new Comparison { Predicts = true, Tolerance = 1e-5 };
        NDarray input = _samples.Real(DType.Float32, 6, 4), weight = _samples.Real(DType.Float32, 4, 4);
        Assert.Equal(1, Norm(comparison, input, 4, (norm, x) => norm(x), training: false).Launches);
        Norm(comparison, input, 4, (norm, x) => norm(ND.Linear(x, weight)).Relu(), training: false);
    }

    /// <summary>Compares some code that is given a batch normalization, whose scales have both signs.</summary>
    internal static GpuPlan Norm(
        Comparison comparison, NDarray input, int channels, Func<Func<NDarray, NDarray>, NDarray, NDarray> code, bool training = true)
    {
        var samples = new Samples(channels);
        NDarray weight = Vector(), bias = Vector(), mean = Vector(), variance = Vector() + 2, count = ND.Full([], 5L);
        weight.RequiresGrad = bias.RequiresGrad = comparison.Gradients;
        return comparison.Run(x => code(Normalize, x[0]), input);

        NDarray Vector() => samples.Real(input.DType, channels);

        NDarray Normalize(NDarray x) => NDarray.Apply(
            BatchNormOps.BatchNorm, new(("training", training), ("eps", 1e-5), ("momentum", 0.1)),
            x.Value, weight.Value, bias.Value, mean.Value, variance.Value, count.Value);
    }
}
