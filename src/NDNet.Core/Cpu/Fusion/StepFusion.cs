using NDNet.Ops;

namespace NDNet.Cpu;

/// <summary>
/// Merges steps into loops that keep their intermediate results in the cache. There is one rule: a step takes over the group that
/// makes one of its inputs, if each of its rows needs only the same row of that, and nothing between them is in the way.
/// The results keep their bits.
/// </summary>
internal sealed class StepFusion
{
    private readonly List<Step> _steps;
    private readonly List<long> _sizes;
    private readonly Predicate<int> _isLocal;
    private readonly Dictionary<int, SlotUse> _slots = [];

    /// <summary>For each step, the next one that writes to any of its operands.</summary>
    private readonly int[] _deadlines;

    private StepFusion(List<Step> steps, List<long> sizes, Predicate<int> isLocal)
    {
        _steps = steps;
        _sizes = sizes;
        _isLocal = isLocal;
        _deadlines = new int[steps.Count];
        for (int position = steps.Count - 1; position >= 0; position--)
        {
            Survey(position);
        }
    }

    /// <summary>Tests turn it off for a while, to compile the plans that fused ones must match.</summary>
    public static bool IsEnabled { get; set; } = true;

    /// <param name="steps">In the order in which they would run.</param>
    /// <param name="sizes">Of the slots.</param>
    /// <param name="isLocal">Whether a slot is a temporary that nothing but these steps reads.</param>
    public static List<Step> Apply(List<Step> steps, List<long> sizes, Predicate<int> isLocal) =>
        IsEnabled ? new StepFusion(steps, sizes, isLocal).Fuse() : steps;

    private List<Step> Fuse()
    {
        var groups = new FusedGroup?[_steps.Count];
        for (int position = 0; position < groups.Length; position++)
        {
            groups[position] = Place(position);
        }

        List<Step> fused = [];
        for (int position = 0; position < groups.Length; position++)
        {
            if (groups[position] is not { Successor: not null })
            {
                fused.Add(groups[position] is { Steps.Count: > 1 } group ? FusedLoopBuilder.Build(group, UsesIfLocal) : _steps[position]);
            }
        }

        return fused;
    }

    private int? UsesIfLocal(int slot) => _isLocal(slot) ? _slots[slot].Uses : null;

    /// <summary>Is called for each step from the last to the first.</summary>
    private void Survey(int position)
    {
        StepOperand[] operands = _steps[position].Operands;
        _deadlines[position] = int.MaxValue;
        foreach (StepOperand operand in operands)
        {
            if (!_slots.TryGetValue(operand.Slot, out SlotUse? use))
            {
                _slots[operand.Slot] = use = new();
            }

            use.Uses++;
            use.UsesByFirstUser = use.FirstUser == position ? use.UsesByFirstUser + 1 : 1;
            use.FirstUser = position;
            _deadlines[position] = Math.Min(_deadlines[position], use.NextWriter);
        }

        foreach (StepOperand operand in operands)
        {
            if (operand.IsWritten)
            {
                _slots[operand.Slot].NextWriter = position;
            }
        }
    }

    /// <summary>The group that ends with a step, or null if the step runs by itself.</summary>
    private FusedGroup? Place(int position)
    {
        Step step = _steps[position];
        FusibleStep? fusible = WritesOnlyNewSlots(position) ? FusibleStep.Of(step, _sizes) : null;
        FusedGroup? group = fusible is null ? null : new(fusible, position, _deadlines[position]);
        while (LatestOpenMaker(step, except: group) is { } maker)
        {
            if (group is not null && group.CanAbsorb(maker) && CountLinks(fusible!, maker) is { } links)
            {
                group.Absorb(maker, links);
            }
            else
            {
                maker.IsClosed = true;
            }
        }

        for (int i = 0; i < step.Operands.Length; i++)
        {
            if (step.Operands[i].IsWritten)
            {
                _slots[step.Operands[i].Slot].SetMaker(group, fusible?.Operands[i]);
            }
        }

        return group;
    }

    private bool WritesOnlyNewSlots(int position) => Array.TrueForAll(
        _steps[position].Operands,
        operand => !operand.IsWritten || (_slots[operand.Slot] is { UsesByFirstUser: 1 } use && use.FirstUser == position));

    /// <summary>Of the groups that make a step's operands and can still move, the last: its results are the freshest.</summary>
    private FusedGroup? LatestOpenMaker(Step step, FusedGroup? except)
    {
        FusedGroup? latest = null;
        foreach (StepOperand operand in step.Operands)
        {
            if (_slots[operand.Slot].Maker is { IsClosed: false } maker && maker != except && !(latest?.Position > maker.Position))
            {
                latest = maker;
            }
        }

        return latest;
    }

    /// <summary>How many of a step's inputs a group makes; null unless the step reads all of those row by row.</summary>
    private int? CountLinks(FusibleStep step, FusedGroup maker)
    {
        int links = 0;
        foreach (Access read in step.Operands)
        {
            SlotUse use = _slots[read.Place.Slot];
            if (use.Maker != maker)
            {
                continue;
            }

            Access written = use.Written!;
            bool isAligned = read.Bytes == written.Bytes || (read.IsOnePerRow(maker.Rows) && written.Bytes == maker.Rows * read.Size);
            if (!isAligned || read.Place.Offset != written.Place.Offset)
            {
                return null;
            }

            links++;
        }

        return links;
    }

    private sealed class SlotUse
    {
        private FusedGroup? _maker;

        /// <summary>How many operands of all the steps lie in the slot.</summary>
        public int Uses { get; set; }

        public int FirstUser { get; set; } = -1;

        public int UsesByFirstUser { get; set; }

        public int NextWriter { get; set; } = int.MaxValue;

        /// <summary>The group that holds the step which wrote it last, if that is in one.</summary>
        public FusedGroup? Maker
        {
            get
            {
                while (_maker?.Successor is { } successor)
                {
                    _maker = successor;
                }

                return _maker;
            }
        }

        /// <summary>How that step wrote it.</summary>
        public Access? Written { get; private set; }

        public void SetMaker(FusedGroup? group, Access? written)
        {
            _maker = group;
            Written = written;
        }
    }
}
