using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;

namespace NDNet.Cpu;

/// <summary>Lowers a graph to steps, fuses those, prepares the weights that they read, and places the rest in an arena.</summary>
internal sealed class CpuCompiler() : PlanCompiler(CpuBackend.Instance)
{
    private readonly PreparedWeights _weights = new();

    protected override Plan CompileSimplified(Graph graph, Value?[] fixedSources)
    {
        var e = Emitter.ForPlan();
        var lowering = new CpuLowering(e, graph, GraphLowering.DeclareSources(e, graph, fixedSources));
        StepOperand[] outputs = lowering.EmitOutputs();
        List<Step> commit = lowering.EmitCommit();
        HashSet<int> readLater = [.. Array.ConvertAll(outputs, output => output.Slot)];
        commit.ForEach(step => Array.ForEach(step.Operands, operand => readLater.Add(operand.Slot)));
        List<Step> run = StepFusion.Apply(e.Steps, e.Slots, slot => e.IsTemporary(slot) && !readLater.Contains(slot));
        PreparedSlots prepared = new Preparation(e, fixedSources, _weights.Identify(e, fixedSources)).Run([.. run, .. commit]);
        var plan = new CpuPlan(graph, e, run, commit, outputs, prepared);
        WorkspacePool.MakeRoomFor(plan);
        return plan;
    }
}
