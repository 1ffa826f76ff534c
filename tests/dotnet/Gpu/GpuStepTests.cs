using NDNet.Autograd;
using NDNet.Devices;
using NDNet.Gpu;
using NDNet.Layers;
using NDNet.Ops;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Gpu;

/// <summary>The optimizers, and the rest of what a training step does after its backward pass.</summary>
[Trait("Category", "Gpu")]
public class GpuStepTests
{
    private static readonly Dictionary<string, Func<IEnumerable<NDarray>, Optimizer>> Optimizers = new()
    {
        ["sgd"] = p => new SGD(p, 0.1, new() { ClipValue = 0.3, Maximize = true }),
        ["momentum"] = p => new SGD(p, 0.1, new() { Momentum = 0.9, Nesterov = true, WeightDecay = 0.01, ClipNorm = 0.5 }),
        ["adam"] = p => new Adam(p, 0.1, new() { WeightDecay = 0.1, DecoupledWeightDecay = true }),
        ["amsgrad"] = p => new Adam(p, 0.1, new() { Amsgrad = true, Betas = (0.5, 0.6) }),
        ["adamax"] = p => new Adamax(p, 0.1),
        ["adagrad"] = p => new Adagrad(p, 0.1),
        ["adadelta"] = p => new Adadelta(p),
        ["rmsprop"] = p => new RMSprop(p, 0.01, new() { Momentum = 0.5, Centered = true }),
    };

    public static TheoryData<string, bool, DType> Updates
    {
        get
        {
            TheoryData<string, bool, DType> cases = new() { { "momentum", false, DType.Float64 }, { "adam", false, DType.Float64 } };
            Optimizers.Keys.ToList().ForEach(name => cases.Add(name, true, DType.Float32));
            return cases;
        }
    }

    [Theory]
    [MemberData(nameof(Updates))]
    public void EveryOptimizerStepsAsOnTheProcessor(string name, bool small, DType dtype)
    {
        NDarray[] expected = Train(Device.Cpu), actual = Train((small ? TestDevices.Small : TestDevices.Usual).Device);
        Comparison.AssertSimulatorIsSilent();
        foreach (var (ours, theirs) in actual.Zip(expected, (a, b) => (a, b)))
        {
            Grid.Of(theirs).AssertMatches(ours, name, dtype == DType.Float32 ? 2e-6 : 1e-13);
        }

        NDarray[] Train(Device device)
        {
            ND.Seed(0);
            Layer model = new Dense(20, 7).AsType(dtype);
            var trainer = new Trainer(model, (y, t) => (y * t).Sum(), Optimizers[name](model.Parameters()), new() { Device = device });
            for (int step = 1; step <= 3; step++)
            {
                trainer.Step(new Samples(step).Dense(dtype, 2, 20) / 4, new Samples(-step).Dense(dtype, 2, 7) / 8);
            }

            return [.. TrainerState.Capture(trainer).Values];
        }
    }

    [Theory]
    [InlineData(false)]
    [InlineData(true)]
    public void TheSumOfSquaresIsFiniteJustIfItsElementsAre(bool small)
    {
        foreach (float odd in new[] { 0, 2, 1e30f, float.NaN, float.NegativeInfinity })
        {
            (GpuReductionTests.On(small) with { Tolerance = 1e-5, Context = $"{odd}" }).Run(
                x =>
                {
                    NDarray sum = Apply(StepOps.SquareSum, Attributes.None, x);
                    NDarray factor = Apply(StepOps.ClipFactor, new(("limit", Math.Abs(odd) > 3 ? 1e29 : 3.0), ("sign", -1.0)), sum);
                    return [sum, factor, Apply(StepOps.AllFinite, Attributes.None, x[1], sum)];
                },
                Wave([1100]) * (odd == 0 ? 0 : 1), ND.Array([odd]), ND.Zeros([0], DType.Float32));
        }
    }

    [Theory]
    [InlineData(false)]
    [InlineData(true)]
    public void NumbersOfAnyDTypeArePackedExactly(bool small) => GpuReductionTests.On(small).Run(
        x => Apply(StepOps.PackScalars, Attributes.None, [.. x, .. x]),
        ND.Array([0.1f]), ND.Array([0.1]), ND.Array([true]), ND.Array([-(1L << 40) - 1]), ND.Array([16777217]), ND.Array([0L]));

    private static NDarray Apply(Op op, Attributes attributes, params NDarray[] inputs) =>
        NDarray.Of(Engine.Apply(op, attributes, Array.ConvertAll(inputs, input => input.Value))[0]);
}

/// <summary>What a whole step asks of the device.</summary>
[Trait("Category", "GpuLarge")]
public class GpuStepCostTests
{
    [Fact]
    public void TheTinyModelTakesAtMost20Launches() => AssertCost(
        () => new(new Dense(32, 64), new ReLU(), new Dense(64, 64), new ReLU(), new Dense(64, 10)), Wave([32, 32]), launches: 20);

    [Fact]
    public void TheMlpTakesAtMost40Launches() => AssertCost(
        () => new(
            new Dense(784, 256), new BatchNorm(256), new ReLU(), new Dense(256, 128), new BatchNorm(128), new ReLU(), new Dense(128, 10)),
        Wave([128, 784]), launches: 40);

    [Fact]
    public void TheLstmOf28StepsTakesAtMost30Launches() =>
        AssertCost(() => new(new LSTM(28, 128), new RecurrentLast(), new Dense(128, 10)), Wave([64, 28, 28]), launches: 30);

    /// <summary>The device has the compute units of a large GPU, since products are split to fill those.</summary>
    private static void AssertCost(Func<Sequential> create, NDarray x, int launches)
    {
        var host = new WatchedHost();
        DeviceLimits limits = host.Limits with { ComputeUnits = 100 };
        GpuBackend device = TestDevices.Named(named => new(named, host, TestDevices.Usual.Programs, limits));
        Trainer ours = TrainerOn(device.Device), theirs = TrainerOn(Device.Cpu);
        NDarray labels = Labels(x.Shape[0]);
        Assert.Equal(theirs.Step(x, labels), ours.Step(x, labels), 1e-4);

        (int launched, Transfers before) = (host.Launched.Count, device.Transfers);
        Assert.Equal(theirs.Step(x, labels), ours.Step(x, labels), 1e-3);
        Transfers used = device.Transfers - before;
        Assert.InRange(host.Launched.Count - launched, 1, launches);
        Assert.InRange(used.UploadedBytes, x.Size * sizeof(float), x.Size * sizeof(float) + 4096);
        Assert.InRange(used.DownloadedBytes, 8, 64);

        Trainer TrainerOn(Device where)
        {
            ND.Seed(0);
            Sequential model = create();
            return new(model, Losses.CrossEntropy, new Adam(model.Parameters()), new() { Device = where });
        }
    }
}
