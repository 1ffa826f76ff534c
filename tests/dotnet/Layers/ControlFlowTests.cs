using NDNet.Cpu;
using NDNet.Graphs;
using NDNet.Layers;
using NDNet.Ops;
using NDNet.Storage;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

public class ControlFlowTests
{
    private static readonly NDarray X = Wave([5, 4]) + 1;

    [Fact]
    public void EagerlyOnlyWhatIsTakenRunsAndAnyLoopHasAGradient()
    {
        NDarray x = ND.Full([], 3.0, DType.Float64);
        x.RequiresGrad = true;
        NDarray power = ND.WhileLoop(y => y < 50, y => y * x, x);
        NDarray chosen = ND.Cond(power > 0, () => 2 * power, () => throw new InvalidOperationException());
        chosen.Backward();
        Assert.Equal((2 * 81, 2 * 4 * 27), (chosen.Item(), x.Grad!.Item()));
        Assert.Equal(9, ND.WhileLoop(y => y < 50, y => y * x, x, maxIterations: 1).Item());
    }

    [Fact]
    public void SeveralArraysGoThroughABranchAndALoop()
    {
        NDarray[] fibonacci = ND.WhileLoop(c => c[0] < 10, c => [c[0] + 1, c[2], c[1] + c[2]], [0, 0, 1]);
        NDarray[] sorted = ND.Cond(fibonacci[1] > fibonacci[2], () => fibonacci[1..], () => [fibonacci[2], fibonacci[1]]);
        Assert.Equal([89, 55], sorted.Select(number => number.Item()));
    }

    [Theory]
    [InlineData(false)]
    [InlineData(true)]
    public void APlanTrainsAndPredictsAsEagerCodeDoes(bool loaded)
    {
        Layer eager = new Refiner().Eval(), planned = loaded ? Load(Saved(new Refiner(), new() { Example = [X] })) : new Refiner();
        List<string> warnings = [];
        var trainer = new Trainer(planned, Losses.CrossEntropy, new SGD(planned.Parameters(), lr: 0.1), new() { OnWarning = warnings.Add });
        var optimizer = new SGD(eager.Parameters(), lr: 0.1);
        foreach (NDarray x in (NDarray[])[X, -X, X])
        {
            optimizer.ZeroGrad();
            NDarray loss = Losses.CrossEntropy(eager.Forward(x), Labels(5));
            loss.Backward();
            optimizer.Step();
            Assert.Equal(loss.Item(), trainer.Step(x, Labels(5)), 1e-5);
            Assert.Equal(eager.Forward(x).Floats(), new Predictor(planned).Run(x).Floats(), (a, b) => Math.Abs(a - b) < 1e-5);
        }

        Assert.Empty(warnings);
    }

    [Fact]
    public void WarmCallsAllocateNothing()
    {
        Layer model = Load(Saved(new Refiner(), new() { Example = [X] }));
        var predictor = new Predictor(model);
        Trainer trainer = TrainerOf(model);
        NDarray into = ND.Zeros<float>([5, 4]), labels = Labels(5);
        foreach (NDarray x in (NDarray[])[X, -X])
        {
            Assert.Equal(0, Allocated(() => predictor.RunInto([x], [into])));
            Assert.Equal(0, Allocated(() => trainer.Step(x, labels)));
        }
    }

    [Fact]
    public void WorkOnWeightsInASubgraphIsDoneInAdvance()
    {
        NDarray weight = Wave([64, 64]), x = Wave([32, 64]);
        Trace trace = Trace.Of([x.Value.Spec], inputs =>
            [ND.WhileLoop(h => h.Sum() < 1e9, h => ND.MatMul(h, ND.Tanh(weight)), NDarray.Of(inputs[0]), maxIterations: 2).Value]);
        var e = Emitter.ForPlan();
        Operand[] sources = Array.ConvertAll(new Subgraph(trace.Graph).Sources, spec => e.Source(spec.DType, Layout.Dense(spec.Shape)));
        Array.ForEach(sources[1..], source => e.Fix(source, number: null));
        _ = new CpuLowering(e, trace.Graph, sources);
        Assert.Equal([TrigonometricOps.Tanh, Products.PackRecipe], e.Derivations.Select(work => work.Recipe).Except(["constant"]));
    }

    [Fact]
    public void SubgraphsAreComparedByStructure()
    {
        Graph first = Traced(x => ND.Exp(x)), again = Traced(x => ND.Exp(x)), other = Traced(x => ND.Sin(x));
        Assert.True(first.Matches(again));
        Assert.Equal(first.Nodes[^1].Attributes.GetHashCode(), again.Nodes[^1].Attributes.GetHashCode());
        Assert.False(first.Matches(other));

        static Graph Traced(Func<NDarray, NDarray> innermost) => Trace.Of([X.Value.Spec], inputs =>
        {
            NDarray x = NDarray.Of(inputs[0]);
            return [ND.WhileLoop(h => h.Sum() < 9, h => ND.Cond(h.Sum() > 0, () => innermost(h), () => x), x).Value];
        }).Graph;
    }

    [Fact]
    public void ALoopKeepsOnlyWhatItsGradientReads()
    {
        Spec[] specs = [new(DType.Float32, [3, 4]), new(DType.Float32, [4, 4])];
        Graph graph = Trace.Of(specs, inputs =>
        {
            NDarray[] x = Array.ConvertAll(inputs, NDarray.Of);
            NDarray[] end = ND.WhileLoop(c => c[0] < 7, c => [c[0] + 1, ND.Tanh(ND.MatMul(c[1], (2 * x[1]).Transpose()) + 1)], [0, x[0]]);
            return [end[1].Sum().Value];
        }).Graph;
        graph = Rewrites.Prune(Rewrites.Differentiate(graph, [1]).Graph);
        Node loop = graph.Nodes.Single(node => node.Op == ControlOps.WhileLoop);

        // The product's input, and the result of tanh.
        int[] residuals = loop.Outputs[ControlOps.WhileLoop.FirstResidual(loop.Attributes)..];
        Assert.Equal([[7, 3, 4], [7, 3, 4]], residuals.Select(id => graph.Specs[id].Shape));
    }
}

/// <summary>From (N, 4) to (N, 4): a loop of three iterations, within a branch.</summary>
internal sealed class Refiner : Layer
{
    private readonly Layer _cell;
    private readonly Layer _shortcut;

    public Refiner()
    {
        ND.Seed(0);
        _cell = AddLayer("cell", new Dense(4, 4));
        _shortcut = AddLayer("shortcut", new Dense(4, 4));
    }

    protected override NDarray Compute(NDarray x) => ND.Cond(
        x.Sum() > 0,
        () => ND.WhileLoop(c => c[0] < 3, c => [c[0] + 1, ND.Tanh(_cell.Forward(c[1]))], [0, x])[1],
        () => _shortcut.Forward(x));
}
