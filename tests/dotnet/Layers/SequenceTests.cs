using NDNet.Cpu;
using NDNet.Graphs;
using NDNet.Layers;
using NDNet.Storage;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

public class SequenceTests
{
    private static readonly NDarray<float> X = Wave([2, 6, 3]);
    private static readonly NDarray<int> Lengths = ND.Array([6, 2]);

    [Fact]
    public void AFinalStateStartsTheRestOfTheSequence()
    {
        var lstm = new LSTM(3, 5, numLayers: 2);
        var (_, state) = lstm.ForwardWithState(X[.., ..4]);
        var (rest, _) = lstm.ForwardWithState(X[.., 4..], state, lengths: ND.Array([2, 2]));
        Assert.Equal([[2, 2, 5], [2, 2, 5]], state.Select(part => part.Shape.ToArray()));
        Assert.Equal(lstm.Forward(X).As<float>()[.., 4..].ToArray(), rest.Floats());
        Assert.Equal(rest.Floats(), lstm.Forward(X[.., 4..], state[0], state[1]).Floats());
        Assert.Throws<ArgumentException>(() => lstm.ForwardWithState(X, [state[0]]));
    }

    [Fact]
    public void ASubclassThatNamesLengthsGetsThem() => Assert.Equal(
        (new RecurrentSum().Forward(X, Lengths) + 1).Floats(), new Sequential(new SumPlusOne()).Forward(X, Lengths).Floats());

    [Fact]
    public void AWarmStreamAllocatesNothing()
    {
        var predictor = new Predictor(new LSTM(3, 5, options: new() { Stateful = true }));
        StreamState state = predictor.NewState();
        float[] input = Wave([3]).ToArray(), output = new float[5];
        int[] shape = [1, 1, 3];
        Assert.Equal(0, Allocated(() => predictor.Run(input, shape, output, state)));
    }

    [Fact]
    public void ACallWithNoRoomForItsOutputDoesNotMoveTheStream()
    {
        var predictor = new Predictor(new GRU(3, 5, options: new() { Stateful = true }));
        StreamState state = predictor.NewState(2);
        NDarray into = ND.Zeros<float>([2, 6, 5]);
        Assert.Throws<ArgumentException>(() => predictor.Run(X.ToArray(), [2, 6, 3], new float[1], state));
        Assert.Throws<ArgumentException>(() => predictor.RunInto([X], [], state));
        predictor.RunInto([X], [into], state);
        Assert.Equal(predictor.Run(X, predictor.NewState(2)).Floats(), into.Floats());
    }

    [Theory]
    [InlineData("lstm", false)]
    [InlineData("lstm", true)]
    [InlineData("gru", true)]
    [InlineData("truncated", true)]
    public void MemoryGrowsInLineWithLength(string cell, bool planned)
    {
        long few = Held(1_000), many = Held(10_000);
        Assert.InRange((double)many / few, 5, 12);

        // The arena of a plan with gradients, or what an eager call keeps for its backward pass.
        long Held(int steps)
        {
            Layer layer = cell switch
            {
                "lstm" => new LSTM(4, 16, options: new() { Bidirectional = true }),
                "gru" => new GRU(4, 16, numLayers: 2),
                _ => new RNN(4, 16, options: new() { BpttTruncate = 5 }),
            };
            NDarray x = Wave([4, steps, 4]);
            if (planned)
            {
                Trace trace = Trace.Of([x.Value.Spec], inputs => [layer.Forward(NDarray.Of(inputs[0])).Square().Mean().Value]);
                int[] wanted = [.. trace.Captured.Index().Where(source => source.Item.RequiresGrad).Select(source => 1 + source.Index)];
                return CpuBackend.Instance.CreateCompiler().Compile(Rewrites.Differentiate(trace.Graph, wanted).Graph).ArenaBytes;
            }

            Ledger.Collect();
            long before = Ledger.Leased;
            NDarray result = layer.Forward(x);
            Ledger.Collect();
            long held = Ledger.Leased - before;
            GC.KeepAlive((result, x));
            return held;
        }
    }

    private sealed class SumPlusOne : Layer
    {
        private readonly Layer _sum;

        public SumPlusOne()
        {
            _sum = AddLayer("sum", new RecurrentSum());
            NameInputs("x", "lengths");
        }

        protected override IReadOnlyList<NDarray> Compute(IReadOnlyList<NDarray> inputs) => [_sum.ForwardMany(inputs)[0] + 1];
    }
}
