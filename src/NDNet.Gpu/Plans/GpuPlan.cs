using System.Collections.Concurrent;
using NDNet.Autograd;
using NDNet.Devices;
using NDNet.Graphs;
using NDNet.Ops;

namespace NDNet.Gpu;

/// <summary>A fixed list of launches, with the place of each temporary in an arena.</summary>
internal sealed class GpuPlan : DevicePlan
{
    /// <summary>Roughly what an instruction takes with its arguments.</summary>
    private const long InstructionBytes = 512;

    private readonly ConcurrentStack<GpuRun> _idle = [];

    /// <param name="graph">What it computes.</param>
    /// <param name="fixedSources">Null for those that each run brings.</param>
    /// <param name="e">Has the slots, of which the first are the sources.</param>
    /// <param name="linker">A new one.</param>
    /// <param name="run">The steps of a run.</param>
    /// <param name="commit">Those of a commit.</param>
    /// <param name="outputs">Where the outputs lie after a run.</param>
    /// <param name="prepared">The memory of the fixed slots.</param>
    public GpuPlan(
        Graph graph, Value?[] fixedSources, Emitter e, Linker linker, List<Step> run, List<Step> commit, StepOperand[] outputs,
        FixedMemory prepared)
        : base(linker.Backend, graph, fixedSources)
    {
        Linker = linker;
        Prepared = prepared;
        OutputPlaces = outputs;
        Instructions = linker.Link(run);
        CommitInstructions = linker.Link(commit);

        Appended = [.. run.SelectMany(step => step.Operands).Where(x => x.IsWritten && x.Slot < Sources.Length).Select(x => x.Slot)];

        List<Step> steps = [.. run, .. commit];
        var arena = new ArenaLayout(steps, e.Slots, e.IsTemporary, kept: outputs);
        IEnumerable<int> used = steps.SelectMany(step => step.Operands).Concat(outputs).Select(operand => operand.Slot);
        Temporaries = [.. used.Where(e.IsTemporary).Distinct().Select(slot => (slot, arena.OffsetOf(slot)))];
        ArenaBytes = arena.Bytes;
        Bytes = InstructionBytes * steps.Count;
    }

    public override long Bytes { get; }

    public override IEnumerable<HeldMemory> Held => Prepared.Slots.Where(each => each.Key >= Sources.Length)
        .Select(each => new HeldMemory(each.Value.Memory, Linker.SlotBytes[each.Key]));

    public override long ArenaBytes { get; }

    public Linker Linker { get; }

    public Instruction[] Instructions { get; }

    public Instruction[] CommitInstructions { get; }

    /// <summary>Those of a run and a commit together.</summary>
    public int Launches => Instructions.Concat(CommitInstructions).Sum(instruction => instruction.Launches);

    /// <summary>Each one's place in the arena.</summary>
    public (int Slot, long Offset)[] Temporaries { get; }

    /// <summary>The sources that a run itself writes to, which are KV caches.</summary>
    public int[] Appended { get; }

    public StepOperand[] OutputPlaces { get; }

    public FixedMemory Prepared { get; }

    public override DeviceRun StartRun()
    {
        GpuRun run = _idle.TryPop(out GpuRun? idle) ? idle : new(this);
        run.TakeMemory();
        return run;
    }

    /// <summary>Keeps a run that has ended for the next caller, with what it has recorded.</summary>
    public void Keep(GpuRun run) => _idle.Push(run);
}
