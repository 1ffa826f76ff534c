using NDNet.Ops;

namespace NDNet.Gpu;

/// <summary>
/// Joins steps that do not depend on each other: elementwise work of one shape into one kernel, and then launches of one program,
/// such as the updates of many parameters, into one launch. A batch runs where its last step did.
/// </summary>
internal sealed class Batching
{
    /// <summary>A batch that reads more temporary memory than this does not wait for other steps, which could reuse that.</summary>
    private const long WaitingBytes = 4 << 20;

    private readonly GpuEmitter _e;
    private readonly List<Batch?> _batches = [];
    private readonly Dictionary<string, Batch> _latest = [];
    private readonly Dictionary<int, List<(Batch Batch, Access Access)>> _accesses = [];

    private Batching(GpuEmitter e) => _e = e;

    public static List<Step> Apply(GpuEmitter e, List<Step> steps)
    {
        DeviceLimits limits = e.Limits;
        steps = new Batching(e).Gather(steps, step => step.Kernel is MapCommand map ? KeyOf(map) : null, batch =>
        {
            var kernel = new FusedKernel([.. batch.SelectMany(step => ((MapCommand)step.Kernel).Assignments)], batch[^1].Origin);
            return kernel.Fits(limits) ? kernel.ToStep(limits) : null;
        });

        steps = steps.ConvertAll(step => step.Kernel is MapCommand map ? map.ToLaunch(limits).ToStep(step.Origin) : step);
        return new Batching(e).Gather(
            steps,
            step => step.Kernel is Launch { Kernel.IsBatchable: true } launch ? launch.Program(DType.Int32, limits) : null,
            batch => new LaunchBatch([.. batch]) is var launch && launch.Fits(limits) ? launch.ToStep() : null);
    }

    /// <summary>Maps with the same key go through their results in the same order.</summary>
    private static string KeyOf(MapCommand map) =>
        $"{map.Assignments[0].To.Shape} {string.Join(' ', map.Assignments[0].To.Layout.Order())}";

    /// <summary>Only generated and batchable kernels are known to stay within the views that they are given.</summary>
    private static IEnumerable<Access> AccessesOf(Step step) => step.Kernel switch
    {
        MapCommand map => map.Arrays.Select(Access.Of),
        Launch { Kernel.IsBatchable: true } launch => launch.Arrays.Select(Access.Of),
        _ => step.Operands.Select(operand => new Access(operand.Slot, 0, long.MaxValue, operand.IsWritten)),
    };

    /// <param name="steps">In the order in which they run.</param>
    /// <param name="keyOf">The same for steps that can be joined; null for one that stays alone.</param>
    /// <param name="join">The step that does the work of some; null if they are too many.</param>
    private List<Step> Gather(List<Step> steps, Func<Step, string?> keyOf, Func<List<Step>, Step?> join)
    {
        foreach (Step step in steps)
        {
            Access[] accesses = [.. AccessesOf(step)];
            Array.ForEach(accesses, CloseConflicts);
            string? key = keyOf(step);
            Batch? batch = key is null ? null : _latest.GetValueOrDefault(key);
            if (batch is { IsOpen: true } && (batch.ReadBytes <= WaitingBytes || batch.Index == _batches.Count - 1)
                && join([.. batch.Steps, step]) is { } joined)
            {
                _batches[batch.Index] = null;
                batch.Joined = joined;
            }
            else
            {
                batch?.IsOpen = false;
                batch = new() { Joined = step };
            }

            batch.Steps.Add(step);
            batch.Index = _batches.Count;
            _batches.Add(batch);
            if (key is not null)
            {
                _latest[key] = batch;
                Array.ForEach(accesses, access => Note(batch, access));
            }
        }

        return [.. _batches.OfType<Batch>().Select(batch => batch.Joined)];
    }

    private void Note(Batch batch, Access access)
    {
        _accesses.TryAdd(access.Slot, []);
        _accesses[access.Slot].Add((batch, access));
        batch.ReadBytes += !access.IsWritten && _e.IsTemporary(access.Slot) ? _e.Slots[access.Slot] : 0;
    }

    private void CloseConflicts(Access access)
    {
        List<(Batch Batch, Access Access)> earlier = _accesses.GetValueOrDefault(access.Slot, []);
        earlier.ForEach(each => each.Batch.IsOpen &= !each.Access.ConflictsWith(access));
        earlier.RemoveAll(each => !each.Batch.IsOpen);
    }

    /// <summary>The bytes of a slot between which a step reads or writes.</summary>
    private readonly record struct Access(int Slot, long Start, long End, bool IsWritten)
    {
        public static Access Of((Operand Array, bool IsWritten) use)
        {
            var (start, end) = use.Array.Layout.Extent();
            int size = Storage.DTypes.Size(use.Array.DType);
            return new(use.Array.Slot, start * size, end * size, use.IsWritten);
        }

        public bool ConflictsWith(Access other) => (IsWritten || other.IsWritten) && Start < other.End && other.Start < End;
    }

    private sealed class Batch
    {
        public List<Step> Steps { get; } = [];

        public required Step Joined { get; set; }

        public int Index { get; set; }

        public long ReadBytes { get; set; }

        public bool IsOpen { get; set; } = true;
    }
}
