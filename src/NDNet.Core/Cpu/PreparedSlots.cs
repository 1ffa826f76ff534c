using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Cpu;

/// <summary>The memory of a slot that was filled in advance.</summary>
internal sealed record PreparedSlot(int Slot, Region Memory);

/// <summary>
/// The fixed memory that one plan's steps read. It runs only the derivations whose results no other plan holds, and gives what
/// those needed on the way back to the pool at once.
/// </summary>
internal sealed unsafe class PreparedSlots
{
    /// <summary>While these live, a later plan's derivations are recognized as the same.</summary>
    private readonly PreparedValue[] _values;
    private long _shedBytes;
    private bool _modelLives;

    /// <param name="e">Has the slots, of which the first are the sources, and the derivations.</param>
    /// <param name="sources">Null for those that are not fixed.</param>
    /// <param name="values">What is known of each derivation's results.</param>
    /// <param name="steps">The plan's steps.</param>
    public PreparedSlots(Emitter e, Value?[] sources, PreparedValue[] values, List<Step> steps)
    {
        _values = values;
        var slots = new SlotState?[e.Slots.Count];
        steps.ForEach(step => NoteReads(step, slots, reader: int.MaxValue));
        IsFixed = Array.ConvertAll(sources, source => source is not null);
        Sources = new Value?[sources.Length];
        SharedSource?[] shared = [.. sources.Select((value, source) => SharedSource.Of(source, value))];
        Shared = [.. shared.OfType<SharedSource>().Where(source => slots[source.Source] is not null)];
        Array.ForEach(Shared, source => source.Contents.Keep());
        for (int source = 0; source < sources.Length; source++)
        {
            Sources[source] = slots[source] is null || shared[source] is not null ? null : sources[source];
        }

        bool[] mustRun = new bool[values.Length];
        for (int i = values.Length - 1; i >= 0; i--)
        {
            mustRun[i] = !Recall(e.Derivations[i], values[i], slots);
            if (mustRun[i])
            {
                e.Derivations[i].Steps.ForEach(step => NoteReads(step, slots, reader: i));
            }
        }

        fixed (byte** addresses = new byte*[slots.Length])
        {
            for (int source = 0; source < sources.Length; source++)
            {
                bool isReadInPlace = slots[source] is not null && shared[source] is null;
                addresses[source] = isReadInPlace && sources[source] is { } value ? value.Address : null;
            }

            for (int i = 0; i < values.Length; i++)
            {
                Derive(e, i, mustRun[i], slots, shared, addresses);
            }
        }

        GC.KeepAlive(sources);
        GC.KeepAlive(slots);
    }

    /// <summary>Whether each source is fixed.</summary>
    public bool[] IsFixed { get; }

    /// <summary>The fixed sources that steps read as they are, in memory of their own; null for the others.</summary>
    public Value?[] Sources { get; }

    /// <summary>Those that steps read as they are, in memory that a model may share.</summary>
    public SharedSource[] Shared { get; }

    public List<PreparedSlot> Derived { get; } = [];

    /// <summary>How much of that memory no other plan had made.</summary>
    public long NewBytes { get; private set; }

    /// <summary>Readers are noted from the last to the first.</summary>
    private static void NoteReads(Step step, SlotState?[] slots, int reader)
    {
        foreach (StepOperand operand in step.Operands)
        {
            slots[operand.Slot] ??= new(lastReader: reader);
        }
    }

    /// <summary>Takes up what other plans hold of a derivation's results, and says whether that is all that is read.</summary>
    private static bool Recall(Derivation derivation, PreparedValue value, SlotState?[] slots)
    {
        bool isComplete = true;
        for (int slot = derivation.FirstSlot; slot < derivation.EndSlot; slot++)
        {
            if (slots[slot] is { } state)
            {
                state.Memory = value.Recall(slot - derivation.FirstSlot);
                isComplete &= state.Memory is not null;
            }
        }

        return isComplete;
    }

    private static SharedSource[] SharedInputs(Derivation derivation, SharedSource?[] sources) =>
    [
        .. derivation.Steps.SelectMany(step => step.Operands).Select(operand => operand.Slot).Distinct()
            .Select(sources.ElementAtOrDefault).OfType<SharedSource>(),
    ];

    private void Derive(Emitter e, int index, bool mustRun, SlotState?[] slots, SharedSource?[] sources, byte** addresses)
    {
        Derivation derivation = e.Derivations[index];
        for (int slot = derivation.FirstSlot; slot < derivation.EndSlot; slot++)
        {
            if (slots[slot] is { } state)
            {
                addresses[slot] = mustRun ? state.Allocate(e.Slots[slot]) : state.Memory!.Address;
            }
        }

        SharedSource[] shared = mustRun ? SharedInputs(derivation, sources) : [];
        if (mustRun)
        {
            SharedSource.Run([.. derivation.Steps], addresses, shared, new Region?[shared.Length]);
        }

        for (int slot = derivation.FirstSlot; slot < derivation.EndSlot; slot++)
        {
            if (slots[slot] is { IsReadByPlan: true } state)
            {
                Keep(slot, state, _values[index], slot - derivation.FirstSlot, e.Slots[slot]);
            }
        }

        if (shared is [var weight] && slots[weight.Source]!.IsLastReadBy(index) && derivation.EndSlot > derivation.FirstSlot
            && slots[derivation.FirstSlot] is { IsReadByPlan: true, Memory: { } packed })
        {
            Reclaim(weight.ShedFor(derivation, packed), weight.Contents.Bytes);
        }

        foreach (Step step in mustRun ? derivation.Steps : [])
        {
            Array.ForEach(step.Operands, operand => slots[operand.Slot]!.ReleaseAfter(index));
        }
    }

    /// <summary>
    /// Frees the plain weights as the packed ones grow, so that they are never all there together. If a collection shows that a model
    /// still holds them, there is no need for another.
    /// </summary>
    private void Reclaim(WeakReference<Region>? plain, long bytes)
    {
        if (plain is null || _modelLives)
        {
            return;
        }

        _shedBytes += bytes;
        if (Ledger.Reclaim(_shedBytes))
        {
            _shedBytes = 0;
            _modelLives = plain.TryGetTarget(out _);
        }
    }

    private void Keep(int slot, SlotState state, PreparedValue value, int place, long bytes)
    {
        if (state.Memory is null)
        {
            state.Memory = state.Fresh!;
            value.Remember(place, state.Memory);
            NewBytes += bytes;
        }

        Derived.Add(new(slot, state.Memory));
    }

    /// <param name="lastReader">The last derivation that reads the slot, or a number past them all for the plan's steps.</param>
    private sealed class SlotState(int lastReader)
    {
        private Lease? _scratch;

        public bool IsReadByPlan => IsLastReadBy(int.MaxValue);

        /// <summary>Memory that holds the contents already, and that other threads may be reading.</summary>
        public Region? Memory { get; set; }

        /// <summary>New memory, for a plan to keep.</summary>
        public Region? Fresh { get; private set; }

        public bool IsLastReadBy(int derivation) => derivation == lastReader;

        /// <summary>Memory for the derivation to fill.</summary>
        public byte* Allocate(long bytes)
        {
            if (IsReadByPlan && Memory is null)
            {
                Fresh = Region.AllocateUnpooled(bytes);
                return Fresh.Address;
            }

            _scratch = Pool.Take(bytes);
            return _scratch.Address;
        }

        public void ReleaseAfter(int derivation)
        {
            if (IsLastReadBy(derivation))
            {
                _scratch?.End();
                _scratch = null;
            }
        }
    }
}
