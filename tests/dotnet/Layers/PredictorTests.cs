using System.Runtime.InteropServices;
using NDNet.Graphs;
using NDNet.Layers;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

public class PredictorTests
{
    private static readonly NDarray<float> X = Wave([5, 1, 6, 6]);

    [Fact]
    public void TrainingMeanwhileDoesNotReachTheSnapshot()
    {
        Layer model = Cnn();
        Predictor shared = new(model), alone = new(Cnn());
        Trainer trainer = TrainerOf(model);
        Parallel.For(0, 120, new() { MaxDegreeOfParallelism = 4 }, i =>
        {
            trainer.Step(X, Labels(5));
            NDarray x = Wave([i % 20 + 1, 1, 6, 6]);
            Assert.Equal(alone.Run(x).Floats(), shared.Run(x).Floats());
        });
        Assert.NotEqual(shared.Run(X).Floats(), new Predictor(model).Run(X).Floats());
    }

    [Theory]
    [InlineData(false)]
    [InlineData(true)]
    public void WarmCallsAllocateNothing(bool loaded)
    {
        Layer model = loaded ? Load(Saved(Cnn(), new() { Example = [X[..2]] })) : Cnn();
        var predictor = new Predictor(model);
        float[] input = X.ToArray(), output = new float[15];
        int[] shape = [5, 1, 6, 6];
        NDarray into = ND.Zeros<float>([5, 3]), y = Labels(5);
        Trainer trainer = TrainerOf(model);
        Assert.Equal(0, Allocated(() => predictor.Run(input, shape, output)));
        Assert.Equal(0, Allocated(() => predictor.RunInto([X], [into])));
        Assert.Equal(0, Allocated(() => trainer.Step(X, y)));
        Assert.Equal(predictor.Run(X).Floats(), output);
        Assert.Equal(output, into.Floats());
    }

    /// <summary>Through each way of calling, and now and then with a rare shape.</summary>
    [Fact]
    public async Task SixteenThreadsGetTheSingleThreadedBits()
    {
        byte[] file = Saved(Cnn(), new() { Example = [X] });
        Predictor shared = new(Load(file)), alone = new(Load(file), new() { Threads = 1 });
        NDarray<float>[] inputs = [.. Enumerable.Range(0, 96).Select(i => Wave([i < 72 ? i % 3 + 1 : i - 68, 1, 6, 6], 0.1 + i))];
        float[][] expected = Array.ConvertAll(inputs, x => alone.Run(x).Floats());
        using var start = new Barrier(16);
        int[] right = await Task.WhenAll(Enumerable.Range(0, 16).Select(thread => Task.Factory.StartNew(
            () => Work(new(thread)), CancellationToken.None, TaskCreationOptions.LongRunning, TaskScheduler.Default)));
        Assert.Equal(100_000, right.Sum());

        int Work(Random random)
        {
            start.SignalAndWait();
            return Enumerable.Range(0, 100_000 / 16).Count(call =>
            {
                int i = call % 100 == 0 ? random.Next(72, 96) : random.Next(72);
                return MemoryMarshal.AsBytes(Predict(inputs[i], call % 3)).SequenceEqual(MemoryMarshal.AsBytes<float>(expected[i]));
            });
        }

        ReadOnlySpan<float> Predict(NDarray<float> x, int way)
        {
            float[] output = new float[3 * x.Shape[0]];
            if (way == 0)
            {
                shared.RunInto([x], [ND.Wrap(output, [x.Shape[0], 3])]);
                return output;
            }

            return way == 1 ? output.AsSpan(0, shared.Run(x.AsSpan(), x.Shape, output)) : shared.Run(x).Floats();
        }
    }

    [Fact]
    public void SeveralInputsAndOutputsAllocateNothing()
    {
        NDarray a = Wave([3, 4]), b = Wave([3, 4], 0.3), difference = ND.Zeros<float>([3, 2]), product = ND.Zeros<float>([3, 4]);
        var predictor = new Predictor(Load(Saved(new Twins(), new() { Example = [a, b] })));
        Assert.Equal(0, Allocated(() => predictor.RunInto([a, b], [difference, product])));
        Assert.Equal(predictor.RunMany(a, b).Select(Models.Floats), [difference.Floats(), product.Floats()]);
    }

    [Fact]
    public void AStreamOfNarrowIntegersAllocatesNothing()
    {
        var model = new Sequential(new Embedding(5, 3), new GRU(3, 4, options: new() { Stateful = true }));
        NDarray ids = ND.Array([4, 1], [2, 1]), output = ND.Zeros<float>([2, 1, 4]);
        var predictor = new Predictor(Load(Saved(model, new() { Example = [ids.AsType<long>()], DynamicAxes = [0, 1] })));
        StreamState state = predictor.NewState(2);
        int calls = 0;
        Assert.Equal(0, Allocated(() =>
        {
            predictor.RunInto([ids], [output], state);
            calls++;
        }));
        NDarray whole = predictor.Run(ND.Concat([.. Enumerable.Repeat(ids, calls)], 1), predictor.NewState(2));
        Assert.Equal(whole[.., ^1..].Floats(), output.Floats(), (x, y) => Math.Abs(x - y) < 1e-5);
    }

    [Fact]
    public void AStateServesOneCallAtATime()
    {
        var predictor = new Predictor(new GRU(3, 4, options: new() { Stateful = true }));
        StreamState state = predictor.NewState();
        NDarray x = Wave([1, 2, 3]);
        using (StreamState.Take(state))
        {
            Assert.Throws<InvalidOperationException>(() => predictor.Run(x, state));
            Assert.Throws<InvalidOperationException>(() => predictor.RunInto([x], [ND.Zeros<float>([1, 2, 4])], state));
            Assert.Throws<InvalidOperationException>(() => predictor.Run(new float[6], [1, 2, 3], new float[8], state));
            Assert.Throws<InvalidOperationException>(state.Reset);
        }

        Assert.Throws<ArgumentException>(() => predictor.Run(Wave([2, 2, 3]), state));
        Assert.Equal(predictor.Run(x, predictor.NewState()).Floats(), predictor.Run(x, state).Floats());
    }

    [Fact]
    public void AlternatingShapesAllocateNothing()
    {
        var predictor = new Predictor(Cnn());
        NDarray[] inputs = [.. Enumerable.Range(1, 40).Select(rows => Wave([rows, 1, 6, 6]))];
        NDarray[] outputs = Array.ConvertAll(inputs, x => (NDarray)ND.Zeros<float>([x.Shape[0], 3]));
        Assert.Equal(0, Allocated(() =>
        {
            for (int i = 0; i < inputs.Length; i++)
            {
                predictor.RunInto([inputs[i]], [outputs[i]]);
            }
        }));
    }

    [Fact]
    public void AShapeThatDoesNotFitTheDataIsRefusedBeforeItClaimsMemory()
    {
        var predictor = new Predictor(Cnn());
        var error = Assert.Throws<ArgumentException>(() => predictor.Run(new float[36], [int.MaxValue, 1, 6, 6], new float[3]));
        Assert.Contains("(2147483647, 1, 6, 6) does not match the 36 elements", error.Message, StringComparison.Ordinal);
    }

    [Fact]
    public void BuffersOfTheWrongSizeAreRefused()
    {
        var predictor = new Predictor(Cnn());
        Assert.Throws<ArgumentException>(() => predictor.Run(new float[35], [1, 1, 6, 6], new float[3]));
        Assert.Throws<ArgumentException>(() => predictor.Run(new float[36], [1, 1, 6, 6], new float[2]));
        Assert.Throws<ArgumentException>(() => predictor.Run(new float[36], [-1, 1, 6, 6], new float[3]));
        Assert.Throws<ArgumentException>(() => predictor.RunInto([X], []));
        Assert.Throws<ArgumentException>(() => predictor.RunInto([X], [ND.Zeros<double>([5, 3])]));
        Assert.Throws<ArgumentException>(() => predictor.RunInto([X], [ND.Zeros<float>([3, 5]).Transpose()]));
    }
}
