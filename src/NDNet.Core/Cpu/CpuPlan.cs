using NDNet.Graphs;
using NDNet.Ops;

namespace NDNet.Cpu;

/// <summary>
/// A fixed list of kernel runs. Each finds its operands through a table of addresses, which holds the sources, the arena, each
/// output that fills a temporary of its own, and the prepared weights. Sources and outputs are row-major.
/// </summary>
internal sealed unsafe class CpuPlan : Plan
{
    /// <summary>Roughly what a step takes with its kernel, and what each operand adds.</summary>
    private const long StepBytes = 320, OperandBytes = 64;

    private readonly PreparedSlots _prepared;

    /// <param name="graph">What it computes.</param>
    /// <param name="e">Has the slots, of which the first are the sources.</param>
    /// <param name="run">The steps of a run.</param>
    /// <param name="commit">Those of a commit.</param>
    /// <param name="outputs">Where the outputs lie after a run.</param>
    /// <param name="prepared">The memory of the fixed slots.</param>
    public CpuPlan(Graph graph, Emitter e, List<Step> run, List<Step> commit, StepOperand[] outputs, PreparedSlots prepared)
        : base(graph)
    {
        _prepared = prepared;
        var arena = new ArenaLayout([.. run, .. commit], e.Slots, e.IsTemporary, kept: outputs);
        ArenaBytes = arena.Bytes;

        // Zero for a slot that has no entry of its own, and is no source.
        int[] entries = new int[e.Slots.Count];
        int count = ArenaEntry + 1;
        Redirectable = new long?[outputs.Length];
        for (int i = 0; i < outputs.Length; i++)
        {
            int slot = outputs[i].Slot;
            if (entries[slot] == 0 && e.Slots[slot] == Outputs[i].Bytes)
            {
                entries[slot] = count++;
                Redirectable[i] = arena.OffsetOf(slot);
            }
        }

        prepared.Derived.ForEach(derived => entries[derived.Slot] = count++);
        Addresses = new byte*[count];
        prepared.Derived.ForEach(derived => Addresses[entries[derived.Slot]] = derived.Memory.Address);
        for (int source = 0; source < Sources.Length; source++)
        {
            Addresses[source] = prepared.Sources[source] is { } value ? value.Address : null;
        }

        Func<StepOperand, StepOperand> toTable = ToTable;
        Steps = [.. run.ConvertAll(step => step.Relocate(toTable))];
        CommitSteps = [.. commit.ConvertAll(step => step.Relocate(toTable))];
        OutputPlaces = Array.ConvertAll(outputs, ToTable);
        HashSet<int> written = graph.Written();
        Written = Array.FindAll(Storage.Axes.Range(Sources.Length), source => written.Contains(graph.Sources[source]));
        Bytes = BytesOf(Steps) + BytesOf(CommitSteps) + OperandBytes * count;

        StepOperand ToTable(StepOperand operand) =>
            operand.Slot < Sources.Length ? operand
            : entries[operand.Slot] > 0 ? operand with { Slot = entries[operand.Slot] }
            : operand with { Slot = ArenaEntry, Offset = arena.OffsetOf(operand.Slot) + operand.Offset };
    }

    public override long Bytes { get; }

    public override IEnumerable<HeldMemory> Held => Prepared.Select(slot => new HeldMemory(slot.Memory, slot.Bytes));

    public override long ArenaBytes { get; }

    public Step[] Steps { get; }

    public Step[] CommitSteps { get; }

    /// <summary>The table as each run starts: the addresses of what is fixed, and null for the rest.</summary>
    public byte*[] Addresses { get; }

    /// <summary>The arena's entry in the table.</summary>
    public int ArenaEntry => Sources.Length;

    /// <summary>Each output's entry in the table, and its offset from that.</summary>
    public StepOperand[] OutputPlaces { get; }

    /// <summary>For an output with an entry of its own, which can point at the caller's memory: its place in the arena otherwise.</summary>
    public long?[] Redirectable { get; }

    /// <summary>The sources that a commit writes to.</summary>
    public int[] Written { get; }

    /// <summary>The fixed sources whose addresses each run finds anew.</summary>
    public SharedSource[] Shared => _prepared.Shared;

    /// <summary>The weights in the forms that the steps read, which other plans share.</summary>
    public IReadOnlyList<PreparedSlot> Prepared => _prepared.Derived;

    public static long BytesOf(Step[] steps)
    {
        long bytes = 0;
        foreach (Step step in steps)
        {
            bytes += StepBytes + OperandBytes * step.Operands.Length + step.Kernel.TableBytes;
        }

        return bytes;
    }

    public override bool IsFixed(int source) => _prepared.IsFixed[source];

    public override Workspace BorrowWorkspace() => WorkspacePool.Borrow(this);
}
