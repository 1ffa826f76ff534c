using NDNet.Graphs;

namespace NDNet.Cpu;

/// <summary>Runs graphs on the processor, with the kernels that eager calls use.</summary>
internal sealed class CpuBackend : Backend
{
    public static readonly CpuBackend Instance = new();

    private CpuBackend()
    {
    }

    public override string Name => "cpu";

    /// <summary>Each op brings its own kernels for the processor.</summary>
    public override bool Supports(Graph graph, Node node) => true;

    public override PlanCompiler CreateCompiler() => new CpuCompiler();
}
