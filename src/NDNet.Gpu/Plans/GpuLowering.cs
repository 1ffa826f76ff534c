using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>Lowers a graph for a device.</summary>
internal sealed class GpuLowering : GraphLowering
{
    private readonly GpuEmitter _emitter;

    public GpuLowering(GpuEmitter emitter, Graph graph, Operand[] sources, bool mayNotRun = false)
        : base(emitter, graph, sources, mayNotRun)
    {
        _emitter = emitter;
        foreach (Node node in graph.Nodes)
        {
            _ = Emit(node);
        }
    }

    protected override Operand[] LowerSubgraphs(SubgraphOp op, Attributes a, Operand[] inputs, Spec[] outputs) =>
        new GpuSubgraphLowering(_emitter, op, a, inputs).Lower(outputs);
}
