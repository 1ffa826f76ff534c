using NDNet.Autograd;
using NDNet.Devices;
using NDNet.Graphs;
using NDNet.Ops;

namespace NDNet.Gpu;

/// <summary>Lowers a graph to steps, prepares the weights that they read, and compiles their kernels.</summary>
internal sealed class GpuCompiler(GpuBackend backend) : DeviceCompiler(backend)
{
    private readonly GpuBackend _backend = backend;
    private readonly PreparedWeights _weights = new();

    protected override Plan CompileSimplified(Graph graph, Value?[] fixedSources)
    {
        var e = new GpuEmitter(_backend);
        var lowering = new GpuLowering(e, graph, GraphLowering.DeclareSources(e, graph, fixedSources));
        StepOperand[] outputs = lowering.EmitOutputs();
        List<Step> commit = StepPasses.Apply(e, lowering.EmitCommit(), isLocal: _ => false);
        HashSet<int> kept = [.. commit.SelectMany(step => step.Operands).Concat(outputs).Select(operand => operand.Slot)];
        List<Step> run = StepPasses.Apply(e, e.Steps, slot => e.IsTemporary(slot) && !kept.Contains(slot));

        long[] slotBytes = [.. e.Slots.Select((bytes, slot) => bytes == Emitter.External ? graph.Specs[graph.Sources[slot]].Bytes : bytes)];
        var prepared = new FixedMemory(_backend, _weights.Identify(e, fixedSources));
        prepared.Fill(e, slotBytes, [.. run, .. commit], source => Resident(fixedSources[source]!));
        return new GpuPlan(graph, fixedSources, e, new(_backend, slotBytes), run, commit, outputs, prepared);
    }
}
