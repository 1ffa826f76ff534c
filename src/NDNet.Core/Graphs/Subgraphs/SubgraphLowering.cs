using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>What steers a while loop.</summary>
/// <param name="Count">The int64 count of iterations so far.</param>
/// <param name="GoesOn">The bool that the condition leaves.</param>
/// <param name="Limit">The count at which the loop ends anyway.</param>
/// <param name="Rows">How many iterations the stacks that the body fills have room for.</param>
internal readonly record struct LoopCounter(Operand Count, Operand GoesOn, long Limit, long Rows);

/// <summary>
/// Lowers a node that holds subgraphs to one step, which runs a list of steps for each. They are lowered in the same
/// emitter as the graph around them, so they read its values in place and their weights are prepared like any other.
/// </summary>
internal abstract class SubgraphLowering(Emitter e, SubgraphOp op, Attributes a, Operand[] inputs)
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
        CustomGradientOp => inputs[.._results],
        _ => throw new System.Diagnostics.UnreachableException(op.Name),
    };

    protected static StepOperand Place(Operand x, bool isWritten) => new(x.Slot, x.ByteOffset, isWritten);

    protected abstract GraphLowering LowerGraph(Graph graph, Operand[] sources);

    /// <summary>The steps that some code emits, as a list that stands by itself. It must leave its results in earlier slots.</summary>
    protected abstract List<Step> Scope(Action emit);

    protected abstract void EmitCond(List<Step> then, List<Step> otherwise, Operand predicate);

    protected abstract void EmitWhileLoop(List<Step> condition, List<Step> body, LoopCounter counter);

    /// <summary>Runs the body for each index from count − 1 down to 0.</summary>
    protected abstract void EmitReverseLoop(List<Step> body, Operand index, Operand count);

    /// <summary>Copies to or from a stack's row. A stride is the bytes from one row to the next, or 0 for what is no stack.</summary>
    protected abstract void EmitRowCopy(Operand to, long toStride, Operand from, long fromStride, Operand index);

    /// <summary>The order in which a copy of an operand is a plain block of bytes, if there is one.</summary>
    private static int[]? OrderOf(Operand x) => x.Layout.Order() is var order && x.Layout.IsDense(order) ? order : null;

    private static Operand InOrder(Operand temporary, int[]? order) => temporary with { Layout = Layout.Dense(temporary.Shape, order) };

    private static Operand FirstRow(Operand stack) =>
        stack with { Layout = new(stack.Shape[1..], stack.Layout.Strides[1..], stack.Layout.Offset) };

    private Operand[] Cond(Spec[] specs)
    {
        Operand[] outputs = Array.ConvertAll(specs, spec => e.Temp(spec));
        EmitCond(Branch(0), Branch(1), inputs[0]);
        return outputs;

        // The first branch to give an output decides its order in memory.
        List<Step> Branch(int role) => Scope(() =>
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
        var counter = new LoopCounter(count, goesOn, WhileLoopOp.Limit(a), stacks is [var first, ..] ? first.Shape[0] : long.MaxValue);
        EmitWhileLoop(Scope(() => e.Copy(goesOn, Emit(0).Outputs[0])), Scope(Body), counter);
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
        EmitReverseLoop(Scope(Body), index, inputs[0]);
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
        GraphLowering lowering = LowerGraph(graph, _sources);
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
            EmitRowCopy(to, toStride, from, fromStride, index);
        }
    }
}
