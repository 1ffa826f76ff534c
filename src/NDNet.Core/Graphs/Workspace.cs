using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>The memory for one run of a <see cref="Plan"/> at a time. Running allocates nothing.</summary>
internal sealed unsafe class Workspace
{
    private readonly Plan _plan;
    private readonly byte*[] _slots;
    private readonly Value?[] _bound;

    public Workspace(Plan plan)
    {
        var arena = Region.Allocate(plan.Bytes);
        (_plan, Arena, _bound) = (plan, arena, new Value?[plan.Sources.Length]);
        _slots = new byte*[plan.Offsets.Length];
        for (int slot = plan.Sources.Length; slot < _slots.Length; slot++)
        {
            _slots[slot] = arena.Address + plan.Offsets[slot];
        }

        foreach (var (slot, memory) in plan.Prepared)
        {
            _slots[slot] = memory.Address;
        }

        Outputs = Array.ConvertAll(plan.Outputs, View);
    }

    /// <summary>Views of the arena, which the next run overwrites.</summary>
    public Value[] Outputs { get; }

    private Region Arena { get; }

    /// <summary>Sets a source, which stays bound until it is set again or released.</summary>
    public void Bind(int source, Value value)
    {
        Require(value.Spec == _plan.Sources[source], $"A plan made for {_plan.Sources[source]} was given {value.Spec}.");
        _slots[source] = (_bound[source] = value.Contiguous()).Address;
    }

    /// <summary>Sets a source to contiguous memory of the right size, which the caller keeps in place while the plan runs.</summary>
    public void Bind(int source, byte* address) => _slots[source] = address;

    /// <summary>Lets go of the first sources, the inputs, so that the workspace does not keep a caller's data alive.</summary>
    public void Release(int sources) => Array.Clear(_bound, 0, sources);

    public void Run()
    {
        fixed (byte** slots = _slots)
        {
            foreach (Step step in _plan.Steps)
            {
                step.Run(slots);
            }
        }

        GC.KeepAlive(this);
    }

    /// <summary>Writes the last run's new state into the sources that it came from, which layers keep contiguous.</summary>
    public void Commit()
    {
        foreach (var (source, next) in _plan.Updates)
        {
            using Region.WriteScope write = _bound[source]!.Region.Write();
            Buffer.MemoryCopy(_slots[next.Slot] + next.ByteOffset, _slots[source], next.Spec.Bytes, next.Spec.Bytes);
        }

        GC.KeepAlive(this);
    }

    private Value View(Operand operand) => new(
        operand.DType,
        Arena,
        new(operand.Shape, operand.Layout.Strides, operand.Layout.Offset + _plan.Offsets[operand.Slot] / operand.DType.Size()));
}
