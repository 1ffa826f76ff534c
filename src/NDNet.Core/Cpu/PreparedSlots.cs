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
        for (int source = 0; source < sources.Length; source++)
        {
            Sources[source] = slots[source] is null ? null : sources[source];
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
                addresses[source] = slots[source] is not null && sources[source] is { } value ? value.Address : null;
            }

            for (int i = 0; i < values.Length; i++)
            {
                Derive(e, i, mustRun[i], slots, addresses);
            }
        }

        GC.KeepAlive(sources);
        GC.KeepAlive(slots);
    }

    /// <summary>Whether each source is fixed.</summary>
    public bool[] IsFixed { get; }

    /// <summary>The fixed sources that steps read as they are; null for the others.</summary>
    public Value?[] Sources { get; }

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

    private void Derive(Emitter e, int index, bool mustRun, SlotState?[] slots, byte** addresses)
    {
        Derivation derivation = e.Derivations[index];
        for (int slot = derivation.FirstSlot; slot < derivation.EndSlot; slot++)
        {
            if (slots[slot] is { } state)
            {
                addresses[slot] = mustRun ? state.Allocate(e.Slots[slot]) : state.Memory!.Address;
            }
        }

        if (mustRun)
        {
            foreach (Step step in derivation.Steps)
            {
                step.Run(addresses);
            }
        }

        for (int slot = derivation.FirstSlot; slot < derivation.EndSlot; slot++)
        {
            if (slots[slot] is { IsReadByPlan: true } state)
            {
                Keep(slot, state, _values[index], slot - derivation.FirstSlot, e.Slots[slot]);
            }
        }

        foreach (Step step in mustRun ? derivation.Steps : [])
        {
            Array.ForEach(step.Operands, operand => slots[operand.Slot]!.ReleaseAfter(index));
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

        public bool IsReadByPlan => lastReader == int.MaxValue;

        /// <summary>Memory that holds the contents already, and that other threads may be reading.</summary>
        public Region? Memory { get; set; }

        /// <summary>New memory, for a plan to keep.</summary>
        public Region? Fresh { get; private set; }

        /// <summary>Memory for the derivation to fill.</summary>
        public byte* Allocate(long bytes)
        {
            if (IsReadByPlan && Memory is null)
            {
                Fresh = Region.Allocate(bytes);
                return Fresh.Address;
            }

            _scratch = Pool.Take(bytes);
            return _scratch.Address;
        }

        public void ReleaseAfter(int derivation)
        {
            if (derivation == lastReader)
            {
                _scratch?.End();
                _scratch = null;
            }
        }
    }
}
