using NDNet.Ops;

namespace NDNet.Gpu;

/// <summary>Turns steps into instructions, and numbers their checks.</summary>
/// <param name="backend">The device.</param>
/// <param name="slotBytes">The size of each slot.</param>
internal sealed class Linker(GpuBackend backend, IReadOnlyList<long> slotBytes)
{
    public GpuBackend Backend => backend;

    public IReadOnlyList<long> SlotBytes => slotBytes;

    /// <summary>A check's code is its place here, plus one.</summary>
    public List<Refusal> Checks { get; } = [];

    /// <summary>The names of the ops that run on the processor.</summary>
    public SortedSet<string> Fallbacks { get; } = new(StringComparer.Ordinal);

    public Instruction[] Link(List<Step> steps) =>
        [.. steps.Select(step => step.Kernel is Command command ? command.Link(this, step) : HostStep.Link(this, step))];

    public int AddCheck(Refusal refusal)
    {
        Checks.Add(refusal);
        return Checks.Count;
    }
}
