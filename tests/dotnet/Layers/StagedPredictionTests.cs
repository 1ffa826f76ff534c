using NDNet.Layers;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

/// <summary>A model that reads data runs one plan after another. Its values are tested in Python, against PyTorch.</summary>
public class StagedPredictionTests
{
    private static readonly NDarray X = Wave([3, 4]);

    [Theory]
    [InlineData(16000, 3)]
    [InlineData(8000, 2)]
    public void AWarmBranchAllocatesNextToNothing(long rate, int features)
    {
        Layer model = Load(Fixtures.Read("branch"));
        var predictor = new Predictor(model);
        NDarray[] inputs = [X, ND.Array<long>([rate], [])], outputs = [ND.Zeros([3, features], DType.Float32)];
        predictor.RunInto(inputs, outputs);
        Assert.InRange(Allocated(() => predictor.RunInto(inputs, outputs)) / 10, 0, 1024);
        Assert.Equal(predictor.Run(inputs).Floats(), outputs[0].Floats());
        Assert.Equal(model.Call(new Arguments(inputs))[0].Floats(), outputs[0].Floats(), (a, b) => Math.Abs(a - b) < 1e-5);

        ArgumentException error = Assert.Throws<ArgumentException>(() => predictor.RunInto(inputs, [ND.Zeros([3, 5], DType.Float32)]));
        Assert.Contains($"(3, {features})", error.Message, StringComparison.Ordinal);
    }

    [Fact]
    public void ASpanGetsAsManyElementsAsTheDataCallsFor()
    {
        var predictor = new Predictor(Load(Fixtures.Read("dynamic_shapes")));
        float[] expected = predictor.Run(X).Floats(), room = new float[1000];
        Assert.Equal(expected, room[..predictor.Run(X.Floats(), [3, 4], room)]);
        Assert.Throws<ArgumentException>(() => predictor.Run(X.Floats(), [3, 4], new float[expected.Length - 1]));
    }

    [Fact]
    public void OnlyPathsThatRecurKeepGettingPlans()
    {
        var counter = new PathCounter();
        Assert.Equal(8, Enumerable.Range(0, 10_000).Count(counter.IsWorthPlanning));
        Assert.False(counter.IsWorthPlanning(-1));
        Assert.True(counter.IsWorthPlanning(-1));

        // As when the cache cannot hold all the paths that recur.
        Assert.InRange(Enumerable.Range(0, 10_000).Count(call => counter.IsWorthPlanning(call % 50)), 50, 400);
    }
}
