using NDNet.Graphs;
using NDNet.Layers;

namespace NDNet.Tests;

/// <summary>Random programs that take views and write through them mean the same in memory, on the tape and in a trace.</summary>
public class WritesThroughViewsTests
{
    private const int Programs = 300;

    private static readonly double[] Start = [.. Enumerable.Range(0, 9).Select(i => Math.Sin(i + 1))];

    [Fact]
    public void TheTapeGivesTheSlopeOfWhatMemoryHolds() => Assert.All(Enumerable.Range(0, Programs), seed =>
    {
        NDarray x = Input();
        x.RequiresGrad = true;
        new Program(seed).Run(x).Backward();
        AssertIsSlope(seed, x.Grad!);
    });

    [Fact]
    public void SoDoesALayerWhoseInputRequiresNoGradient() => Assert.All(Enumerable.Range(0, Programs), seed =>
    {
        var layer = new Program(seed);
        NDarray y = layer.Forward(Input());
        AssertIsSlope(seed, layer.Backward(ND.OnesLike(y))!);
    });

    [Fact]
    public void ATraceGivesWhatMemoryHolds() => Assert.All(Enumerable.Range(0, Programs), seed =>
    {
        var program = new Program(seed);
        NDarray x = Input();
        Trace trace = Trace.Of([x.Value.Spec], inputs => [program.Run(NDarray.Of(inputs[0])).Value]);
        Assert.Equal(program.Run(x).Item(), trace.Graph.Apply([x.Value, .. trace.Captured])[0].Item().Real, 1e-12);
    });

    /// <summary>A view that slept through both writes looks up to date, while the view between it and the root is not.</summary>
    [Fact]
    public void AHistoryThatWasOverwrittenDoesNotComeBackThroughAView()
    {
        var layer = new Overwriting();
        NDarray y = layer.Forward(Input());
        double[] gradient = layer.Backward(ND.OnesLike(y))!.As<double>().ToArray();
        Assert.Equal([1, 1, 1, 0, 0, 0, 0, 0, 0], gradient);
    }

    private static NDarray<double> Input(int at = 0, double step = 0) =>
        ND.Array([.. Start.Select((value, i) => i == at ? value + step : value)], [3, 3]);

    private static void AssertIsSlope(int seed, NDarray gradient)
    {
        const double Step = 1e-6;
        var program = new Program(seed);
        Assert.All(gradient.As<double>().ToArray(), (slope, i) =>
            Assert.Equal((program.Run(Input(i, Step)).Item() - program.Run(Input(i, -Step)).Item()) / (2 * Step), slope, 1e-6));
    }

    private sealed class Program(int seed) : Layer
    {
        public NDarray Run(NDarray x)
        {
            var random = new Random(seed);
            List<NDarray> arrays = [x * 2, ND.Zeros([3, 3])];
            NDarray total = x.Mean();
            for (int step = 0; step < 16; step++)
            {
                NDarray array = arrays[random.Next(arrays.Count)];
                NDarray other = arrays[random.Next(arrays.Count)];
                switch (random.Next(8))
                {
                    case 0 or 1 when array.Size > 1:
                        arrays.Add(array.Shape[0] > 1 ? array[1..] : array.At(0));
                        break;
                    case 2:
                        arrays.Add(array.Transpose());
                        break;
                    case 3:
                        array.SetAt([Subscript.Ellipsis], 0.5);
                        break;
                    case 4:
                        array.SetAt([Subscript.Ellipsis], (other + x.Mean()).Mean().Sin());
                        break;
                    case 5:
                        ND.Add(array, other.Mean().Sin(), destination: array);
                        break;
                    default:
                        total += array.Mean().Sin();
                        break;
                }
            }

            return arrays.Aggregate(total, (sum, array) => sum + array.Mean().Sin());
        }

        protected override NDarray Compute(NDarray x) => Run(x);
    }

    private sealed class Overwriting : Layer
    {
        protected override NDarray Compute(NDarray x)
        {
            NDarray root = ND.Zeros([3, 3]);
            NDarray rows = root[1..];
            NDarray row = rows.At(0);
            ND.Positive(x, destination: root);
            _ = rows.Mean();
            ND.Positive(ND.Zeros([3, 3]), destination: root);
            ND.Positive(x.At(0), destination: row);
            return root;
        }
    }
}
