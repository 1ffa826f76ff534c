using NDNet.Graphs;
using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>Lowers a node that holds subgraphs to a <see cref="ControlCommand"/>.</summary>
internal sealed class GpuSubgraphLowering : SubgraphLowering
{
    private static readonly DeviceKernel StackRow = new("stack_row.cl", "stack_row");

    private readonly GpuEmitter _e;

    /// <summary>The slots that lie inside the block of a scope.</summary>
    private readonly HashSet<int> _placed = [];

    public GpuSubgraphLowering(GpuEmitter e, SubgraphOp op, Attributes a, Operand[] inputs)
        : base(e, op, a, inputs) => _e = e;

    protected override GraphLowering LowerGraph(Graph graph, Operand[] sources) => new GpuLowering(_e, graph, sources, mayNotRun: true);

    protected override List<Step> Scope(Action emit)
    {
        int firstLocal = _e.Slots.Count;
        List<Step> steps = StepPasses.Apply(_e, _e.Capture(emit), IsLocal);
        if (_e.Limits.IsolatesArrays)
        {
            return steps;
        }

        var arena = new ArenaLayout(steps, _e.Slots, IsLocal, kept: []);
        int[] locals = [.. steps.SelectMany(step => step.Operands).Select(operand => operand.Slot).Where(IsLocal).Distinct()];
        _placed.UnionWith(locals);
        var scope = new ScopeCommand(Array.ConvertAll(locals, slot => (slot, arena.OffsetOf(slot))));
        return [.. _e.Capture(() => _e.Run(scope, _e.Temp(DType.UInt8, 64, arena.Bytes / 64))), .. steps];

        bool IsLocal(int slot) => slot >= firstLocal && _e.IsTemporary(slot);
    }

    protected override void EmitCond(List<Step> then, List<Step> otherwise, Operand predicate) =>
        Emit(new CondCommand(then, otherwise, predicate), Place(predicate, isWritten: false));

    protected override void EmitWhileLoop(List<Step> condition, List<Step> body, LoopCounter counter) =>
        Emit(new WhileLoopCommand(condition, body, counter), Place(counter.Count, isWritten: true), Place(counter.GoesOn, isWritten: true));

    protected override void EmitReverseLoop(List<Step> body, Operand index, Operand count) =>
        Emit(new ReverseLoopCommand(body, index, count), Place(index, isWritten: true), Place(count, isWritten: false));

    protected override void EmitRowCopy(Operand to, long toStride, Operand from, long fromStride, Operand index)
    {
        var loop = new StridedLoop(to.Shape, [to.Layout.Strides, from.Layout.Strides], longRows: false);
        long[] axes = [.. Axes.Range(loop.Rank).SelectMany(a => new[] { loop.Length(a), loop.Stride(a, 0), loop.Stride(a, 1) })];
        int size = to.DType.Size();
        DeviceKernel kernel = StackRow.Of(DeviceKernel.BitsOf(to.DType));
        _e.Launch(kernel, loop.Count, to, from, index, toStride / size, fromStride / size, loop.Count, axes);
    }

    private void Emit(ControlCommand command, params StepOperand[] own) =>
        _e.Steps.Add(new(command, [.. command.InnerOperands.Where(x => !_placed.Contains(x.Slot)).Concat(own).Distinct()], Origin: null));
}
