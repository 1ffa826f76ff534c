using NDNet.Gpu;
using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Tests.Structure;

namespace NDNet.Tests.Gpu;

public class GpuCatalogueTests
{
    [Fact]
    public void OnlyFactorizationsQuantizingAndShapesThatDependOnDataLackALowering()
    {
        IEnumerable<Op> lacking = EveryOp().Where(op => op is not (SubgraphOp or GradOp or LinalgOp) && !Lowerings.All.Has(op));
        Assert.Equal(["check", "non_max_suppression", "nonzero", "positions", "quantize"], lacking.Select(op => op.Name).Order());
    }

    [Fact]
    public void NoKindOfOpIsOverlooked()
    {
        HashSet<string> found = [.. EveryOp().Select(op => op.GetType().Name)];
        Assert.All(
            typeof(Op).Assembly.GetTypes().Where(type => type.IsAssignableTo(typeof(Op)) && type.IsSealed),
            type => Assert.Contains(type.Name, found));
    }

    /// <summary>Those in static fields, those that fusion makes, and the backward and fused ops that any of them holds.</summary>
    private static HashSet<Op> EveryOp()
    {
        HashSet<Op> ops = [];
        Stack<Op> waiting = new([.. OpCatalogueTests.Defined, new FoldedNormOp(LinearOps.Linear), new FoldedNormOp(ConvolutionOps.Conv2D)]);
        while (waiting.TryPop(out Op? op))
        {
            for (Type? type = ops.Add(op) ? op.GetType() : null; type is not null; type = type.BaseType)
            {
                type.GetFields(Uses.Declared).Select(field => field.GetValue(op)).OfType<Op>().ToList().ForEach(waiting.Push);
            }
        }

        return ops;
    }
}
