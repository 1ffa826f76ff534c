using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Cpu;

/// <summary>Lowers a graph for the processor, where two nodes that each use one thread may run side by side.</summary>
internal sealed class CpuLowering : GraphLowering
{
    private readonly Emitter _emitter;

    public CpuLowering(Emitter emitter, Graph graph, Operand[] sources, bool mayNotRun = false)
        : base(emitter, graph, sources, mayNotRun)
    {
        _emitter = emitter;
        var pairing = new Pairing(emitter.Steps);
        foreach (Node node in graph.Nodes)
        {
            pairing.Before(node);
            Spec[] outputs = Emit(node);
            pairing.After(node, node.Op.IsSerial(outputs));
        }

        pairing.Release();
    }

    protected override Operand[] LowerSubgraphs(SubgraphOp op, Attributes a, Operand[] inputs, Spec[] outputs) =>
        new CpuSubgraphLowering(_emitter, op, a, inputs).Lower(outputs);
}
