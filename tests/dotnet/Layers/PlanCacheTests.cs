using NDNet.Cpu;
using NDNet.Graphs;
using NDNet.Layers;

namespace NDNet.Tests.Layers;

/// <summary>Which plans a predictor keeps, as seen by the lengths that it has to trace for.</summary>
public class PlanCacheTests
{
    private const int Megabyte = 1 << 20, Floats = Megabyte / sizeof(float);

    private readonly List<int> _traced = [];

    [Theory]
    [InlineData(true)]
    [InlineData(false)]
    public void ThePlansThatWereUsedLastAreKeptWithinABudgetOfBytes(bool isComputed)
    {
        PredictionPlans plans = PlansOf(
            length => isComputed ? ND.Full([Floats], length, DType.Float32) : ND.Array<float>([.. Enumerable.Repeat(1f * length, Floats)]));
        Call(plans, 1, 2, 3, 4, 1, 5, 1, 3, 4, 5, 2);
        Assert.Equal([1, 2, 3, 4, 5, 2], _traced);
    }

    [Fact]
    public void MemoryThatIsTakenOverFromAnEvictedPlanStillCounts()
    {
        PredictionPlans plans = PlansOf(length => ND.Full([Floats], length, DType.Float32));
        int[] lengths = [1, 2, 3, 4, 5, 6];
        PredictionPlan[] uncollected = Call(plans, lengths);
        Call(plans, [.. lengths, .. lengths]);
        Assert.Equal([.. lengths, .. lengths, .. lengths], _traced);
        GC.KeepAlive(uncollected);
    }

    [Fact]
    public void TwoFormsOfLargeWeightsDoNotEvictEachOther()
    {
        PredictionPlans plans = PlansOf(length => ND.Full([4 * Floats], length % 2, DType.Float32));
        Call(plans, 1, 2, 3, 4, 1, 2, 3, 4);
        Assert.Equal([1, 2, 3, 4], _traced);
    }

    private static PredictionPlan[] Call(PredictionPlans plans, params int[] lengths) =>
        Array.ConvertAll(lengths, length => plans.For(DType.Float32, [length]));

    /// <summary>Four constants of a megabyte fit the budget, since two do not count.</summary>
    private PredictionPlans PlansOf(Func<int, NDarray> constant) =>
        new(CpuBackend.Instance, budget: 5 * Megabyte / 2, record: (key, _) =>
        {
            int length = key.Inputs[0].Shape[0];
            _traced.Add(length);
            return Trace.Of(key.Inputs, _ => [constant(length).Value]);
        });
}
