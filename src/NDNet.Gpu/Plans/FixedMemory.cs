using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>The fixed slots that one plan reads: sources, and what derivations make of them, unless an earlier plan has that.</summary>
/// <param name="backend">The device.</param>
/// <param name="values">One for each derivation. While these live, a later plan's derivations are recognized as the same.</param>
internal sealed class FixedMemory(GpuBackend backend, PreparedValue[] values)
{
    public Dictionary<int, DeviceSpan> Slots { get; } = [];

    /// <param name="e">Has the derivations.</param>
    /// <param name="slotBytes">The size of each slot.</param>
    /// <param name="steps">The plan's.</param>
    /// <param name="resident">Gives a fixed source.</param>
    public void Fill(Emitter e, long[] slotBytes, List<Step> steps, Func<int, DeviceSpan> resident)
    {
        HashSet<int> read = [.. FixedSlotsOf(steps)], needed = [.. read];
        var linker = new Linker(backend, slotBytes);
        var frame = new Frame(linker);
        List<Step> missing = [];
        HashSet<int> made = [];
        for (int i = values.Length - 1; i >= 0; i--)
        {
            Derivation derivation = e.Derivations[i];
            int[] slots = [.. Enumerable.Range(derivation.FirstSlot, derivation.EndSlot - derivation.FirstSlot)];
            Region?[] known = Array.ConvertAll(slots, slot => values[i].Recall(slot - derivation.FirstSlot));
            if (slots.Zip(known).Any(each => each.Second is null && needed.Contains(each.First)))
            {
                missing.AddRange(Enumerable.Reverse(derivation.Steps));
                needed.UnionWith(FixedSlotsOf(derivation.Steps));
                made.UnionWith(slots);
                known = Array.ConvertAll(slots, slot => (Region?)backend.AllocateArray(slotBytes[slot]));
            }

            foreach (var (slot, memory) in slots.Zip(known))
            {
                frame.Slots[slot] = memory is null ? default : new(memory);
            }
        }

        foreach (int source in needed.Where(slot => e.Slots[slot] == Emitter.External))
        {
            frame.Slots[source] = resident(source);
        }

        missing.Reverse();
        Instruction[] instructions = linker.Link(missing);
        frame.Begin();
        frame.Run(instructions);
        frame.End();

        // Only now, since a derivation that has failed must not be found.
        foreach (var (derivation, value) in e.Derivations.Zip(values).Where(each => made.Contains(each.First.FirstSlot)))
        {
            for (int slot = derivation.FirstSlot; slot < derivation.EndSlot; slot++)
            {
                value.Remember(slot - derivation.FirstSlot, frame.Slots[slot].Memory);
            }
        }

        foreach (int slot in read)
        {
            Slots[slot] = frame.Slots[slot];
        }

        IEnumerable<int> FixedSlotsOf(List<Step> list) => list.SelectMany(step => step.Operands).Select(x => x.Slot).Where(e.IsFixed);
    }
}
