using NDNet.Graphs;
using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Cpu;

/// <summary>
/// Lowers a node that holds subgraphs to one step, whose kernel runs a list of steps for each. They are lowered in the same
/// emitter as the graph around them, so they read its values in place and their weights are prepared like any other.
/// </summary>
internal sealed class SubgraphLowering(Emitter e, SubgraphOp op, Attributes a, Operand[] inputs)
{
    private readonly Graph[] _graphs = Array.ConvertAll(op.Subgraphs(a), subgraph => subgraph.Graph);
    private readonly Operand[] _sources = inputs[op.FirstSource..];
    private readonly int[] _state = op.State(a);
    private readonly int _results = op.ResultsOf(a);

    public Operand[] Lower(Spec[] outputs) => op switch
    {
        CondOp => Cond(outputs),
        WhileLoopOp => WhileLoop(outputs),
        ReverseLoopOp => ReverseLoop(),
        _ => throw new System.Diagnostics.UnreachableException(op.Name),
    };

    /// <summary>The order in which a copy of an operand is a plain block of bytes, if there is one.</summary>
    private static int[]? OrderOf(Operand x) => x.Layout.Order() is var order && x.Layout.IsDense(order) ? order : null;

    private static Operand InOrder(Operand temporary, int[]? order) => temporary with { Layout = Layout.Dense(temporary.Shape, order) };

    private static Operand FirstRow(Operand stack) =>
        stack with { Layout = new(stack.Shape[1..], stack.Layout.Strides[1..], stack.Layout.Offset) };

    private static StepOperand Place(Operand x, bool isWritten) => new(x.Slot, x.ByteOffset, isWritten);

    private Operand[] Cond(Spec[] specs)
    {
        Operand[] outputs = Array.ConvertAll(specs, spec => e.Temp(spec));
        var branches = new Subroutines(Branch(0), Branch(1));
        e.Steps.Add(new(new CondKernel(branches), [.. branches.Operands, Place(inputs[0], isWritten: false)], Origin: null));
        return outputs;

        // The first branch to give an output decides its order in memory.
        List<Step> Branch(int role) => Subroutines.Scope(e, () =>
        {
            var (given, state) = Emit(role);
            foreach (var (index, value) in given.Index())
            {
                int at = op.PlaceOf(a, role, index)!.Value;
                outputs[at] = role == 0 || at >= _results ? InOrder(outputs[at], OrderOf(value)) : outputs[at];
                e.Copy(outputs[at], value);
            }

            foreach (var (index, value) in state.Index())
            {
                e.Copy(outputs[_results + index], value);
            }
        });
    }

    private Operand[] WhileLoop(Spec[] specs)
    {
        Operand[] carried = Carry();
        Operand[] stacks = Array.ConvertAll(specs[op.FirstResidual(a)..], spec => e.Temp(spec));
        Operand count = e.Temp(DType.Int64), goesOn = e.Temp(_graphs[0].Specs[_graphs[0].Outputs[0]]);
        var lists = new Subroutines(Subroutines.Scope(e, () => e.Copy(goesOn, Emit(0).Outputs[0])), Subroutines.Scope(e, Body));
        var kernel = new WhileLoopKernel(lists, WhileLoopOp.Limit(a), stacks is [var first, ..] ? first.Shape[0] : long.MaxValue);
        e.Steps.Add(new(kernel, [.. lists.Operands, Place(count, isWritten: true), Place(goesOn, isWritten: true)], Origin: null));
        return [.. carried, count, .. stacks];

        void Body()
        {
            var (given, state) = Emit(1);
            foreach (var (index, row) in given[_results..].Index())
            {
                stacks[index] = InOrder(stacks[index], OrderOf(row) is { } order ? [0, .. order.Select(axis => axis + 1)] : null);
                CopyRow(FirstRow(stacks[index]), stacks[index].Stride(0), row, 0, count);
            }

            Advance(carried, [.. given[.._results], .. state]);
        }
    }

    private Operand[] ReverseLoop()
    {
        Operand[] carried = Carry();
        Operand index = e.Temp(DType.Int64);
        var body = new Subroutines(Subroutines.Scope(e, Body));
        StepOperand[] operands = [.. body.Operands, Place(index, isWritten: true), Place(inputs[0], isWritten: false)];
        e.Steps.Add(new(new ReverseLoopKernel(body), operands, Origin: null));
        return carried;

        void Body()
        {
            foreach (var (source, id) in _graphs[0].Sources.Index())
            {
                if (_sources[source] is var stack && stack.Rank > _graphs[0].Specs[id].Rank)
                {
                    _sources[source] = e.Temp(_graphs[0].Specs[id], OrderOf(FirstRow(stack)));
                    CopyRow(_sources[source], 0, FirstRow(stack), stack.Stride(0), index);
                }
            }

            Advance(carried, Emit(0).Outputs);
        }
    }

    /// <summary>Emits a subgraph's steps, and gives its outputs and what it leaves in the node's state.</summary>
    private (Operand[] Outputs, Operand[] State) Emit(int role)
    {
        Graph graph = _graphs[role];
        var lowering = new CpuLowering(e, graph, _sources, mayNotRun: true);
        return (
            Array.ConvertAll(graph.Outputs, lowering.OperandOf),
            Array.ConvertAll(_state, source => lowering.OperandOf(graph.Sources[source])));
    }

    /// <summary>Gives a loop memory of its own for the sources that change: the carried values, then the state.</summary>
    private Operand[] Carry() => Array.ConvertAll(
        [.. Enumerable.Range(0, _results), .. _state], source => _sources[source] = e.Clone(_sources[source], OrderOf(_sources[source])));

    /// <summary>Replaces the carried values all at once, though some of the next ones may be views of them.</summary>
    private void Advance(Operand[] carried, Operand[] next)
    {
        HashSet<int> overwritten = [.. carried.Select(value => value.Slot)];
        (Operand To, Operand From)[] moves =
        [
            .. carried.Zip(next).Where(move => move.First != move.Second)
                .Select(move => (move.First, overwritten.Contains(move.Second.Slot) ? e.Clone(move.Second) : move.Second)),
        ];
        Array.ForEach(moves, move => e.Copy(move.To, move.From));
    }

    private void CopyRow(Operand to, long toStride, Operand from, long fromStride, Operand index)
    {
        if (to.Shape.Size > 0)
        {
            Kernel copy = CopyKernel.Create(to.DType.Size(), to.Shape, to.Strides(), from.Strides());
            e.Run(new StackRowKernel(copy, toStride, fromStride), to, from, index);
        }
    }
}
