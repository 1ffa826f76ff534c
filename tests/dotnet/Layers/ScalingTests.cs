using NDNet.Layers;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

/// <summary>The work of setting a model up grows no faster than its layers. It is measured in allocated bytes.</summary>
public class ScalingTests
{
    private static readonly NDarray<float> X = Wave([4, 3]);

    [Theory]
    [InlineData(false)]
    [InlineData(true)]
    public void EachStageIsLinearInTheLayers(bool nested)
    {
        _ = BytesPerLayer(100, nested);
        Dictionary<string, double> small = BytesPerLayer(100, nested), large = BytesPerLayer(1000, nested);

        // Lists and tables grow by doubling, so the bytes for each item vary with the count.
        string[] faults =
        [
            .. small.Keys.Where(stage => large[stage] > 1.5 * small[stage])
                .Select(stage => $"{stage}: {small[stage]:F0} bytes a layer, then {large[stage]:F0}"),
        ];
        Assert.True(faults.Length == 0, string.Join('\n', faults));
    }

    [Fact]
    public void WrappingAModelTakesTheSameWorkAtAnyDepth()
    {
        Assert.InRange(Bytes(400), 0, 5 * Bytes(100));

        static long Bytes(int depth) =>
            Allocated(() => _ = Enumerable.Range(0, depth).Aggregate((Layer)new ReLU(), (inner, _) => new Sequential(inner, new ReLU())));
    }

    [Fact]
    public void NestedFirstLayersAreAskedForTheirInputsOnce()
    {
        Assert.InRange(Bytes(16), 0, 2.5 * Bytes(8));

        static long Bytes(int depth)
        {
            Layer model = Enumerable.Range(0, depth).Aggregate((Layer)new RecurrentSum(), (inner, _) => new Sequential(inner));
            return Allocated(() => Assert.Equal(["x", "lengths"], model.InputNames("forward")));
        }
    }

    [Theory]
    [InlineData(3)]
    [InlineData(20)]
    public void ListsThatShareAnArrayDoNotSeeEachOthersItems(int count)
    {
        var common = Enumerable.Range(0, count).Aggregate(NamedList<string>.Empty, (list, i) => list.With($"{i}", $"item {i}"));
        NamedList<string> first = common.With("a", "first"), second = common.With("b", "second"), third = first.With("0", null);
        string? last = $"item {count - 1}";
        Assert.Equal([null, null, "item 0", last], Found(common));
        Assert.Equal(["first", null, "item 0", last], Found(first));
        Assert.Equal([null, "second", "item 0", last], Found(second));
        Assert.Equal(["first", null, null, last], Found(third));
        Assert.Equal([.. common.Items, ("b", "second")], second.Items);

        IEnumerable<string?> Found(NamedList<string> list) => new[] { "a", "b", "0", $"{count - 1}" }.Select(name => list.Find(name));
    }

    private static Dictionary<string, double> BytesPerLayer(int layers, bool nested)
    {
        Dictionary<string, double> bytes = [];
        Layer built = Measure("build", () => Model(layers, nested));
        byte[] file = Measure("save", () => Saved(built, new() { Example = [X], DynamicAxes = [] }));
        Layer loaded = Measure("load", () => Load(file));
        Layer parts = new Sequential(loaded.Members.Children.Select(child => child.Layer));
        foreach (var (name, model) in new[] { ("built", built), ("loaded", loaded), ("parts of loaded", parts) })
        {
            Predictor predictor = Measure($"{name}: new Predictor", () => new Predictor(model));
            Measure($"{name}: first prediction", () => predictor.Run(X));
            Measure($"{name}: eager call", () => model.Forward(X));
            Measure($"{name}: summary", () => model.Summary(X));
            Measure($"{name}: first step", () => TrainerOf(model).Step(X, Labels(4)));
            Measure($"{name}: fit", () => TrainerOf(model).Fit(X, Labels(4), new() { Epochs = 1, BatchSize = 4 }));
        }

        return bytes;

        T Measure<T>(string stage, Func<T> work)
        {
            long before = GC.GetAllocatedBytesForCurrentThread();
            T result = work();
            bytes[stage] = (double)(GC.GetAllocatedBytesForCurrentThread() - before) / layers;
            return result;
        }
    }

    private static Sequential Model(int layers, bool nested)
    {
        ND.Seed(0);
        Layer[][] blocks = [.. Enumerable.Range(0, layers / 4).Select(_ => Block())];
        return new(nested ? blocks.Select(block => new Sequential(block)) : blocks.SelectMany(block => block));

        // The sigmoid keeps the gradients finite at any depth.
        static Layer[] Block() => [new Dense(3, 3), new BatchNorm(3, eps: 1), new Sigmoid(), new Dropout(0.1)];
    }
}
