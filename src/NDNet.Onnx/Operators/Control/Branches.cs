using NDNet.Graphs;

namespace NDNet.Onnx;

/// <summary>Records a choice between two computations.</summary>
internal sealed class Branches
{
    private readonly Translator _translator;
    private readonly Expr _condition;
    private readonly Side[] _sides;

    /// <summary>Records both sides, each as a subgraph that knows the condition's value.</summary>
    public Branches(Translator translator, Expr condition, Func<bool, GraphValue[]> compute)
    {
        _translator = translator;
        _condition = condition;
        _sides = [Record(true, compute), Record(false, compute)];
        if (_sides is [{ Failure: { } failure }, { Failure: not null }])
        {
            throw failure;
        }
    }

    /// <summary>Whether later nodes can take the results without knowing the side: their dtypes and ranks do not depend on it.</summary>
    public bool AreAlike => _sides switch
    {
        [{ Varies: true }, _] or [_, { Varies: true }] => false,
        [{ Failure: null, Values: var a }, { Failure: null, Values: var b }] => a.Length == b.Length && a.Zip(b, Alike).All(alike => alike),
        _ => true,
    };

    private GraphBuilder Builder => _translator.Builder;

    public static void AddTo(OperatorTable table) => table.AddSeveral("If", 1, If);

    /// <summary>Gives the results of whichever side runs. If they are not alike, they are described as the first side's.</summary>
    /// <param name="predicate">The condition as an array, if it is one.</param>
    public GraphValue[] Join(Tensor? predicate = null)
    {
        if (Array.Find(_sides, side => side.Failure is not null) is { } failed)
        {
            return Only(failed != _sides[0], failed.Failure!.Message);
        }

        Block then = _sides[0].Block, otherwise = _sides[1].Block;
        Require(
            then.Outputs.Select(output => output.DType).SequenceEqual(otherwise.Outputs.Select(output => output.DType)),
            $"the branches of an If must give as many tensors, of the same dtypes.");
        (DType, Expr?[] Shape)[] results = [.. then.Outputs.Zip(otherwise.Outputs, (a, b) => (a.DType, CommonShape(a, b)))];
        if (results.Length == 0)
        {
            return _sides[0].Values;
        }

        // A cond is one step of a plan, and trains in one. But both its sides must work, whichever runs.
        bool isCond = predicate is not null && _condition.ReadsData && results.All(result => result.Shape.All(length => length is not null))
            && !_sides.Any(side => side.Block.ReadsData || side.Block.MayRefuseLengths);
        var tensors = new Queue<Tensor>(isCond
            ? Builder.Emit(ControlOps.Cond, [predicate!.Reshape()], results, [], [then, otherwise])
            : Builder.Emit(DynamicOps.Branch, [], results, [("condition", new Condition(_condition))], [then, otherwise]));
        return Array.ConvertAll(_sides[0].Values, value => value.Select(_ => tensors.Dequeue()));

        Expr?[] CommonShape(Tensor a, Tensor b) =>
            [.. a.Shape.Select((length, axis) => a.Rank == b.Rank && length == b.Shape[axis] ? then.Outside(length) : null)];
    }

    /// <summary>Keeps one side alone. The model fails, with the reason, on an input that would take the other.</summary>
    public GraphValue[] Only(bool side, string reason)
    {
        Side kept = _sides[side ? 0 : 1];
        Builder.Check(side ? _condition : Expr.Not(_condition), $"this input takes a branch that cannot run: {reason}");
        Builder.Current.Body.AddRange(kept.Block.Body);
        return kept.Values;
    }

    private static GraphValue[] If(Use n)
    {
        Require(n[0].DType == DType.Bool, $"the condition must be a bool.");
        Expr condition = n.Integer(0)!;
        OnnxGraph then = n.Graph("then_branch"), otherwise = n.Graph("else_branch");
        Require(then.Outputs.Length == otherwise.Outputs.Length, $"its branches differ in their number of outputs.");
        if (n.Translator.Knows(condition) is { } side)
        {
            return Compute(side);
        }

        var branches = new Branches(n.Translator, condition, Compute);
        return branches.AreAlike ? branches.Join(n[0]) : throw new UnlikeBranchesException(condition);

        GraphValue[] Compute(bool holds) => n.Translator.Translate(holds ? then : otherwise, [], isBranch: true);
    }

    private static bool Alike(GraphValue a, GraphValue b) => a.GetType() == b.GetType()
        && a.Tensors.Select(tensor => (tensor.DType, tensor.Rank)).SequenceEqual(b.Tensors.Select(tensor => (tensor.DType, tensor.Rank)));

    private Side Record(bool holds, Func<bool, GraphValue[]> compute)
    {
        GraphValue[] values = [];
        try
        {
            Block block = Builder.Subgraph([], () =>
            {
                values = _translator.Assuming(_condition, holds, () => compute(holds));
                return [.. values.SelectMany(value => value.Tensors)];
            });
            return new() { Block = block, Values = values };
        }
        catch (UnlikeBranchesException)
        {
            return new() { Varies = true };
        }
        catch (InvalidDataException error) when (!_translator.IsExhausted)
        {
            return new() { Failure = error };
        }
    }

    private sealed class Side
    {
        public Block Block { get; init; } = new(0);

        public GraphValue[] Values { get; init; } = [];

        /// <summary>Why it cannot run.</summary>
        public InvalidDataException? Failure { get; init; }

        /// <summary>Whether the ranks of its results depend on a further condition.</summary>
        public bool Varies { get; init; }
    }
}

/// <summary>The ranks of a node's results depend on a condition, so the nodes after it must be translated for each side.</summary>
internal sealed class UnlikeBranchesException(Expr condition, Func<GraphValue[]>? rest = null) : Exception
{
    public Expr Condition => condition;

    /// <summary>If the condition arose inside a branch of the node, this translates what is left of that branch.</summary>
    public Func<GraphValue[]>? Rest => rest;
}
