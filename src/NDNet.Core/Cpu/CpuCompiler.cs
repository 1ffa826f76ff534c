using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Cpu;

/// <summary>Lowers a graph to steps, fuses those, prepares the weights that they read, and places the rest in an arena.</summary>
internal sealed class CpuCompiler() : PlanCompiler(CpuBackend.Instance)
{
    private readonly PreparedWeights _weights = new();

    protected override Plan CompileSimplified(Graph graph, Value?[] fixedSources)
    {
        var e = Emitter.ForPlan();
        var sources = new Operand[graph.Sources.Length];
        for (int source = 0; source < sources.Length; source++)
        {
            Spec spec = graph.Specs[graph.Sources[source]];
            sources[source] = e.Source(spec.DType, Layout.Dense(spec.Shape));
            if (fixedSources[source] is { } value)
            {
                e.Fix(sources[source], spec.Rank == 0 ? value.Item() : null);
            }
        }

        var lowering = new GraphLowering(e, graph, sources);
        var outputs = new StepOperand[graph.Outputs.Length];
        for (int i = 0; i < outputs.Length; i++)
        {
            outputs[i] = InArena(e, lowering.OperandOf(graph.Outputs[i]));
        }

        List<Step> commit = [.. lowering.Commit];
        HashSet<int> updated = graph.Updated();
        for (int source = 0; source < sources.Length; source++)
        {
            if (updated.Contains(graph.Sources[source]))
            {
                commit.AddRange(CommitState(e, sources[source], lowering.OperandOf(graph.Sources[source])));
            }
        }

        HashSet<int> readLater = [.. Array.ConvertAll(outputs, output => output.Slot)];
        commit.ForEach(step => Array.ForEach(step.Operands, operand => readLater.Add(operand.Slot)));
        List<Step> run = StepFusion.Apply(e.Steps, e.Slots, slot => e.IsTemporary(slot) && !readLater.Contains(slot));
        var plan = new CpuPlan(graph, e, run, commit, outputs, _weights.Prepare(e, fixedSources, [.. run, .. commit]));
        WorkspacePool.MakeRoomFor(plan);
        return plan;
    }

    /// <summary>An output as row-major memory of the plan's own, which later changes to a source do not reach.</summary>
    private static StepOperand InArena(Emitter e, Operand output)
    {
        output = e.IsTemporary(output.Slot) ? e.Arrange(output) : e.Clone(output);
        return new(output.Slot, output.ByteOffset, IsWritten: false);
    }

    /// <summary>The steps that replace a source. Its next value must not be another source, which may be replaced first.</summary>
    private static List<Step> CommitState(Emitter e, Operand source, Operand next)
    {
        next = e.IsTemporary(next.Slot) ? next : e.Clone(next);
        return e.Capture(() => e.Copy(source, next));
    }
}
