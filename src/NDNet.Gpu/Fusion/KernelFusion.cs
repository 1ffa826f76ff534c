using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>
/// Joins steps along the flow of data. A step takes over the kernel that makes one of its inputs, if it reads each element of that
/// once. If it reads a broadcast or a part, and the elements are cheap, it computes them again. A kernel that is taken over moves
/// down to its reader, so it is open to that only until another step reads one of its results or writes to one of its arrays.
/// </summary>
internal sealed class KernelFusion
{
    /// <summary>The most expressions that a reader computes again.</summary>
    private const int Cheap = 24;

    private readonly GpuEmitter _e;
    private readonly List<Entry> _entries = [];
    private readonly Dictionary<int, int> _lastReads = [], _writes = [];
    private readonly Dictionary<int, Entry> _makers = [];
    private readonly Dictionary<int, List<Entry>> _users = [];
    private readonly Predicate<int> _isLocal;

    private KernelFusion(GpuEmitter e, List<Step> steps, Predicate<int> isLocal)
    {
        _e = e;
        _isLocal = isLocal;
        foreach (var (index, step) in steps.Index())
        {
            foreach (StepOperand operand in step.Operands)
            {
                if (operand.IsWritten)
                {
                    _writes[operand.Slot] = _writes.GetValueOrDefault(operand.Slot) + 1;
                }
                else
                {
                    _lastReads[operand.Slot] = index;
                }
            }
        }
    }

    /// <param name="e">Has the slots.</param>
    /// <param name="steps">In the order in which they run.</param>
    /// <param name="isLocal">Whether a slot is a temporary that nothing reads after these steps.</param>
    public static List<Step> Apply(GpuEmitter e, List<Step> steps, Predicate<int> isLocal)
    {
        var fusion = new KernelFusion(e, steps, isLocal);
        steps.ForEach(fusion.Add);
        return [.. fusion._entries.Select(entry => entry.Kernel?.ToStep(e.Limits) ?? entry.Step).OfType<Step>()];
    }

    private static bool IsDense(Operand x) => x.Layout.Offset == 0 && x.Layout.IsDense(x.Layout.Order());

    private void Add(Step step)
    {
        foreach (StepOperand written in step.Operands.Where(operand => operand.IsWritten))
        {
            _users.Remove(written.Slot, out List<Entry>? users);
            users?.ForEach(user => user.IsOpen = false);
        }

        Entry entry = step.Kernel switch
        {
            MapCommand map => new() { Kernel = JoinInputs(new(map.Assignments, step.Origin), step) },
            Launch launch => EntryFor(JoinLoads(launch), step.Origin),
            _ => new() { Step = step },
        };

        foreach (StepOperand operand in entry.Kernel?.Operands ?? entry.Step!.Operands)
        {
            OpenMakerOf(operand.Slot)?.IsOpen = false;
        }

        entry.Index = _entries.Count;
        _entries.Add(entry);
        Open(entry);
    }

    private void Open(Entry entry)
    {
        entry.IsOpen = entry.Kernel is not null;
        foreach (StepOperand operand in entry.Kernel?.Operands ?? [])
        {
            _users.TryAdd(operand.Slot, []);
            _users[operand.Slot].Add(entry);
            if (operand.IsWritten)
            {
                _makers[operand.Slot] = entry;
            }
        }
    }

    private Entry? OpenMakerOf(int slot) => _makers.GetValueOrDefault(slot) is { IsOpen: true } maker ? maker : null;

    /// <summary>Whether a step after the current one reads a slot. One that nothing reads may be written for the sake of a check.</summary>
    private bool IsNeeded(int slot) =>
        !_isLocal(slot) || _writes[slot] > 1 || _lastReads.GetValueOrDefault(slot, int.MaxValue) > _entries.Count;

    /// <summary>Whether an array is all of a temporary that only one step writes, so that it holds just what that step computes.</summary>
    private bool IsWhole(Operand x) => _writes.GetValueOrDefault(x.Slot) == 1 && _e.Slots[x.Slot] == x.Spec.Bytes && IsDense(x);

    private Entry EntryFor(Launch launch, Op? origin)
    {
        int parameter = Array.FindIndex(
            Axes.Range(launch.Arguments.Length),
            place => launch.JoinableArray(place) is { } array && IsWhole(array) && launch.Stores(place));
        return parameter < 0
            ? new() { Step = launch.ToStep(origin) }
            : new() { Kernel = FusedKernel.Of(new(launch, parameter, launch.JoinableArray(parameter)!.Value), origin) };
    }

    /// <summary>The latest maker comes first, since a kernel can be the epilogue of only one launch.</summary>
    private FusedKernel JoinInputs(FusedKernel reader, Step step)
    {
        Entry[] makers = [.. step.Operands.Select(operand => OpenMakerOf(operand.Slot)).OfType<Entry>().Distinct()];
        return makers.OrderByDescending(maker => maker.Index).Aggregate(reader, (kernel, maker) => TryJoin(kernel, maker) ?? kernel);
    }

    private FusedKernel? TryJoin(FusedKernel reader, Entry entry)
    {
        FusedKernel maker = entry.Kernel!;
        HashSet<int> made = [.. maker.Operands.Where(operand => operand.IsWritten).Select(operand => operand.Slot)];
        Load[] loads = [.. reader.Expressions.OfType<Load>().Where(load => made.Contains(load.View.Slot))];
        if (!Array.TrueForAll(loads, load => maker.ResultIn(load.View) is { } result && IsWhole(result.To)))
        {
            return null;
        }

        bool takesOver = loads[0].View.Shape.Size == maker.Shape.Size && IsDense(loads[0].View);
        FusedKernel wanted = takesOver ? maker : maker.Keep(slot => Array.Exists(loads, load => load.View.Slot == slot));
        bool mayJoin = takesOver ? maker.Anchor is null || reader.Anchor is null : CanRepeat(maker, wanted);
        if (!mayJoin || wanted.SeenThrough(loads) is not { } seen)
        {
            return null;
        }

        FusedKernel joined = reader.Replace(leaf => leaf is Load load && made.Contains(load.View.Slot)
            ? seen.ResultIn(load.View)!.Value.Value
            : leaf);
        if (takesOver)
        {
            Assignment[] assignments = [.. joined.Assignments, .. seen.Keep(IsNeeded).Assignments];
            joined = (seen.Anchor is null ? joined : seen) with { Assignments = assignments };
        }

        if (!joined.Fits(_e.Limits))
        {
            return null;
        }

        entry.Reduce(takesOver ? null : maker.Keep(IsNeeded));
        return joined;
    }

    /// <summary>
    /// Whether a reader may compute a part of a kernel again. The kernel must leave its inputs as they are, and its positions must
    /// fit a narrow index.
    /// </summary>
    private bool CanRepeat(FusedKernel maker, FusedKernel part) => maker is { Anchor: null, HasChecks: false, Shape.Size: <= int.MaxValue }
        && part.Expressions.Count <= Cheap
        && Array.TrueForAll(maker.Assignments, each => IsWhole(each.To) && maker.Operands.Count(x => x.Slot == each.To.Slot) == 1);

    private Launch JoinLoads(Launch launch)
    {
        foreach (int parameter in Axes.Range(launch.Arguments.Length).Where(launch.Loads).ToArray())
        {
            launch = TryJoin(launch, parameter) ?? launch;
        }

        return launch;
    }

    /// <summary>Checks, and results that later steps read, can join only a kernel that loads each element exactly once.</summary>
    private Launch? TryJoin(Launch launch, int parameter)
    {
        if (launch.JoinableArray(parameter) is not { } array || !IsWhole(array)
            || OpenMakerOf(array.Slot) is not { Kernel: { Anchor: null } maker } entry
            || maker.ResultIn(array) is not { } element || !IsWhole(element.To)
            || launch.Operands.Count(operand => OpenMakerOf(operand.Slot) == entry) > 1
            || maker.ArgumentBytes + launch.ArgumentBytes > _e.Limits.ArgumentBytes)
        {
            return null;
        }

        Assignment[] others = maker.Keep(IsNeeded).Assignments;
        if ((others.Length > 0 || maker.HasChecks) && !launch.LoadsOnce(parameter))
        {
            return null;
        }

        entry.Reduce(null);
        return JoinedCode.Load(launch, parameter, element, others, _e.Limits);
    }

    /// <summary>A place in the new list: a kernel that may yet be fused, another step, or nothing any more.</summary>
    private sealed class Entry
    {
        public FusedKernel? Kernel { get; set; }

        public Step? Step { get; init; }

        public int Index { get; set; }

        public bool IsOpen { get; set; }

        /// <summary>Leaves only what a reader has not taken.</summary>
        public void Reduce(FusedKernel? rest)
        {
            Kernel = rest is { Assignments.Length: > 0 } ? rest : null;
            IsOpen = Kernel is not null;
        }
    }
}
