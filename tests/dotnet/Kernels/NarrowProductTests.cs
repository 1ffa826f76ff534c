using NDNet.Autograd;
using NDNet.Cpu;
using NDNet.Graphs;
using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet.Tests;

/// <summary>Products and convolutions with narrow weights, against those with the values that the weights stand for.</summary>
[Trait("Category", "Kernels")]
public class NarrowProductTests
{
    private readonly Samples _samples = new(23);

    [Theory]
    [MemberData(nameof(NarrowSamples.Forms), MemberType = typeof(NarrowSamples))]
    public void WithoutRoundingAProductIsThatOfTheValues(string form)
    {
        for (int round = 0; round < 40; round++)
        {
            int rows = _samples.Pick(1, 1, 2, 7, 100), outputs = _samples.Pick(1, 9, 16, 45, 70), depth = _samples.Pick(1, 7, 33, 64, 801);
            var (weight, values) = _samples.Weight(form, outputs, depth);
            NDarray x = _samples.Array(DType.Float32, rows, depth);
            NDarray? bias = _samples.Toss() ? _samples.Array(DType.Float32, outputs) : null;
            Grid.Of(ND.Linear(x, values, bias)).AssertMatches(weight.Linear(x.Value, bias?.Value, roundInput: false).AsArray(), form);
        }
    }

    [Theory]
    [MemberData(nameof(NarrowSamples.IntegerForms), MemberType = typeof(NarrowSamples))]
    public void RoundingMovesEachInputByHalfAStepAtMost(string form)
    {
        NDarray identity = NarrowSamples.Of(DType.Int8, [200, 200], i => i[0] == i[1] ? 1 : 0), x = _samples.Real(DType.Float32, 9, 200);
        var weight = NarrowWeight.FromCodes(NarrowFormat.ParseForm(form), identity.Value, x.Value.Constant(1), null);
        foreach (double size in new[] { 1e-30, 1, 1e30 })
        {
            NDarray y = weight.Linear((x * size).Value, null).AsArray() / size;

            // Four inputs of at most 1 share 126 steps.
            Assert.InRange(Grid.Of(ND.Abs(y - x)).Values.Max(), 1e-3, 0.5 * 4 / 126);
        }
    }

    [Theory]
    [MemberData(nameof(NarrowSamples.Forms), MemberType = typeof(NarrowSamples))]
    public void ARowHasTheSameBitsInAnyBatchOnAnyNumberOfThreads(string form)
    {
        foreach (var (outputs, depth, rounds) in new[] { (70, 1000, true), (70, 1000, false), (300, 96, true), (5, 13, true) })
        {
            var weight = NarrowWeight.Quantize(_samples.Real(DType.Float32, outputs, depth).Value, NarrowFormat.ParseForm(form), "weight");
            NDarray x = _samples.Real(DType.Float32, 160, depth), bias = _samples.Real(DType.Float32, outputs), all = Run(x, 1);
            foreach (var (start, count, threads) in new[] { (0, 160, 3), (3, 1, 1), (159, 1, 2), (7, 2, 1), (50, 4, 4), (100, 53, 2) })
            {
                Subscript some = Subscript.Slice(start, start + count, 1);
                Grid.Of(all.At(some)).AssertMatches(Run(x.At(some), threads), $"{form}, {count} rows");
            }

            NDarray Run(NDarray rows, int threads)
            {
                using Workers.Limit limit = Workers.Use(threads);
                return weight.Linear(rows.Value, bias.Value, rounds).AsArray();
            }
        }
    }

    [Theory]
    [MemberData(nameof(NarrowSamples.Forms), MemberType = typeof(NarrowSamples))]
    public void ANaNSpoilsItsOwnRowAndNoOther(string form)
    {
        var (weight, _) = _samples.Weight(form, 21, 70);
        for (int at = 0; at < 70; at++)
        {
            double bad = _samples.Pick(double.NaN, -double.NaN, double.NegativeInfinity);
            NDarray x = NarrowSamples.Of(DType.Float32, [3, 70], i => i[0] == 1 && i[1] == at ? bad : i[0] * i[1]);
            double[][] y = [.. Grid.Of(weight.Linear(x.Value, null).AsArray()).Values.Chunk(21)];
            Assert.All(y[0], value => Assert.Equal(0, value));
            Assert.All(y[1], value => Assert.True(double.IsNaN(bad) ? double.IsNaN(value) : !double.IsFinite(value)));
            Assert.All(y[2], value => Assert.True(double.IsFinite(value)));
        }
    }

    [Theory]
    [MemberData(nameof(NarrowSamples.Forms), MemberType = typeof(NarrowSamples))]
    public void AConvolutionAndItsGradientsAreThoseOfTheValues(string form)
    {
        for (int round = 0; round < 24; round++)
        {
            int groups = _samples.Pick(1, 1, 1, 3), inputs = _samples.Pick(1, 3, 20), outputs = groups * _samples.Pick(1, 7, 18);
            int[] taps = _samples.Pick<int[]>([1, 1], [3, 3], [2, 3], [3], [1]);
            var (weight, values) = _samples.Weight(form, [outputs, inputs, .. taps]);
            Attributes a = _samples.Windows(taps.Length, groups);
            NDarray x = _samples.Array(DType.Float32, [_samples.Pick(1, 2), groups * inputs, .. taps.Select(_ => _samples.Pick(5, 8))]);
            NDarray bias = _samples.Dense(DType.Float32, outputs);
            Op conv = taps.Length == 1 ? ConvolutionOps.Conv1D : ConvolutionOps.Conv2D;
            NDarray[] expected = WithGradients(x, bias, (x, bias) => x.Apply(conv, a, values.Value, bias));
            NDarray[] widened = WithGradients(x, bias, (x, bias) => weight.Conv(x, bias, a, roundInput: false));
            NDarray[] rounded = WithGradients(x, bias, (x, bias) => weight.Conv(x, bias, a));
            Assert.All(expected.Index(), item => Grid.Of(item.Item).AssertMatches(widened[item.Index], form));
            Assert.All([1, 2], i => Grid.Of(expected[i]).AssertMatches(rounded[i], form));
            double typical = 4 * Grid.Of(values).Values.Max(Math.Abs) * Math.Sqrt(values.Size / outputs);
            Assert.InRange(Grid.Of(ND.Abs(rounded[0] - expected[0])).Values.Max(), 0, 0.03 * typical);
        }
    }

    [Theory]
    [MemberData(nameof(NarrowSamples.Forms), MemberType = typeof(NarrowSamples))]
    public void GradientsPassThroughALinearMap(string form)
    {
        var (weight, values) = _samples.Weight(form, 19, 40);
        NDarray x = _samples.Dense(DType.Float32, 2, 3, 40), bias = _samples.Dense(DType.Float32, 19);
        NDarray[] expected = WithGradients(x, bias, (x, bias) => x.Apply(LinearOps.Linear, values.Value, bias));
        NDarray[] actual = WithGradients(x, bias, (x, bias) => weight.Linear(x, bias));
        Assert.All([1, 2], i => Grid.Of(expected[i]).AssertMatches(actual[i], form));
    }

    [Theory]
    [MemberData(nameof(NarrowSamples.Forms), MemberType = typeof(NarrowSamples))]
    public void APlanGivesTheEagerBitsAndPreparesNothing(string form)
    {
        NarrowWeight conv = Quantized(24, 8, 3, 3), dense = Quantized(600, 24), other = Quantized(600, 2);
        NDarray bias = _samples.Real(DType.Float32, 600), x = _samples.Real(DType.Float32, 2, 8, 14, 11);
        Attributes a = _samples.Windows(2, groups: 1);
        Trace trace = Trace.Of([x.Value.Spec], inputs => [Forward(inputs[0])]);
        var plan = (CpuPlan)CpuBackend.Instance.CreateCompiler().Compile(Fusions.ForPrediction(trace.Graph), [null, .. trace.Captured]);
        using Workspace workspace = plan.BorrowWorkspace();
        workspace.Bind(0, x.Value);
        workspace.Run();
        Grid.Of(Forward(x.Value).AsArray()).AssertMatches(NDarray.Of(workspace.View(0)), form);
        Assert.Empty(plan.Prepared);

        NarrowWeight Quantized(params int[] shape) =>
            NarrowWeight.Quantize(_samples.Real(DType.Float32, shape).Value, NarrowFormat.ParseForm(form), "weight");

        Value Forward(Value images)
        {
            Term pixels = conv.Conv(images, null, a).Apply(ActivationOps.Relu).Permute([0, 2, 3, 1]);
            Term hidden = dense.Linear(pixels, bias.Value).Apply(TrigonometricOps.Tanh);
            return (Value)(hidden * other.Dequantize().Apply(ReductionOps.Max, new Attributes(("axes", new[] { 1 }))));
        }
    }

    [Theory]
    [MemberData(nameof(NarrowSamples.IntegerForms), MemberType = typeof(NarrowSamples))]
    public void AnEpilogueGetsEveryElementOnce(string form)
    {
        var (weight, _) = _samples.Weight(form, 700, 40);
        NDarray x = _samples.Real(DType.Float32, 150, 40), residual = _samples.Real(DType.Float32, 150, 700);
        Trace trace = Trace.Of([x.Value.Spec], inputs => [(Value)(weight.Linear(inputs[0], null) + residual.Value)]);
        var plan = (CpuPlan)CpuBackend.Instance.CreateCompiler().Compile(trace.Graph, [null, .. trace.Captured]);
        using Workspace workspace = plan.BorrowWorkspace();
        workspace.Bind(0, x.Value);
        workspace.Run();
        Grid.Of(weight.Linear(x.Value, null).AsArray() + residual).AssertMatches(NDarray.Of(workspace.View(0)), form);
        Assert.Single(plan.Steps);
    }

    /// <summary>The result, and the gradients of a weighted sum of it.</summary>
    private static NDarray[] WithGradients(NDarray x, NDarray bias, Func<Term, Term, Term> forward)
    {
        NDarray[] leaves = [NDarray.Of(x.Value.Bare()), NDarray.Of(bias.Value.Bare())];
        Array.ForEach(leaves, leaf => leaf.RequiresGrad = true);
        NDarray y = forward(leaves[0].Value, leaves[1].Value).AsArray();
        (y * new Samples(1).Dense(DType.Float32, [.. y.Shape])).Sum().Backward();
        return [NDarray.Of(y.Value.Bare()), leaves[0].Grad!, leaves[1].Grad!];
    }
}
