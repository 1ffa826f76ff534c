using NDNet.Autograd;
using NDNet.Gpu;
using NDNet.Graphs;
using NDNet.Layers;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Gpu;

/// <summary>Plans on a driver that records launches and replays them, as CUDA's does, with kernels that really run.</summary>
[Trait("Category", "GpuLarge")]
public class GpuReplayTests
{
    [Fact]
    public void OneRecordingServesWhicheverBranchIsTaken()
    {
        var host = new WatchedHost { Records = true };
        var samples = new Samples(8);
        Trace trace = Trace.Of([new(DType.Float32, [3, 3]), new(DType.Bool, [])], x => [Code(NDarray.Of(x[0]), NDarray.Of(x[1])).Value]);
        Plan plan = Open(host).CreateCompiler().Compile(trace.Graph);
        foreach (bool cubes in new[] { true, false, true, true, false })
        {
            NDarray x = samples.Dense(DType.Float32, 3, 3), predicate = ND.Full([], cubes, DType.Bool);
            using Workspace workspace = plan.BorrowWorkspace();
            workspace.Bind(0, x.Value);
            workspace.Bind(1, predicate.Value);
            workspace.Run();
            Grid.Of(Code(x, predicate)).AssertMatches(NDarray.Of(workspace.View(0)));
        }

        Assert.Equal((1, 4), (host.Recordings, host.Replays));

        static NDarray Code(NDarray x, NDarray cubes) =>
            ND.Cond(cubes, () => x.MatMul(x).MatMul(x), () => -x).MatMul(x).MatMul(x).MatMul(x);
    }

    /// <summary>A step's update is recorded too, and an error there would lose the device.</summary>
    [Theory]
    [InlineData(false)]
    [InlineData(true)]
    public void TrainingFollowsTheProcessorEvenIfRecordingsFail(bool spoilsRecordings)
    {
        var host = new WatchedHost { Records = true, SpoilsRecordings = spoilsRecordings };
        Assert.All(Train(Device.Cpu).Zip(Train(Open(host).Device)), pair => Assert.Equal(pair.First, pair.Second, 1e-4));
        Assert.True(host.Recordings > 0);
        Assert.Equal(spoilsRecordings, host.Replays == 0);

        static double[] Train(Device device)
        {
            ND.Seed(0);
            var model = new Sequential(new Dense(6, 8), new BatchNorm(8), new Dropout(0.25), new Dense(8, 3));
            var trainer = new Trainer(model, Losses.CrossEntropy, new SGD(model.Parameters(), 0.1), new() { Device = device });
            return [.. Enumerable.Range(1, 6).Select(step => trainer.Step(Wave([5, 6], 0.3 * step), Labels(5)))];
        }
    }

    private static GpuBackend Open(WatchedHost host) =>
        TestDevices.Named(device => new(device, host, TestDevices.Usual.Programs, host.Limits));
}
