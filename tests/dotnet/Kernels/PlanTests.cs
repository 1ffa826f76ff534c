using NDNet.Autograd;
using NDNet.Cpu;
using NDNet.Graphs;
using NDNet.Kernels;
using NDNet.Layers;

namespace NDNet.Tests;

/// <summary>Each path that only a plan takes, against the same calls run eagerly.</summary>
[Trait("Category", "Kernels")]
public class PlanTests
{
    private readonly Samples _samples = new(7);

    public static TheoryData<DType, double> Precisions => new() { { DType.Float32, 1e-4 }, { DType.Float64, 1e-12 } };

    [Theory]
    [MemberData(nameof(Precisions))]
    public void WinogradMatchesThePlainConvolutionAndItsGradients(DType dtype, double tolerance)
    {
        foreach (var (images, inputs, outputs, height, width, padding) in new[]
        {
            (9, 16, 32, 14, 14, 1), (7, 19, 27, 15, 17, 1), (11, 33, 17, 13, 16, 0), (5, 16, 70, 15, 14, 3), (8, 140, 16, 14, 14, 1),
        })
        {
            var conv = new Conv2D(inputs, outputs, 3, new() { Padding = padding, Bias = padding == 1 });
            CpuPlan plan = Train(conv.AsType(dtype), _samples.Real(dtype, images, inputs, height, width), tolerance);
            Assert.Equal(3, plan.Steps.Count(step => step.Kernel.GetType().Name.StartsWith("Winograd", StringComparison.Ordinal)));
        }
    }

    [Theory]
    [MemberData(nameof(Precisions))]
    public void NormalizingOnlyThePoolsWinnersMatchesNormalizingAll(DType dtype, double tolerance)
    {
        foreach (var (channels, relu, training, pool) in new (int, bool, bool, Layer)[]
        {
            (32, true, true, new MaxPool2D(2)), (5, false, true, new MaxPool2D(3, new() { Stride = 2, Padding = 1 })),
            (19, true, false, new MaxPool2D(2, new() { CeilMode = true })), (1, true, true, new MaxPool2D(4, new() { Stride = 5 })),
        })
        {
            Layer model = new Sequential(new BatchNorm(channels), relu ? new ReLU() : new Identity(), pool).AsType(dtype);
            Dictionary<string, NDarray> state = new(model.StateDict())
            {
                // Scales of each sign, and zero, at which all the cells tie.
                ["0.weight"] = _samples.Dense(dtype, channels) / 2,
                ["0.bias"] = _samples.Real(dtype, channels),
            };
            model.LoadStateDict(state);
            CpuPlan plan = Train(training ? model : model.Eval(), _samples.Real(dtype, 9, channels, 23, 21) * 3 + 1, tolerance);
            Assert.Contains(plan.Steps, step => step.Origin is Ops.PooledNormOp);
        }
    }

    [Fact]
    public void WinogradKeepsANaNWithinTheWindowsThatHoldIt()
    {
        Layer model = new Sequential(new Conv2D(16, 16, 3, new() { Padding = "same" }), new ReLU());
        NDarray x = _samples.Real(DType.Float32, 2, 16, 12, 12);
        ND.Add(x.At(1, 3, 4, 7), double.NaN, x.At(1, 3, 4, 7));
        Grid.Of(model.Forward(x)).AssertMatches(new Predictor(model).Run(x), tolerance: 1e-5);
    }

    [Theory]
    [MemberData(nameof(Precisions))]
    public void APredictorFoldsAndPacksItsWeightsWithoutChangingTheResult(DType dtype, double tolerance)
    {
        (Layer, int[])[] cases =
        [
            (new Sequential(new Dense(40, 37), new BatchNorm(37), new ReLU(), new Dense(37, 130, bias: false), new BatchNorm(130)), [40]),
            (new Sequential(new Dense(9, 5), new BatchNorm(5)), [5, 9]),
            (new Sequential(new Conv2D(3, 18, 3), new BatchNorm(18), new ReLU(), new Conv2D(18, 21, 3), new BatchNorm(21)), [3, 19, 20]),
            (new Sequential(new Conv2D(6, 6, 3, new() { Groups = 6, Bias = false }), new BatchNorm(6), new ReLU()), [6, 7, 8]),
            (new Sequential(new Dense(3000, 70), new ReLU(), new BatchNorm(70)), [3000]),
            (new GRU(5, 83), [4, 5]),
            (new LSTM(6, 41, 2, new() { Bidirectional = true, SplitInputs = true }), [20, 6]),
        ];
        foreach (var (model, row) in cases)
        {
            // A call in training mode moves the running statistics off their neutral values.
            model.AsType(dtype).Forward(_samples.Real(dtype, [4, .. row]) * 9 + 2);
            var predictor = new Predictor(model.Eval());
            foreach (int batch in new[] { 1, 7 })
            {
                NDarray x = _samples.Real(dtype, [batch, .. row]);
                Grid.Of(model.Forward(x)).AssertMatches(predictor.Run(x), $"{model}", tolerance);
            }
        }
    }

    [Fact]
    public void PlansForOtherShapesShareTheirPreparedWeights()
    {
        Layer model = new Sequential(new Dense(30, 20), new BatchNorm(20), new ReLU()).Eval();
        PlanCompiler compiler = CpuBackend.Instance.CreateCompiler();
        CpuPlan[] plans = [.. new[] { 1, 9 }.Select(rows =>
        {
            Trace trace = Trace.Of([new(DType.Float32, [rows, 30])], x => [model.Forward(NDarray.Of(x[0])).Value]);
            return (CpuPlan)compiler.Compile(Fusions.ForPrediction(trace.Graph), [null, .. trace.Captured]);
        })];
        Assert.All(plans, plan => Assert.IsAssignableFrom<RowKernel>(Assert.Single(plan.Steps).Kernel));
        Assert.Equal(2, plans[0].Prepared.Count);
        Assert.Equal(plans[0].Prepared.Select(slot => slot.Memory), plans[1].Prepared.Select(slot => slot.Memory));
    }

    [Fact]
    public void ALoneRowsDirectionsRunSideBySide()
    {
        Layer model = new GRU(4, 40, 2, new() { Bidirectional = true }).AsType(DType.Float64);
        CpuPlan plan = Train(model, _samples.Real(DType.Float64, 1, 20, 4), 1e-12);
        Assert.Equal(2, plan.Steps.Count(step => step.Kernel is SideBySide));
    }

    /// <summary>Compares the output and every gradient, and checks that the number of threads changes no bit.</summary>
    private CpuPlan Train(Layer model, NDarray x, double tolerance)
    {
        x.RequiresGrad = true;
        NDarray y = model.Forward(x), weights = _samples.Real(x.DType, [.. y.Shape]) / Math.Sqrt(y.Size / y.Shape[1]);
        (y * weights).Sum().Backward();
        NDarray[] leaves = [x, .. model.Parameters()];

        Trace trace = Trace.Of([x.Value.Spec], inputs =>
        {
            NDarray output = model.Forward(NDarray.Of(inputs[0]));
            return [(output * weights).Sum().Value, output.Value];
        });
        List<Value> sources = [x.Value, .. trace.Captured];
        int[] wanted = Array.ConvertAll(leaves, leaf => sources.IndexOf(leaf.Value));
        var (graph, _, constants) = Rewrites.Differentiate(Fusions.ForTraining(trace.Graph), wanted);
        var plan = (CpuPlan)CpuBackend.Instance.CreateCompiler().Compile(graph);
        NDarray[] alone = Run(1), shared = Run(3), expected = [y, .. leaves.Select(leaf => leaf.Grad!)];
        for (int i = 0; i < expected.Length; i++)
        {
            Grid.Of(expected[i]).AssertMatches(alone[i + 1], $"{model}, output {i}", tolerance);
            Grid.Of(alone[i + 1]).AssertMatches(shared[i + 1], $"{model}, output {i} on three threads");
        }

        return plan;

        NDarray[] Run(int threads)
        {
            using Workspace workspace = plan.BorrowWorkspace();
            foreach (var (source, value) in sources.Concat(constants).Index())
            {
                workspace.Bind(source, value);
            }

            using Workers.Limit limit = Workers.Use(threads);
            workspace.Run();
            return [.. plan.Outputs.Select((_, output) => NDarray.Of(workspace.View(output).Clone()))];
        }
    }
}
