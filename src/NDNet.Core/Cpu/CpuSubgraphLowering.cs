using NDNet.Graphs;
using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Cpu;

/// <summary>Lowers a node that holds subgraphs to one kernel, which runs their steps as <see cref="Subroutines"/>.</summary>
internal sealed class CpuSubgraphLowering : SubgraphLowering
{
    private readonly Emitter _e;

    public CpuSubgraphLowering(Emitter e, SubgraphOp op, Attributes a, Operand[] inputs)
        : base(e, op, a, inputs) => _e = e;

    protected override GraphLowering LowerGraph(Graph graph, Operand[] sources) => new CpuLowering(_e, graph, sources, mayNotRun: true);

    protected override List<Step> Scope(Action emit) => Subroutines.Scope(_e, emit);

    protected override void EmitCond(List<Step> then, List<Step> otherwise, Operand predicate)
    {
        var branches = new Subroutines(then, otherwise);
        _e.Steps.Add(new(new CondKernel(branches), [.. branches.Operands, Place(predicate, isWritten: false)], Origin: null));
    }

    protected override void EmitWhileLoop(List<Step> condition, List<Step> body, LoopCounter counter)
    {
        var lists = new Subroutines(condition, body);
        StepOperand[] operands = [.. lists.Operands, Place(counter.Count, isWritten: true), Place(counter.GoesOn, isWritten: true)];
        _e.Steps.Add(new(new WhileLoopKernel(lists, counter.Limit, counter.Rows), operands, Origin: null));
    }

    protected override void EmitReverseLoop(List<Step> body, Operand index, Operand count)
    {
        var list = new Subroutines(body);
        StepOperand[] operands = [.. list.Operands, Place(index, isWritten: true), Place(count, isWritten: false)];
        _e.Steps.Add(new(new ReverseLoopKernel(list), operands, Origin: null));
    }

    protected override void EmitRowCopy(Operand to, long toStride, Operand from, long fromStride, Operand index)
    {
        Kernel copy = CopyKernel.Create(to.DType.Size(), to.Shape, to.Strides(), from.Strides());
        _e.Run(new StackRowKernel(copy, toStride, fromStride), to, from, index);
    }
}
