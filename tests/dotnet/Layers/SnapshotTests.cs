using System.Runtime.CompilerServices;
using NDNet.Layers;
using NDNet.Storage;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

/// <summary>A predictor shares the model's memory, and yet never sees a later write.</summary>
public class SnapshotTests
{
    private const int Width = 150;

    private static readonly NDarray<float> X = Wave([3, Width]);
    private static readonly TrainerOptions Quiet = new() { OnWarning = _ => { } };

    private static readonly Dictionary<string, Action<Probe>> Writes = new()
    {
        ["destination"] = model => ND.Negative(model.Weight, model.Weight),
        ["slice"] = model => model.Weight.SetAt([1..], ND.Zeros<float>([Width])),
        ["scatter"] = model => model.Weight.SetAt([ND.Array([0, 2])], ND.Zeros<float>([Width])),
        ["element"] = model => model.Weight.As<float>()[0, 1] = 9,
        ["span"] = model => model.Weight.As<float>().AsSpan().Clear(),
        ["state dict"] = model => model.LoadStateDict(new Dictionary<string, NDarray> { ["weight"] = Wave([Width, Width], 0.2) }),
        ["trainer"] = model => new Trainer(model, Losses.CrossEntropy, new SGD(model.Parameters(), lr: 1), Quiet).Step(X, Labels(3)),
        ["optimizer"] = model =>
        {
            model.Weight.Grad = Wave([Width, Width]);
            new SGD(model.Parameters(), lr: 1).Step();
        },
        ["prediction"] = model => new Predictor(new Identity()).RunInto([Wave([Width, Width], 0.2)], [model.Weight.Detach()]),
    };

    private static readonly Dictionary<string, Func<NDarray, NDarray, NDarray>> Reads = new()
    {
        ["packed"] = (x, weight) => ND.MatMul(x, weight),
        ["plain"] = (x, weight) => (x.ExpandDims(1) * weight).Sum(1),
        ["derived"] = (x, weight) => x + weight.Sum(0),
        ["while tracing"] = (x, weight) => x * weight.Floats()[1] + weight.At(0),
        ["untraceable"] = (x, weight) => x.Sum().Floats()[0] < 1e9 ? ND.MatMul(x, weight) : x,
    };

    public static TheoryData<string> WaysToWrite => [.. Writes.Keys];

    [Theory]
    [MemberData(nameof(WaysToWrite))]
    public void NoWriteReachesAPredictor(string write)
    {
        foreach (var read in Reads.Values)
        {
            var model = new Probe(Wave([Width, Width], 0.1), read);
            float[] expected = new Predictor(new Probe(model.Weight.Copy(), read)).Run(X).Floats(), weight = model.Weight.Floats();
            Predictor cold = new(model), warm = new(model);
            warm.Run(X);
            Write(write, model);
            Assert.NotEqual(weight, model.Weight.Floats());
            Assert.Equal(expected, warm.Run(X).Floats());
            Assert.Equal(expected, cold.Run(X).Floats());
            Assert.Equal(new Predictor(new Probe(model.Weight.Copy(), read)).Run(X).Floats(), new Predictor(model).Run(X).Floats());
        }
    }

    [Fact]
    public void ASpanFromBeforeTheSnapshotDoesNotReachIt()
    {
        var model = new Probe(Wave([Width, Width]), (x, weight) => ND.Concat([x, weight]));
        Span<float> span = model.Weight.As<float>().AsSpan();
        var predictor = new Predictor(model);
        span.Clear();
        Assert.Equal(ND.Concat([X, Wave([Width, Width])]).Floats(), predictor.Run(X).Floats());
    }

    [Fact]
    public void ASnapshotTakenDuringAWriteSeesNoneOfTheRest()
    {
        NDarray<float> array = ND.Zeros<float>([Width, Width]);
        NDarray snapshot;
        using (array.Value.Region.Write())
        {
            snapshot = NDarray.Of(array.Value.Snapshot());

            // The rest of the write, which passes no hook again.
            ReadOnlySpan<float> elements = array.AsReadOnlySpan();
            Unsafe.AsRef(in elements[0]) = 1;
        }

        Assert.Equal(0, snapshot.Floats()[0]);
        Assert.Equal(1, NDarray.Of(array.Value.Snapshot()).Floats()[0]);
    }

    [Fact]
    public async Task AWriteWaitsForTheKernelsThatAreReading()
    {
        NDarray<float> array = ND.Zeros<float>([Width, Width]);
        FrozenMemory contents = array.Value.Snapshot().Region.Frozen!;
        Region pinned = contents.Pin();
        Assert.Same(array.Value.Region, pinned);

        Task writing = Task.Run(() => array[0, 0] = 1);
        SpinWait.SpinUntil(() =>
        {
            Region later = contents.Pin();
            later.Unpin();
            return later != pinned;
        });
        Assert.NotSame(writing, await Task.WhenAny(writing, Task.Delay(50)));
        Assert.Equal(0, array[0, 0]);

        pinned.Unpin();
        await writing;
        Assert.Equal(1, array[0, 0]);
    }

    [Fact]
    public async Task PredictorsMadeAndUsedDuringTrainingNeverChange()
    {
        var model = new Sequential(new Embedding(2000, 64), new Dense(64, 300), new ReLU(), new Dense(300, 3));
        NDarray ids = ND.Array<long>([.. Enumerable.Range(0, 400).Select(i => 5L * i)]), labels = Labels(400);
        Trainer trainer = TrainerOf(model);
        Task<int>[] predicting = [.. Enumerable.Range(0, 3).Select(_ => Task.Factory.StartNew(
            Predict, CancellationToken.None, TaskCreationOptions.LongRunning, TaskScheduler.Default))];
        while (!Array.TrueForAll(predicting, task => task.IsCompleted))
        {
            trainer.Step(ids, labels);
        }

        Assert.All(await Task.WhenAll(predicting), versions => Assert.Equal(20, versions));

        int Predict()
        {
            HashSet<double> versions = [];
            while (versions.Count < 20)
            {
                var predictor = new Predictor(model);
                float[] first = predictor.Run(ids).Floats();
                for (int call = 0; call < 8; call++)
                {
                    Assert.Equal(first, predictor.Run(ids).Floats());
                }

                versions.Add(first.Sum(logit => (double)logit));
            }

            return versions.Count;
        }
    }

    [Theory]
    [InlineData(false, DType.Float32)]
    [InlineData(true, DType.Float32)]
    [InlineData(true, DType.Float64)]
    public void AWeightThatWasKeptOnlyPackedIsUnpacked(bool transposed, DType dtype)
    {
        Shape shape = transposed ? [131, Width] : [Width, 131];
        var model = new Probe(
            Wave(shape), (x, weight) => x.Rank == 2 ? ND.MatMul(x, transposed ? weight.Transpose() : weight) : weight * x);
        model.AsType(dtype);
        var predictor = new Predictor(model);
        predictor.Run(X);

        // Nothing is copied for the predictor, so from here on the packed form is all that it has.
        NDarray zeros = ND.Zeros(shape, dtype);
        long before = GC.GetAllocatedBytesForCurrentThread();
        using (ND.NoGrad())
        {
            model.Weight.SetAt([Range.All], zeros);
        }

        Assert.InRange(GC.GetAllocatedBytesForCurrentThread() - before, 0, shape.Size);
        Assert.Equal(Wave(shape).ToArray(), predictor.Run(ND.Array([1f])).AsType<float>().ToArray());
    }

    [Fact]
    public void APredictorOfALoadedModelHoldsTheWeightsOnce()
    {
        NDarray ids = ND.Array<long>([1, 2, 3]);
        byte[] file = LargeFile(ids);
        long start = HeldBytes();
        var (predictor, model) = PredictorOf(file);
        Assert.InRange((HeldBytes() - start) / (double)file.Length, 0.9, 1.1);
        Assert.False(model.IsAlive);

        float[] outputs = predictor.Run(ids).Floats();
        predictor.Run(ids.At(..1));
        Assert.InRange((HeldBytes() - start) / (double)file.Length, 0.9, 1.1);
        Assert.Equal(outputs, predictor.Run(ids).Floats());
        Assert.Equal(Load(file).Forward(ids).Floats(), outputs, (a, b) => Math.Abs(a - b) < 1e-4);
    }

    private static long HeldBytes()
    {
        Settle();
        Pool.Clear();
        return GC.GetTotalMemory(forceFullCollection: true);
    }

    /// <summary>Half of it is read as it lies, and half is packed.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static byte[] LargeFile(NDarray ids) =>
        Saved(new Sequential(new Embedding(2048, 1024), new Dense(1024, 1024), new Dense(1024, 1024)), new() { Example = [ids] });

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static (Predictor, WeakReference) PredictorOf(byte[] file)
    {
        Layer model = Load(file);
        return (new(model), new(model));
    }

    private static void Write(string way, Probe model)
    {
        using IDisposable? off = way == "trainer" ? null : ND.NoGrad();
        Writes[way](model);
    }

    private sealed class Probe : Layer
    {
        private readonly Func<NDarray, NDarray, NDarray> _compute;

        public Probe(NDarray weight, Func<NDarray, NDarray, NDarray> compute)
        {
            Weight = AddParameter("weight", weight);
            _compute = compute;
        }

        public NDarray Weight { get; }

        protected override NDarray Compute(NDarray x) => _compute(x, Weight);
    }
}
