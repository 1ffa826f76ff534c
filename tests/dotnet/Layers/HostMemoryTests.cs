using System.Runtime.CompilerServices;
using NDNet.Cpu;
using NDNet.Layers;
using NDNet.Storage;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

/// <summary>What predicting and training cost the process around them: collections, and memory that stays.</summary>
public class HostMemoryTests
{
    private const int Rows = 1024;

    /// <summary>Four megabytes.</summary>
    private static readonly NDarray<float> X = Wave([Rows, Rows]);

    [Fact]
    public void EagerCodeForcesCollections()
    {
        long before = Ledger.ForcedCollections;
        Repeat(100, () => ND.Negative(X));
        Assert.True(Ledger.ForcedCollections > before);
    }

    [Fact]
    public void NewOutputsForceNone()
    {
        var predictor = new Predictor(new ReLU());
        AssertNoneForced(300, () => predictor.Run(X));
    }

    [Fact]
    public void InputsThatAreNotContiguousForceNone()
    {
        var predictor = new Predictor(new ReLU());
        NDarray transposed = X.Transpose(), output = ND.Zeros<float>(X.Shape);
        AssertNoneForced(100, () => predictor.RunInto([transposed], [output]));
        Assert.Equal(ND.Relu(transposed).Floats(), output.Floats());
    }

    [Fact]
    public void ALossThatMakesAnArrayOnEachStepForcesNone()
    {
        var model = new Dense(1, 1);
        float[] scales = X.ToArray();
        var trainer = new Trainer(model, (y, _) => (y * ND.Array<float>(scales)).Mean(), new SGD(model.Parameters(), lr: 1e-3));
        NDarray x = Wave([1, 1]);
        AssertNoneForced(200, () => trainer.Step(x, x));
    }

    [Fact]
    public void ShuffledBatchesForceNoneAndShareOneBlock()
    {
        List<(long Collections, long Allocated)> steps = [];
        TrainerOf(new Dense(Rows, 3)).Fit(X, Labels(Rows), new()
        {
            Epochs = 1 + 25,
            BatchSize = Rows / 2,
            OnStep = _ => steps.Add((Ledger.ForcedCollections, GC.GetAllocatedBytesForCurrentThread())),
        });
        Assert.Equal(steps[2].Collections, steps[^1].Collections);
        Assert.InRange(steps[^1].Allocated - steps[2].Allocated, 0, 4 << 20);
    }

    [Fact]
    public void IdleArenasAndBlocksGoAndTheTimerStops()
    {
        Settle();
        long start = GC.GetTotalMemory(forceFullCollection: true);
        LeaveABlockIdle();
        Predictor predictor = Predictor();
        float[] outputs = predictor.Run(X).Floats();
        Assert.True(IdleTimer.IsRunning);
        Assert.InRange(WorkspacePool.IdleBytes, X.Size * sizeof(float), long.MaxValue);

        Settle();
        Assert.InRange(WorkspacePool.IdleBytes, 0, IdleTimer.WorthFreeing);
        Assert.InRange(Pool.IdleBytes, 0, IdleTimer.WorthFreeing);
        Assert.InRange(GC.GetTotalMemory(forceFullCollection: true) - start, long.MinValue, 8 << 20);
        Assert.False(IdleTimer.IsRunning);
        Assert.Equal(outputs, predictor.Run(X).Floats());
    }

    [Theory]
    [InlineData(1, false)]
    [InlineData(Rows, true)]
    public void AnArenaStaysLargeOnlyWhileCallsNeedThat(int rows, bool staysLarge)
    {
        Settle();
        Predictor predictor = Predictor();
        predictor.Run(X);
        for (int period = 0; period < 3; period++)
        {
            predictor.Run(X[..rows]);
            IdleTimer.Tick();
        }

        Assert.Equal(staysLarge, WorkspacePool.IdleBytes >= X.Size * sizeof(float));
    }

    [Fact]
    public void ARefusedCallGivesItsWorkspaceBack()
    {
        var predictor = new Predictor(new GRU(3, 4, 1, new() { Stateful = true }));
        NDarray x = Wave([2, 5, 3]);
        Settle();
        predictor.Run(x, predictor.NewState(2));
        long idle = WorkspacePool.IdleBytes;
        Assert.Throws<ArgumentException>(() => predictor.Run(x, predictor.NewState(1)));
        Assert.Equal(idle, WorkspacePool.IdleBytes);
    }

    /// <summary>Its hidden layer is as large as its input.</summary>
    private static Predictor Predictor() => new(new Sequential(new Dense(Rows, 4), new Dense(4, Rows), new Dense(Rows, 1)));

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void LeaveABlockIdle() => Pool.Take(64 << 20).End();

    private static void Repeat(int times, Action action)
    {
        for (int i = 0; i < times; i++)
        {
            action();
        }
    }

    /// <summary>The calls go through several times the bound, which the heap must stay within all the same.</summary>
    private static void AssertNoneForced(int calls, Action call)
    {
        Settle();
        call();
        long forced = Ledger.ForcedCollections, start = GC.GetTotalMemory(false), peak = start;
        Repeat(calls, () =>
        {
            call();
            peak = Math.Max(peak, GC.GetTotalMemory(false));
        });
        Assert.Equal(forced, Ledger.ForcedCollections);
        Assert.InRange((peak - start) >> 20, 0, 4 * calls / 3);
    }
}
