using NDNet.Cpu;
using NDNet.Graphs;

namespace NDNet.Tests;

[Trait("Category", "Kernels")]
public class AttentionTests
{
    private readonly Samples _samples = new(14);

    [Theory]
    [MemberData(nameof(Samples.Floats), MemberType = typeof(Samples))]
    public void AnySizesLayoutsAndMasksMatchPlainOps(DType dtype)
    {
        for (int round = 0; round < 40; round++)
        {
            int queries = _samples.Pick(1, 3, 17, 33, 70, 130), keys = _samples.Pick(1, 4, 36, 64, 132);
            int features = _samples.Pick(1, 7, 32, 67), valueFeatures = _samples.Pick(2, 16, 83);
            var options = new AttentionOptions
            {
                IsCausal = _samples.Toss(),
                EnableGqa = true,
                Scale = 0.2 / features,
                DropoutP = keys % 4 == 0 && _samples.Toss() ? 0.25 : 0,
                AttnMask = _samples.Pick(null, _samples.Array(DType.Bool, queries, keys), _samples.Array(DType.Bool, 2, 1, 1, keys)),
                KeyLengths = _samples.Pick(null, ND.Array<long>([keys / 2, keys + 1])),
                QueryOffsets = _samples.Pick(null, ND.Array<long>([keys - queries, 5])),
            };
            NDarray[] inputs =
            [
                _samples.Array(dtype, 2, 4, queries, features), _samples.Array(dtype, 2, 2, keys, features),
                _samples.Array(dtype, 2, 2, keys, valueFeatures),
            ];
            NDarray given = _samples.Real(dtype, 2, 4, queries, valueFeatures);
            NDarray[] expected = WithGradients(x => Plain(x[0], x[1], x[2], options), inputs, given);
            NDarray[] actual = WithGradients(x => ND.ScaledDotProductAttention(x[0], x[1], x[2], options), inputs, given);
            for (int i = 0; i < expected.Length; i++)
            {
                Grid.Of(expected[i]).AssertMatches(actual[i], $"round {round}, result {i}", dtype == DType.Float32 ? 1e-4 : 1e-12);
            }
        }
    }

    /// <summary>One token is cached and two are new. The rest of the cache holds NaN, which any read of it would spread.</summary>
    [Fact]
    public void NewTokensSeeTheCacheAndNothingPastThemselves()
    {
        NDarray keys = ND.Array([0, 0, 0, float.NaN]).Reshape(4, 1), values = ND.Array([3, 6, 9, float.NaN]).Reshape(4, 1);
        NDarray y = ND.ScaledDotProductAttention(ND.Zeros<float>([2, 1]), keys, values, new() { IsCausal = true, QueryOffsets = 1 });
        Assert.Equal([4.5f, 6], y.As<float>().ToArray());
    }

    [Fact]
    public void AnyNumberOfThreadsGivesTheSameBits()
    {
        NDarray[] inputs = [.. Enumerable.Range(0, 3).Select(_ => _samples.Real(DType.Float32, 2, 530, 12))];
        var options = new AttentionOptions { IsCausal = true, DropoutP = 0.1 };
        float[] alone = Run(1);
        Assert.Equal(alone, Run(2));
        Assert.Equal(alone, Run(3));

        float[] Run(int threads)
        {
            using Kernels.Workers.Limit limit = Kernels.Workers.Use(threads);
            NDarray[] results = WithGradients(x => ND.ScaledDotProductAttention(x[0], x[1], x[2], options), inputs, inputs[0]);
            return ND.Stack(results).As<float>().ToArray();
        }
    }

    /// <summary>A hidden key's weight is zero, so NaN among its values would spread from any tile that was multiplied.</summary>
    [Theory]
    [InlineData("causal")]
    [InlineData("lengths")]
    [InlineData("padding")]
    [InlineData("bool matrix")]
    [InlineData("additive matrix")]
    public void TilesThatAreRuledOutAreSkippedBothWays(string rule)
    {
        const int Length = 256, Seen = 128;
        NDarray keys = ND.Arange(Length), triangle = ND.LessEqual(keys, keys.Reshape(-1, 1));
        AttentionOptions options = rule switch
        {
            "causal" => new() { IsCausal = true },
            "lengths" => new() { KeyLengths = Seen },
            "padding" => new() { AttnMask = ND.Less(keys, Seen) },
            "bool matrix" => new() { AttnMask = triangle },
            _ => new() { AttnMask = ND.Where(triangle, 0, double.NegativeInfinity).AsType(DType.Float32) },
        };
        NDarray[] inputs = [.. Enumerable.Range(0, 3).Select(_ => _samples.Real(DType.Float32, Length, 8))];
        float[] clean = OfEarlyQueries();
        inputs[2][Seen..] = double.NaN;
        Assert.Equal(clean, OfEarlyQueries());

        // Their results and their gradients.
        float[] OfEarlyQueries()
        {
            NDarray[] results = WithGradients(x => ND.ScaledDotProductAttention(x[0], x[1], x[2], options), inputs, inputs[0]);
            return ND.Stack([results[0][..Seen], results[1][..Seen]]).As<float>().ToArray();
        }
    }

    /// <summary>The bound is in arrays of the queries' size. The scores of 8,192 tokens would be 256 of them.</summary>
    [Theory]
    [InlineData(false, 2)]
    [InlineData(true, 6)]
    public void MemoryGrowsInLineWithTheLength(bool hasBackward, int mostArrays)
    {
        long small = Bytes(1024), large = Bytes(8192);
        Assert.InRange(large, small, 8.1 * small);
        Assert.InRange(large, 0, mostArrays * 2 * 8192 * 32 * sizeof(float));

        // The bias of each key has a gradient too.
        long Bytes(int length)
        {
            Storage.Spec heads = new(DType.Float32, [1, 2, length, 32]);
            Trace trace = Trace.Of([heads, heads, heads, new(DType.Float32, [length])], standIns =>
            {
                NDarray[] x = Array.ConvertAll(standIns, NDarray.Of);
                var options = new AttentionOptions { AttnMask = x[3], DropoutP = 0.1, IsCausal = true };
                return [ND.ScaledDotProductAttention(x[0], x[1], x[2], options).Sum().Value];
            });
            Plan plan = Compile(hasBackward ? Rewrites.Differentiate(trace.Graph, [0, 1, 2, 3]).Graph : trace.Graph);
            return plan.ArenaBytes + plan.Bytes;
        }
    }

    [Fact]
    public void HeadsAreSplitAndMergedWithoutACopy()
    {
        Trace trace = Trace.Of([new(DType.Float32, [2, 70, 3 * 64])], standIns =>
        {
            NDarray parts = NDarray.Of(standIns[0]).Reshape(2, 70, 3, 4, 16).Transpose(2, 0, 3, 1, 4);
            return [ND.ScaledDotProductAttention(parts[0], parts[1], parts[2]).SwapAxes(1, 2).Flatten(2).Value];
        });
        Assert.Single(((CpuPlan)Compile(trace.Graph)).Steps);
    }

    [Fact]
    public void TheGradientsOfAProjectionsPartsAreWrittenOnceEach()
    {
        Trace trace = Trace.Of([new(DType.Float32, [2, 70, 3 * 64])], standIns =>
        {
            NDarray parts = NDarray.Of(standIns[0]).Reshape(2, 70, 3, 4, 16).Transpose(2, 0, 3, 1, 4);
            return [ND.ScaledDotProductAttention(parts[0], parts[1], parts[2]).Sum().Value];
        });
        var plan = (CpuPlan)Compile(Rewrites.Differentiate(trace.Graph, [0]).Graph);
        IEnumerable<string> steps = plan.Steps.Select(step => step.Origin!.Name).SkipWhile(name => name != "attention_backward");
        Assert.Equal(["concat", "concat", "concat"], steps.Where(name => name != "attention_backward"));
    }

    private static Plan Compile(Graph graph) =>
        CpuBackend.Instance.CreateCompiler().Compile(graph, new Autograd.Value?[graph.Sources.Length]);

    private static NDarray[] WithGradients(Func<NDarray[], NDarray> function, NDarray[] inputs, NDarray given)
    {
        using Kernels.Generator.Scope seeded = new Kernels.Generator(3).Use();
        NDarray[] leaves = Array.ConvertAll(inputs, input => input.Detach());
        Array.ForEach(leaves, leaf => leaf.RequiresGrad = true);
        NDarray y = function(leaves);
        y.Backward(given);
        return [y.Detach(), .. leaves.Select(leaf => leaf.Grad!)];
    }

    private static NDarray Plain(NDarray q, NDarray k, NDarray v, AttentionOptions options)
    {
        NDarray keys = ND.Arange(k.Shape[2]), keyHeads = ND.Array<long>([0, 0, 1, 1]);
        NDarray seen = ND.LogicalAnd(options.AttnMask ?? true, ND.Less(keys, options.KeyLengths?.Reshape(2, 1, 1, 1) ?? k.Shape[2]));
        if (options.IsCausal)
        {
            NDarray positions = ND.Arange(q.Shape[2]).Reshape(-1, 1) + (options.QueryOffsets?.Reshape(2, 1, 1, 1) ?? 0);
            seen = ND.LogicalAnd(seen, ND.LessEqual(keys, positions));
        }

        NDarray scores = q.MatMul(k.Take(keyHeads, 1).SwapAxes(2, 3)) * options.Scale!.Value;
        NDarray weights = ND.Where(seen, ND.Where(seen, scores, -1e30).Softmax(), 0);
        return ND.Dropout(weights, options.DropoutP).MatMul(v.Take(keyHeads, 1));
    }
}
