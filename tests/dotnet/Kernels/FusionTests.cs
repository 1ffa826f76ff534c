using NDNet.Autograd;
using NDNet.Cpu;
using NDNet.Graphs;
using NDNet.Kernels;
using NDNet.Layers;

namespace NDNet.Tests;

/// <summary>What the compiler merges, shares and leaves in place. A fused plan must give the bits of the unfused one.</summary>
[Trait("Category", "Kernels")]
public class FusionTests
{
    private readonly Samples _samples = new(11);

    public static TheoryData<int> Seeds => [.. Enumerable.Range(0, 12)];

    [Theory]
    [MemberData(nameof(Seeds))]
    public void RandomChainsKeepTheirBits(int seed)
    {
        var random = new Samples(seed);
        for (int round = 0; round < 12; round++)
        {
            DType dtype = random.Pick(DType.Float32, DType.Float32, DType.Float64);
            int[] shape = [random.Pick(1, 2, 5), random.Pick(1, 3, 9, 40), random.Pick(1, 3, 10, 64, 77, 200, 530)];
            NDarray[] inputs =
            [
                random.Real(dtype, shape), random.Real(dtype, shape[0], shape[2], shape[1]), random.Real(dtype, shape[2], shape[2]),
                random.Real(dtype, shape[0], shape[1], 2 * shape[2]),
                .. Enumerable.Range(0, 4).Select(_ => random.Real(dtype, random.Narrowed(shape))),
            ];
            int program = random.Next();
            Compare(x => RandomChain(new(program), x), inputs, withGradients: round % 2 == 0);
        }
    }

    [Theory]
    [MemberData(nameof(Seeds))]
    public void RandomViewsAndWeightsKeepTheirBits(int seed)
    {
        var random = new Samples(seed);
        for (int round = 0; round < 12; round++)
        {
            DType dtype = random.Pick(DType.Float32, DType.Float64);
            int[] shape = [random.Pick(0, 1, 2, 2, 3), random.Pick(1, 2, 4, 9), random.Pick(1, 5, 9, 67), random.Pick(1, 3, 8, 64, 131)];
            NDarray[] inputs = [random.Real(dtype, shape), random.Real(dtype, random.Narrowed(shape)), random.Real(dtype, shape)];
            int program = random.Next();
            Compare(x => RandomViews(new(program), x), inputs, withGradients: round % 3 == 0, fixesWeights: round % 2 == 0);
        }
    }

    [Theory]
    [InlineData(1, 10)]
    [InlineData(300, 7)]
    [InlineData(64, 768)]
    [InlineData(9, 5000)]
    public void ANormalizationInPlainOpsIsOneStepWithNoTemporary(int rows, int width)
    {
        CpuPlan plan = Compare(
            x =>
            {
                NDarray centred = x[0] - x[0].Mean([-1], keepDims: true);
                return [centred / (ND.Pow(centred, 2).Mean([-1], keepDims: true) + 1e-5).Sqrt() * x[1] + x[2]];
            },
            [Real(rows, width), Real(width), Real(width)]);
        if (width >= 8)
        {
            Assert.IsType<FusedLoop>(Assert.Single(plan.Steps).Kernel);
            Assert.InRange(plan.ArenaBytes, 0, 4L * rows * width + 64);
        }
    }

    [Theory]
    [InlineData(5, 33, 70)]
    [InlineData(200, 800, 300)]
    [InlineData(130, 20, 9)]
    public void AChainAfterAProductIsItsEpilogue(int rows, int depth, int columns)
    {
        CpuPlan plan = Compare(
            x =>
            {
                NDarray hidden = x[0].MatMul(x[1]) + x[2];
                return [hidden * 0.5 * ((hidden / Math.Sqrt(2)).Erf() + 1) + x[3]];
            },
            [Real(rows, depth), Real(depth, columns), Real(columns), Real(rows, columns)]);
        Assert.IsAssignableFrom<ITakesEpilogue>(Assert.Single(plan.Steps).Kernel);
        Assert.InRange(plan.ArenaBytes, 0, 4L * rows * columns + 64);
    }

    [Theory]
    [InlineData(null)]
    [InlineData(0)]
    public void AChainBeforeALongSumIsNeverStoredWhole(int? axis)
    {
        CpuPlan plan = Compare(
            x => [((x[0] - x[1]).Square() * x[0].Exp()).Sum(axis is null ? null : [axis.Value])], [Real(3001, 211), Real(211)]);
        Assert.InRange(plan.ArenaBytes, 0, 32 << 10);
    }

    [Theory]
    [InlineData(1, 300_007)]
    [InlineData(3001, 101)]
    public void ASlowFunctionFetchesLargeOperandsAhead(int rows, int width)
    {
        CpuPlan plan = Compare(x => [(x[0] * x[1]).Tanh() + x[2]], [Real(rows, width), Real(width), Real(rows, width)]);
        Assert.Single(Assert.IsType<FusedLoop>(Assert.Single(plan.Steps).Kernel).Stages.OfType<PrefetchingStage>());
    }

    [Fact]
    public void ATransposedConvolutionsStepsDoNotGrowWithItsStride()
    {
        Assert.Equal(Steps(stride: 3), Steps(stride: 100));

        int Steps(int stride) => Compare(
            x => [ND.ConvTranspose2D(x[0], x[1], x[2], stride).Tanh()], [Real(1, 2, 2, 2), Real(2, 2, 2, 2), Real(2)]).Steps.Length;
    }

    [Fact]
    public void AttentionSplitsAndMergesItsHeadsWithoutACopy()
    {
        const int Batch = 3, Steps = 20, Heads = 4, Width = 16;
        CpuPlan plan = Compare(
            x =>
            {
                NDarray query = Split(x[0].MatMul(x[1])), key = Split(x[0].MatMul(x[2])), value = Split(x[0].MatMul(x[3]));
                NDarray weights = (query.MatMul(key.Transpose(0, 1, 3, 2)) / 4).Softmax(-1);
                return [weights.MatMul(value).Transpose(0, 2, 1, 3).Reshape(Batch, Steps, Heads * Width).MatMul(x[4])];
            },
            [Real(Batch, Steps, Heads * Width), .. Enumerable.Range(0, 4).Select(_ => Real(Heads * Width, Heads * Width) / 8)],
            withGradients: true);
        Assert.DoesNotContain(plan.Steps, step => step.Kernel.GetType().DeclaringType == typeof(CopyKernel));

        static NDarray Split(NDarray x) => x.Reshape(Batch, Steps, Heads, Width).Transpose(0, 2, 1, 3);
    }

    [Fact]
    public void ACommonSubexpressionIsComputedOnceButEachDrawIsItsOwn()
    {
        CpuPlan plan = Compare(x => [(x[0] * 2).MatMul(x[0]).CumulativeSum(0), (x[0] * 2).MatMul(x[0]).CumulativeSum(1)], [Real(20, 20)]);
        Assert.Single(plan.Steps, step => step.Kernel is RowKernel);

        var dropout = new Dropout(0.5);
        Graph graph = Trace.Of(
            [Real(9).Value.Spec], x => [(dropout.Forward(NDarray.Of(x[0])) - dropout.Forward(NDarray.Of(x[0]))).Value]).Graph;
        Assert.Equal(graph.Nodes.Count, CommonSubexpressions.Eliminate(graph).Nodes.Count);
    }

    [Fact]
    public void ARefusalInsideAChainStillNamesItsOp()
    {
        var error = Assert.Throws<ArgumentException>(
            () => Compare(x => [ND.Pow(x[0] + 1, x[1] - 9) * 2], [_samples.Dense(DType.Int32, 50), _samples.Dense(DType.Int32, 50)]));
        Assert.StartsWith("pow:", error.Message, StringComparison.Ordinal);
    }

    /// <summary>Over a hundred ops, with broadcasting, views, products, reductions and changes of dtype among them.</summary>
    private static NDarray[] RandomChain(Samples random, NDarray[] x)
    {
        NDarray square = x[2];
        List<NDarray> values = [x[1].Transpose(0, 2, 1), x[3][.., .., x[0].Shape[2]..], .. x[4..], x[0]];
        for (int length = random.Next(20, 150); length > 0; length--)
        {
            NDarray a = random.Next(4) > 0 ? values[^1] : random.Pick([.. values]);
            NDarray b = random.Pick([.. values[^Math.Min(values.Count, random.Pick(3, 99))..]]);
            (a, b) = random.Toss() ? (a, b) : (b, a);
            bool isFull = a.Shape == x[0].Shape;
            values.Add(random.Next(22) switch
            {
                0 or 1 => a + b,
                2 or 3 => a - b,
                4 => a * b.Tanh(),
                5 => a / (b * b + 1),
                6 => 1.5 / (a.Abs() + 1).Sqrt(),
                7 => 0.25 - a * 0.5,
                8 => -a,
                9 => a.Sin(),
                10 => a.Gelu(),
                11 => ND.Where(a < b, a, 0.125),
                12 => ND.Maximum(a, b).Clip(-3, 3),
                13 => a.AsType(DType.Float64).Tanh().AsType(a.DType),
                14 or 15 when a.Rank > 0 => a.Mean([-1], keepDims: true),
                16 when a.Rank > 0 => a.Max([random.Next(a.Rank)], keepDims: true),
                17 when isFull => a.Softmax(-1),
                18 when isFull => ND.LayerNorm(a, [a.Shape[2]]),
                19 when isFull => a.MatMul(square) / a.Shape[2],
                20 when isFull => a.Reshape(-1).Tanh().Reshape(a.Shape),
                _ => a.Tanh().Square(),
            });
        }

        return [values[^1], random.Pick([.. values]), random.Pick([.. values])];
    }

    /// <summary>Ops on permuted, reversed and stepped arrays: folds of any axes, batched products and grouped convolutions.</summary>
    private static NDarray[] RandomViews(Samples random, NDarray[] x)
    {
        List<NDarray> values = [x[2], x[1].BroadcastTo(x[0].Shape), x[0]];
        for (int length = random.Next(5, 30); length > 0; length--)
        {
            NDarray a = random.Next(5) > 0 ? values[^1] : random.Pick([.. values]);
            NDarray b = random.Pick([.. values.Where(value => value.Shape == a.Shape)]);
            int[] shape = [.. a.Shape], order = [0, 1, 2, 3];
            random.Shuffle(order);
            int axis = order[0];
            bool canGrow = a.Size is > 0 and < 20_000;
            values.Add(random.Next(20) switch
            {
                0 or 1 => a.Transpose(order),
                2 => a.Flip([axis]) - b,
                3 => a.At([.. order.Select(other => Subscript.Slice(null, null, other == 0 ? 2 : 1))]).Tanh(),
                4 or 5 => a * Weight(random.Narrowed(shape)) + b,
                6 when a.Size > 0 => a - b.Mean(order[..random.Next(1, 5)], keepDims: true),
                7 when a.Size > 0 => a.Max([axis], keepDims: true),
                8 => a.Softmax(axis),
                9 when shape[3] > 0 => ND.LayerNorm(a + Weight(shape[3]) * 4, [shape[3]]).Tanh(),
                10 when canGrow => a.MatMul(Weight(shape[3], random.Pick(1, 9, 70))) / shape[3],
                11 when canGrow && shape[2] < 200 => a.MatMul(b.Transpose(0, 1, 3, 2)) / shape[3],
                12 when canGrow => Weight(shape[1], random.Pick(1, 12), shape[2]).MatMul(a) / shape[2],
                13 when canGrow && a.Size < 3000 => Convolved(a, groups: shape[1] % 2 == 0 ? 2 : 1),
                14 => a.Reshape(shape[order[0]], shape[order[1]], shape[order[2]], shape[order[3]]).Sin(),
                15 when canGrow => ND.Concat([a * 0.5, b], axis),
                16 => ND.Where(Weight(random.Narrowed(shape)) > 0, a, b) * 0.5,
                17 => a + Weight(shape[3]).Exp().Sqrt(),
                _ => (a * b).Tanh() + a,
            });
        }

        return [values[^1], random.Pick([.. values]), random.Pick([.. values])];

        NDarray Weight(params int[] shape) => random.Real(x[0].DType, shape);

        NDarray Convolved(NDarray images, int groups)
        {
            int channels = images.Shape[1], outputs = groups * random.Pick(1, 5, 65), size = random.Pick(1, 3);
            NDarray? bias = random.Toss() ? Weight(outputs) : null;
            NDarray filters = Weight(outputs, channels / groups, size, size);
            return ND.Conv2D(images, filters, bias, padding: Padding.Same, groups: groups) / channels;
        }
    }

    /// <summary>Runs a function's plan with fusion and without, checks both against the eager call, and returns the fused plan.</summary>
    private static CpuPlan Compare(
        Func<NDarray[], NDarray[]> function, NDarray[] inputs, bool withGradients = false, bool fixesWeights = false)
    {
        Trace trace = Trace.Of(inputs.Select(input => input.Value.Spec), Outputs, mergesNumbers: true);
        Graph graph = trace.Graph;
        List<Value> sources = [.. inputs.Select(input => input.Value), .. trace.Captured];
        if (withGradients)
        {
            (graph, _, var constants) = Rewrites.Differentiate(graph, [.. Enumerable.Range(0, inputs.Length)]);
            sources.AddRange(constants);
        }

        Value?[] weights = [.. sources.Select((value, source) => fixesWeights && source >= inputs.Length ? value.Contiguous() : null)];
        CpuPlan fused = Compile(graph, weights, fuses: true);
        NDarray[] expected = Run(Compile(graph, weights, fuses: false), sources, threads: 1);
        foreach (int threads in new[] { 1, 3 })
        {
            foreach (var (index, output) in Run(fused, sources, threads).Index())
            {
                Assert.True(Numbers(expected[index]).SequenceEqual(Numbers(output)), $"Output {index} differs on {threads} threads.");
            }
        }

        foreach (var (eager, planned) in Outputs([.. inputs.Select(input => input.Value)]).Zip(expected).Skip(withGradients ? 1 : 0))
        {
            Assert.All(
                Numbers(NDarray.Of(eager)).Zip(Numbers(planned)).Take(500),
                pair => Assert.Equal(pair.First, pair.Second, 2e-3 * (1 + Math.Abs(pair.First))));
        }

        return fused;

        IEnumerable<Value> Outputs(Value[] values)
        {
            NDarray[] outputs = function(Array.ConvertAll(values, NDarray.Of));
            return (withGradients ? [outputs[0].Sin().Sum(), .. outputs] : outputs).Select(output => output.Value);
        }

        static double[] Numbers(NDarray array) => array.AsType<double>().ToArray();
    }

    private static CpuPlan Compile(Graph graph, Value?[] weights, bool fuses)
    {
        StepFusion.IsEnabled = fuses;
        try
        {
            return (CpuPlan)CpuBackend.Instance.CreateCompiler().Compile(graph, weights);
        }
        finally
        {
            StepFusion.IsEnabled = true;
        }
    }

    private static NDarray[] Run(Plan plan, List<Value> sources, int threads)
    {
        using Workspace workspace = plan.BorrowWorkspace();
        foreach (var (source, value) in sources.Index().Where(source => !plan.IsFixed(source.Index)))
        {
            workspace.Bind(source, value);
        }

        using Workers.Limit limit = Workers.Use(threads);
        workspace.Run();
        return [.. plan.Outputs.Select((_, output) => NDarray.Of(workspace.View(output).Clone()))];
    }

    private NDarray Real(params int[] shape) => _samples.Real(DType.Float32, shape);
}
