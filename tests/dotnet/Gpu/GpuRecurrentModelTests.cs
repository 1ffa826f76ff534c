using NDNet.Gpu;
using NDNet.Layers;

namespace NDNet.Tests.Gpu;

/// <summary>Whole models at real sizes, on a device with the compute units of a large GPU.</summary>
[Trait("Category", "GpuLarge")]
public class GpuRecurrentModelTests
{
    private static readonly GpuBackend Large = TestDevices.With(TestDevices.Usual.Limits with { ComputeUnits = 100 });
    private static readonly Comparison OnLarge = new() { Device = Large, Gradients = true, Tolerance = 1e-4 };

    private readonly Samples _samples = new(17);

    public GpuRecurrentModelTests() => ND.Seed(17);

    [Theory]
    [InlineData("lstm")]
    [InlineData("gru")]
    public void ALayerOf128UnitsTakesAllItsStepsInOneLaunchEachWay(string cell)
    {
        RecurrentLayer layer = GpuRecurrentTests.Create(cell, 128);
        Assert.InRange(Compare(layer, batch: 64, steps: 28).Launches, 1, 20);
    }

    [Fact]
    public void ALayerWiderThanAGroupsPanelMatches() => Compare(GpuRecurrentTests.Create("lstm", 300), batch: 5, steps: 3);

    [Fact]
    public void ALongSequenceIsCutIntoShortLaunches()
    {
        RecurrentLayer layer = GpuRecurrentTests.Create("gru before", 2, bidirectional: true);
        Comparison comparison = OnLarge with { Device = TestDevices.Small, Tolerance = 1e-3 };
        Assert.InRange(Launches(5000) - Launches(1000), 4, 16);

        int Launches(int steps) => comparison.Run(x => layer.Forward(x[0]), _samples.Real(DType.Float32, 1, steps, 3)).Launches;
    }

    [Theory]
    [InlineData("lstm")]
    [InlineData("gru")]
    public void TrainingFollowsTheProcessor(string cell)
    {
        NDarray x = _samples.Real(DType.Float32, 8, 6, 3), lengths = ND.Array([6L, 1, 3, 6, 5, 2, 4, 6]);
        NDarray y = _samples.Real(DType.Float32, 8, 2);
        double[] expected = Train(Device.Cpu), actual = Train(Large.Device);
        Assert.All(expected.Zip(actual), pair => Assert.Equal(pair.First, pair.Second, 1e-4));
        Assert.True(actual[^1] < actual[0] / 2);

        double[] Train(Device device)
        {
            ND.Seed(1);
            var model = new Sequential(GpuRecurrentTests.Create(cell, 16, bidirectional: true), new RecurrentMean(), new Dense(32, 2));
            var trainer = new Trainer(model, SquaredError, new Adam(model.Parameters(), 0.03), new() { Device = device });
            return [.. Enumerable.Range(0, 25).Select(_ => trainer.Step([x, lengths], y))];
        }
    }

    [Fact]
    public void AStatefulLayerCarriesItsStateFromStepToStep()
    {
        NDarray x = _samples.Real(DType.Float32, 2, 3, 3), y = _samples.Real(DType.Float32, 2, 3, 8);
        Grid.Of(Train(Device.Cpu)).AssertMatches(Train(Large.Device), tolerance: 1e-5);

        NDarray Train(Device device)
        {
            ND.Seed(1);
            var model = new LSTM(3, 8, options: new() { Stateful = true });
            var trainer = new Trainer(model, SquaredError, new SGD(model.Parameters(), 0.5), new() { Device = device });
            for (int step = 0; step < 4; step++)
            {
                trainer.Step(x, y);
            }

            return model.Forward(x).Detach();
        }
    }

    [Fact]
    public void AStreamInPiecesGivesWhatTheWholeSequenceDoes()
    {
        var model = new LSTM(3, 8, numLayers: 2, new() { Stateful = true });
        NDarray x = _samples.Real(DType.Float32, 2, 7, 3);
        var reference = new Predictor(model);
        var predictor = new Predictor(model, new() { Device = Large.Device });
        StreamState state = predictor.NewState(2);
        for (int round = 0; round < 2; round++)
        {
            NDarray[] pieces = [.. new[] { ..1, 1..2, 2..7 }.Select(steps => predictor.Run(x.At(.., steps), state))];
            Grid.Of(reference.Run(x, reference.NewState(2))).AssertMatches(ND.Concat(pieces, 1), tolerance: 1e-5);
            state.Reset();
        }
    }

    private static NDarray SquaredError(NDarray a, NDarray b) => ((a - b) * (a - b)).Mean();

    private GpuPlan Compare(RecurrentLayer layer, int batch, int steps) =>
        OnLarge.Run(x => layer.Forward(x[0]), _samples.Real(DType.Float32, batch, steps, layer.InputSize));
}
