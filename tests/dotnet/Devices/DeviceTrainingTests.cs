using NDNet.Devices;
using NDNet.Layers;
using NDNet.Tests.Layers;

namespace NDNet.Tests.Devices;

/// <summary>Where a trainer's weights are, and that nobody can tell. The simulated device has the CPU's bits.</summary>
public class DeviceTrainingTests
{
    private static readonly NDarray X = ND.Sin(ND.Arange(0.0, 32 * 64)).Reshape(32, 64).AsType<float>();
    private static readonly NDarray Y = ND.Remainder(ND.Arange(32), 3);

    private readonly SimulatedDevice _device = SimulatedDevice.Open();

    public static TheoryData<string> Interruptions => [.. Interrupt.Keys];

    /// <summary>What a user may do between two steps, and what that shows.</summary>
    private static Dictionary<string, Func<Job, object?>> Interrupt => new()
    {
        ["nothing"] = job => null,
        ["a direct call"] = job => Numbers(job.Model.Eval().Forward(X)),
        ["a predictor on the CPU"] = job => Numbers(new Predictor(job.Model).Run(X)),
        ["a predictor on the device"] = job => Numbers(new Predictor(job.Model, new() { Device = job.Device }).Run(X)),
        ["an evaluation"] = job => job.Trainer.Evaluate(X, Y)["loss"],
        ["one element read"] = job => job.Weight[1, 2],
        ["one element written"] = job => Untracked(() => job.Weight[1, 2] = 3),
        ["a row written"] = job => Untracked(() => job.Weight[1, ..] = ND.Ones<float>([64])),
        ["a write through a span"] = job => job.Weight.AsSpan()[5] += 1,
        ["a file"] = job => Numbers(Models.Load(Models.Saved(job.Model, new() { Example = [X] })).Forward(X)),
        ["another dtype"] = job =>
            job.Model.AsType(job.Model.Parameters()[0].DType == DType.Float32 ? DType.Float64 : DType.Float32) is null,
        ["the optimizer's state loaded"] = job => Untracked(() => job.Optimizer.LoadStateDict(job.Optimizer.StateDict())),
        ["a step on the CPU"] = job => new Trainer(job.Model, Losses.CrossEntropy, job.Optimizer, new() { Seed = 2 }).Step(X, Y),
        ["a frozen layer"] = job => job.Model[0].Trainable = !job.Model[0].Trainable,
    };

    [Theory]
    [MemberData(nameof(Interruptions))]
    public void AllThatIsDoneBetweenStepsGivesWhatItDoesOnTheCpu(string name)
    {
        Job ours = new(_device.Device), theirs = new(Device.Cpu);
        for (int round = 0; round < 3; round++)
        {
            Assert.Equal(theirs.Steps(2), ours.Steps(2));
            Assert.Equal(Interrupt[name](theirs), Interrupt[name](ours));
        }

        Assert.Equal(theirs.State(), ours.State());
    }

    [Fact]
    public void AWarmStepUploadsTheBatchAndReadsOneSmallResult()
    {
        var job = new Job(_device.Device);
        job.Model[0].Trainable = false;
        job.Steps(2);
        Transfers before = _device.Transfers;
        job.Steps(10);
        Transfers used = _device.Transfers - before;
        Assert.Equal((10, 10), (used.Uploads, used.Downloads));
        Assert.InRange(used.UploadedBytes / 10, X.Size * 4, X.Size * 4 + 2048);
        Assert.InRange(used.DownloadedBytes / 10, 8, 32);
    }

    [Fact]
    public void ReadingAWeightBringsOnlyThatHomeAndUploadsNothing()
    {
        var job = new Job(_device.Device);
        job.Steps(2);
        Transfers before = _device.Transfers;
        _ = (job.Weight.ToArray(), job.Weight.ToArray());
        Assert.Equal(new(0, 0, 1, job.Weight.Size * 4), _device.Transfers - before);
        job.Steps(1);
        Assert.Equal(1, (_device.Transfers - before).Uploads);
    }

    [Fact]
    public void ASpanThatIsHeldFollowsEveryStepAndItsWritesCount()
    {
        Job ours = new(_device.Device), theirs = new(Device.Cpu);
        Assert.Equal(theirs.Steps(1), ours.Steps(1));
        Span<float> actual = ours.Weight.AsSpan(), expected = theirs.Weight.AsSpan();
        for (int step = 0; step < 3; step++)
        {
            actual[step] = 2;
            expected[step] = 2;
            Assert.Equal(theirs.Steps(1), ours.Steps(1));
            Assert.Equal(expected, actual);
        }
    }

    [Fact]
    public void APredictorKeepsItsSnapshotWhileTheModelTrainsOn()
    {
        var job = new Job(_device.Device);
        job.Steps(1);
        double[] expected = Numbers(job.Model.Eval().Forward(X));
        Predictor[] predictors = [new(job.Model), new(job.Model, new() { Device = _device.Device })];
        job.Steps(2);
        Assert.NotEqual(expected, Numbers(job.Model.Eval().Forward(X)));
        Assert.All(predictors, predictor => Assert.Equal(expected, Numbers(predictor.Run(X)), (a, b) => Math.Abs(a - b) < 1e-5));
    }

    [Fact]
    public void APredictorUploadsItsWeightsOnceForAllShapesAndThreads()
    {
        var job = new Job(Device.Cpu);
        Predictor ours = new(job.Model, new() { Device = _device.Device }), theirs = new(job.Model);
        ours.Run(X);
        Transfers before = _device.Transfers;
        Parallel.For(0, 40, new() { MaxDegreeOfParallelism = 3 }, i =>
        {
            NDarray rows = X[..(1 + i % 4)];
            Assert.Equal(Numbers(theirs.Run(rows)), Numbers(ours.Run(rows)), (a, b) => Math.Abs(a - b) < 1e-5);
        });
        Assert.Equal(new(40, 100 * 64 * 4, 40, 100 * 3 * 4), _device.Transfers - before);
    }

    [Fact]
    public async Task AnotherThreadMayReadAndViewTheWeightsDuringTraining()
    {
        Job ours = new(_device.Device), theirs = new(Device.Cpu);
        Task<double[]> training = Task.Run(() => ours.Steps(150));
        for (int round = 0; !training.IsCompleted; round++)
        {
            _ = ours.Weight.ToArray();
            ours.Weight.Value.Region.BeginOutsideView();
            await Task.Delay(round % 2);
            ours.Weight.Value.Region.EndOutsideView();
        }

        Assert.Equal(theirs.Steps(150), await training);
        Assert.Equal(theirs.State(), ours.State());
    }

    [Fact]
    public void WhereverTheDeviceIsLostTheStateIsThatOfTheStepThatTheErrorNames()
    {
        var reference = new Job(Device.Cpu);
        List<double[]> states = [];
        for (int step = 0; step <= 6; step++)
        {
            states.Add(reference.State());
            reference.Steps(1);
        }

        HashSet<int> seen = [];
        for (int life = 0; ; life++)
        {
            SimulatedDevice device = SimulatedDevice.Open();
            device.Life = life;
            var job = new Job(device.Device);
            _ = job.Model[^1].Parameters()[0].As<float>().AsReadOnlySpan();
            if (Record.Exception(() => Train(job)) is not { } error)
            {
                break;
            }

            Assert.StartsWith("The device sim:0 was lost", Assert.IsType<DeviceException>(error).Message, StringComparison.Ordinal);
            int step = Enumerable.Range(0, 7).Single(step => error.Message.EndsWith($"after {step} steps.", StringComparison.Ordinal));
            Assert.Equal(states[step], job.State());
            Assert.Equal(error.Message, Assert.Throws<DeviceException>(() => job.Steps(1)).Message);
            seen.Add(step);
        }

        Assert.Equal([0, 3], seen.Order());

        static void Train(Job job)
        {
            for (int round = 0; round < 2; round++)
            {
                job.Steps(2);
                _ = job.Weight.ToArray();
                job.Steps(1);
                job.State();
            }
        }
    }

    [Fact]
    public void ATrainerRecoversWholeThoughAnotherHoldsAPartOfItsModel()
    {
        Job ours = new(_device.Device), theirs = new(Device.Cpu);
        Array.ForEach([ours, theirs], job => job.Model[0].Trainable = false);
        double[] expected = theirs.State();
        ours.Steps(2);

        // As a GAN's two trainers do.
        Layer part = ours.Model[0];
        part.Trainable = true;
        var other = new Trainer(part, Losses.CrossEntropy, new Adam(part.Parameters()), new() { Device = _device.Device });
        other.Step(X, Y);
        part.Trainable = false;

        _device.Lose("it fell off the bus");
        Assert.EndsWith("after 0 steps.", Assert.Throws<DeviceException>(() => ours.Steps(1)).Message, StringComparison.Ordinal);
        Assert.Equal(expected, ours.State());
    }

    [Fact]
    public void AfterFitTheWeightsSurviveTheDevice()
    {
        Job ours = new(_device.Device), theirs = new(Device.Cpu);
        Array.ForEach([ours, theirs], job => job.Trainer.Fit(X, Y, new() { Epochs = 2, BatchSize = 8 }));
        _device.Lose("it fell off the bus");
        Assert.Equal(theirs.State(), ours.State());
    }

    [Fact]
    public void AStepThatFindsTheDeviceFullOrABadLabelChangesNothing()
    {
        Job ours = new(_device.Device), theirs = new(Device.Cpu);
        Assert.Equal(theirs.Steps(2), ours.Steps(2));
        _device.Capacity = _device.Pool.HeldBytes;
        var error = Assert.Throws<InsufficientMemoryException>(() => ours.Trainer.Step(X.Tile(64, 1), Y.Tile(64)));
        Assert.StartsWith("The device sim:0 has no room for 0.5 MB", error.Message, StringComparison.Ordinal);
        _device.Capacity = long.MaxValue;
        Assert.Throws<ArgumentException>(() => ours.Trainer.Step(X, Y + 1));
        Assert.Throws<NotFiniteNumberException>(() => ours.Trainer.Step(X / 0, Y));
        Assert.Equal(theirs.Steps(2), ours.Steps(2));
        Assert.Equal(theirs.State(), ours.State());
    }

    private static double[] Numbers(NDarray array) => array.AsType<double>().ToArray();

    private static object? Untracked(Action action)
    {
        using (ND.NoGrad())
        {
            action();
            return null;
        }
    }

    private sealed class Job
    {
        public Job(Device device)
        {
            ND.Seed(0);
            Device = device;
            Model = new(new Dense(64, 80), new BatchNorm(80), new ReLU(), new Dropout(0.2), new Dense(80, 3));
            Optimizer = new Adam(Model.Parameters(), 0.01);
            Trainer = new(Model, Losses.CrossEntropy, Optimizer, new() { Seed = 1, Device = device });
        }

        public Device Device { get; }

        public Sequential Model { get; }

        public Optimizer Optimizer { get; }

        public Trainer Trainer { get; }

        public NDarray<float> Weight => Model.Parameters()[0].As<float>();

        public double[] Steps(int count) => [.. Enumerable.Range(0, count).Select(_ => Trainer.Step(X, Y))];

        /// <summary>The weights, the optimizer's state and the trainer's counts.</summary>
        public double[] State() => [.. TrainerState.Capture(Trainer).Values.SelectMany(Numbers)];
    }
}
