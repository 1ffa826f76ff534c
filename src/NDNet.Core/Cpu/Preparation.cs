using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Cpu;

/// <summary>
/// Fills the fixed slots of one plan. It runs only the derivations whose results no other plan holds, and gives what those needed
/// on the way back to the pool at once.
/// </summary>
/// <param name="e">Has the slots, of which the first are the sources, and the derivations.</param>
/// <param name="sources">Null for those that are not fixed.</param>
/// <param name="values">What is known of each derivation's results.</param>
internal sealed unsafe class Preparation(Emitter e, Value?[] sources, PreparedValue[] values)
{
    /// <summary>As a reader of a slot: the plan's steps, which come after all the derivations.</summary>
    private const int ThePlan = int.MaxValue;

    /// <summary>Null for a slot that nothing reads.</summary>
    private readonly SlotState?[] _slots = new SlotState?[e.Slots.Count];
    private readonly byte*[] _addresses = new byte*[e.Slots.Count];
    private readonly SharedSource?[] _shared = [.. sources.Select((value, source) => SharedSource.Of(source, value))];
    private readonly List<PreparedSlot> _derived = [];
    private long _shedBytes;
    private bool _modelLives;

    /// <param name="steps">The plan's steps.</param>
    public PreparedSlots Run(List<Step> steps)
    {
        NoteReads(steps, ThePlan);
        Value?[] own = [.. sources.Select((value, source) => IsReadInOwnMemory(source) ? value : null)];
        SharedSource[] shared = [.. _shared.OfType<SharedSource>().Where(source => _slots[source.Source] is not null)];
        Array.ForEach(shared, source => source.Contents.Keep());

        bool[] mustRun = FindMissing();
        for (int source = 0; source < sources.Length; source++)
        {
            _addresses[source] = IsReadInOwnMemory(source) && sources[source] is { } value ? value.Address : null;
        }

        for (int index = 0; index < values.Length; index++)
        {
            Derive(index, mustRun[index]);
        }

        GC.KeepAlive(this);
        return new(Array.ConvertAll(sources, source => source is not null), own, shared, _derived, values);
    }

    private bool IsReadInOwnMemory(int source) => _slots[source] is not null && _shared[source] is null;

    /// <summary>Readers are noted from the last to the first.</summary>
    private void NoteReads(List<Step> steps, int reader)
    {
        foreach (Step step in steps)
        {
            foreach (StepOperand operand in step.Operands)
            {
                _slots[operand.Slot] ??= new(lastReader: reader);
            }
        }
    }

    /// <summary>Whether each derivation must run: the plan, or a later one that runs, reads a result that no other plan holds.</summary>
    private bool[] FindMissing()
    {
        bool[] mustRun = new bool[values.Length];
        for (int index = values.Length - 1; index >= 0; index--)
        {
            mustRun[index] = !Recall(e.Derivations[index], values[index]);
            if (mustRun[index])
            {
                NoteReads(e.Derivations[index].Steps, reader: index);
            }
        }

        return mustRun;
    }

    /// <summary>Takes up what other plans hold of a derivation's results, and says whether that is all that is read.</summary>
    private bool Recall(Derivation derivation, PreparedValue value)
    {
        bool isComplete = true;
        for (int slot = derivation.FirstSlot; slot < derivation.EndSlot; slot++)
        {
            if (_slots[slot] is { } state)
            {
                state.Memory = value.Recall(slot - derivation.FirstSlot);
                isComplete &= state.Memory is not null;
            }
        }

        return isComplete;
    }

    private void Derive(int index, bool mustRun)
    {
        Derivation derivation = e.Derivations[index];
        for (int slot = derivation.FirstSlot; slot < derivation.EndSlot; slot++)
        {
            if (_slots[slot] is { } state)
            {
                _addresses[slot] = mustRun ? state.Allocate(e.Slots[slot]) : state.Memory!.Address;
            }
        }

        if (!mustRun)
        {
            KeepResults(index);
            return;
        }

        int[] used = [.. derivation.Steps.SelectMany(step => step.Operands).Select(operand => operand.Slot).Distinct()];
        SharedSource[] shared = [.. used.Select(_shared.ElementAtOrDefault).OfType<SharedSource>()];
        fixed (byte** addresses = _addresses)
        {
            SharedSource.Run([.. derivation.Steps], addresses, shared, new Region?[shared.Length]);
        }

        KeepResults(index);
        if (shared is [var weight] && _slots[weight.Source]!.IsLastReadBy(index)
            && _slots[derivation.FirstSlot] is { IsReadByPlan: true, Memory: { } packed })
        {
            Reclaim(weight.ShedFor(derivation, packed), weight.Contents.Bytes);
        }

        Array.ForEach(used, slot => _slots[slot]!.ReleaseAfter(index));
    }

    /// <summary>Lists those that the plan reads, and lets later plans find the new ones.</summary>
    private void KeepResults(int index)
    {
        Derivation derivation = e.Derivations[index];
        for (int slot = derivation.FirstSlot; slot < derivation.EndSlot; slot++)
        {
            if (_slots[slot] is not { IsReadByPlan: true } state)
            {
                continue;
            }

            if (state.Memory is null)
            {
                state.Memory = state.Fresh!;
                values[index].Remember(slot - derivation.FirstSlot, state.Memory);
            }

            _derived.Add(new(slot, state.Memory, e.Slots[slot]));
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

    /// <param name="lastReader">The last derivation that reads the slot, or <see cref="ThePlan"/>.</param>
    private sealed class SlotState(int lastReader)
    {
        private Lease? _scratch;

        public bool IsReadByPlan => IsLastReadBy(ThePlan);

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
