using NDNet.Ops;

namespace NDNet.Graphs;

/// <summary>Places temporaries in one block of memory, so that those whose lifetimes do not meet share it.</summary>
internal sealed class ArenaLayout
{
    private const long Alignment = 64;

    /// <summary>Gaps further down the list are not searched, which keeps planning linear where a long plan has left many.</summary>
    private const int GapsSearched = 256;

    private readonly Dictionary<int, Temporary> _temporaries = [];

    /// <summary>In the order of their places.</summary>
    private readonly List<Gap> _gaps = [];

    /// <param name="steps">In the order in which they run.</param>
    /// <param name="slots">The size of each slot.</param>
    /// <param name="isTemporary">Which slots to place.</param>
    /// <param name="kept">The operands that live to the end.</param>
    public ArenaLayout(List<Step> steps, List<long> slots, Predicate<int> isTemporary, StepOperand[] kept)
    {
        for (int step = 0; step < steps.Count; step++)
        {
            NoteUses(steps[step].Operands, step);
        }

        NoteUses(kept, steps.Count);
        for (int step = 0; step < steps.Count; step++)
        {
            Place(steps[step].Operands);
            FreeAfter(steps[step].Operands, step);
        }

        Place(kept);

        void NoteUses(StepOperand[] operands, int step)
        {
            foreach (StepOperand operand in operands)
            {
                if (_temporaries.TryGetValue(operand.Slot, out Temporary? known))
                {
                    known.LastUse = step;
                }
                else if (isTemporary(operand.Slot))
                {
                    _temporaries[operand.Slot] = new((slots[operand.Slot] + Alignment - 1) & -Alignment) { LastUse = step };
                }
            }
        }
    }

    /// <summary>The size of the block, a multiple of 64.</summary>
    public long Bytes { get; private set; }

    public long OffsetOf(int slot) => _temporaries[slot].Offset;

    private void Place(StepOperand[] operands)
    {
        foreach (StepOperand operand in operands)
        {
            if (_temporaries.TryGetValue(operand.Slot, out Temporary? temporary) && !temporary.IsPlaced)
            {
                temporary.Offset = temporary.Bytes > 0 ? Take(temporary.Bytes) : 0;
                temporary.IsPlaced = true;
            }
        }
    }

    private void FreeAfter(StepOperand[] operands, int step)
    {
        foreach (StepOperand operand in operands)
        {
            if (_temporaries.TryGetValue(operand.Slot, out Temporary? temporary) && temporary.LastUse == step && temporary.Bytes > 0)
            {
                Free(temporary.Offset, temporary.Offset + temporary.Bytes);
                temporary.LastUse = -1;
            }
        }
    }

    /// <summary>Takes the smallest gap that fits, or else grows the block.</summary>
    private long Take(long bytes)
    {
        int best = -1;
        for (int i = Math.Max(_gaps.Count - GapsSearched, 0); i < _gaps.Count; i++)
        {
            if (_gaps[i].Bytes >= bytes && (best < 0 || _gaps[i].Bytes < _gaps[best].Bytes))
            {
                best = i;
            }
        }

        if (best < 0)
        {
            best = Grow(bytes);
        }

        Gap gap = _gaps[best];
        gap.Start += bytes;
        if (gap.Bytes == 0)
        {
            _gaps.RemoveAt(best);
        }

        return gap.Start - bytes;
    }

    /// <summary>Makes a gap of this size at the end of the block, from the one that is there if there is one.</summary>
    private int Grow(long bytes)
    {
        if (_gaps.Count == 0 || _gaps[^1].End != Bytes)
        {
            _gaps.Add(new(Bytes, Bytes));
        }

        Bytes = checked(_gaps[^1].Start + bytes);
        _gaps[^1].End = Bytes;
        return _gaps.Count - 1;
    }

    private void Free(long start, long end)
    {
        var freed = new Gap(start, end);
        int at = ~_gaps.BinarySearch(freed, Gap.ByPlace);
        if (at < _gaps.Count && _gaps[at].Start == end)
        {
            freed.End = _gaps[at].End;
            _gaps.RemoveAt(at);
        }

        if (at > 0 && _gaps[at - 1].End == start)
        {
            _gaps[at - 1].End = freed.End;
        }
        else
        {
            _gaps.Insert(at, freed);
        }
    }

    private sealed class Temporary(long bytes)
    {
        public long Bytes { get; } = bytes;

        public int LastUse { get; set; }

        public bool IsPlaced { get; set; }

        public long Offset { get; set; }
    }

    private sealed class Gap(long start, long end)
    {
        public static readonly Comparer<Gap> ByPlace = Comparer<Gap>.Create((a, b) => a.Start.CompareTo(b.Start));

        public long Start { get; set; } = start;

        public long End { get; set; } = end;

        public long Bytes => End - Start;
    }
}
