using NDNet.Graphs;
using NDNet.Ops;

namespace NDNet.Cpu;

/// <summary>Lists of steps for one kernel to run. That kernel's step has <see cref="Operands"/>: each slot that they use, once.</summary>
internal sealed unsafe class Subroutines
{
    private readonly Step[][] _lists;

    public Subroutines(params List<Step>[] lists)
    {
        List<StepOperand> operands = [];
        Dictionary<int, int> places = [];
        _lists = Array.ConvertAll(lists, list => list.ConvertAll(step => step.Relocate(Localize)).ToArray());
        Operands = [.. operands];

        StepOperand Localize(StepOperand operand)
        {
            if (places.TryAdd(operand.Slot, operands.Count))
            {
                operands.Add(new(operand.Slot, 0, IsWritten: false));
            }

            int place = places[operand.Slot];
            operands[place] = operands[place] with { IsWritten = operands[place].IsWritten || operand.IsWritten };
            return operand with { Slot = place };
        }
    }

    public StepOperand[] Operands { get; }

    public int Count => _lists.Length;

    /// <summary>Roughly what the steps take.</summary>
    public long Bytes => _lists.Sum(CpuPlan.BytesOf);

    /// <summary>
    /// The steps that some code emits, as a list that stands by itself: its temporaries share one slot, in which those whose
    /// lifetimes do not meet overlap. So the code must leave its results in slots that were made before.
    /// </summary>
    public static List<Step> Scope(Emitter e, Action emit)
    {
        int firstLocal = e.Slots.Count;
        List<Step> steps = StepFusion.Apply(e.Capture(emit), e.Slots, IsLocal);
        var arena = new ArenaLayout(steps, e.Slots, IsLocal, kept: []);
        int block = e.Temp(DType.UInt8, 64, arena.Bytes / 64).Slot;
        return steps.ConvertAll(step => step.Relocate(operand => IsLocal(operand.Slot)
            ? operand with { Slot = block, Offset = arena.OffsetOf(operand.Slot) + operand.Offset }
            : operand));

        bool IsLocal(int slot) => slot >= firstLocal && e.IsTemporary(slot);
    }

    public void Run(int list, byte** operands)
    {
        foreach (Step step in _lists[list])
        {
            step.Run(operands);
        }
    }
}
