using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>Elementwise work on arrays of one shape, which is a kernel of its own or the epilogue of a launch.</summary>
/// <param name="Assignments">Its results.</param>
/// <param name="Origin">The op that errors are reported for.</param>
/// <param name="Anchor">The launch whose STORE it replaces.</param>
internal sealed record FusedKernel(Assignment[] Assignments, Op? Origin, Anchor? Anchor = null)
{
    /// <summary>A larger kernel takes long to compile, and would need too many registers.</summary>
    private const int MostExpressions = 128;

    public List<Expression> Expressions => ElementCode.InOrder(Assignments.Select(each => each.Value));

    public Shape Shape => Assignments[0].To.Shape;

    public bool HasChecks => Expressions.Exists(expression => expression is Call { Formula.Refusal: not null });

    /// <summary>The slots that it reads and writes.</summary>
    public IEnumerable<StepOperand> Operands =>
        new MapCommand(Assignments).Operands.Concat(Anchor?.Launch.Operands.Where(x => x.Slot != Anchor.Result.Slot) ?? []);

    /// <summary>At most what the arguments of its elementwise work take.</summary>
    public int ArgumentBytes
    {
        get
        {
            int axes = sizeof(long) * Shape.Count(length => length > 1), array = Launch.ArrayBytes + axes;
            return sizeof(long) + axes + Assignments.Length * array + Expressions.Sum(expression => expression switch
            {
                Indexed => array,
                Immediate => sizeof(long),
                Call { Formula.Refusal: not null } => Launch.CheckBytes,
                _ => 0,
            });
        }
    }

    /// <summary>A launch that only passes on what it stores to an array.</summary>
    public static FusedKernel Of(Anchor anchor, Op? origin) => new([new(anchor.Result, new Stored(anchor.Result.DType))], origin, anchor);

    public bool Fits(DeviceLimits limits) =>
        Expressions.Count <= MostExpressions && ArgumentBytes + (Anchor?.Launch.ArgumentBytes ?? 0) <= limits.ArgumentBytes;

    /// <summary>The assignment to the slot of an array, if there is one.</summary>
    public Assignment? ResultIn(Operand array) =>
        Array.FindIndex(Assignments, each => each.To.Slot == array.Slot && each.To.DType == array.DType) is >= 0 and int index
            ? Assignments[index]
            : null;

    /// <summary>
    /// The same work in the shape of some loads of its results. Null unless they all take the same view, and strides can describe that
    /// view of each of its arrays.
    /// </summary>
    public FusedKernel? SeenThrough(Load[] loads)
    {
        var view = new Reindexing(ResultIn(loads[0].View)!.Value.To.Layout, loads[0].Layout);
        bool fails = false;
        Assignment[] assignments = Array.ConvertAll(
            Replace(leaf => leaf is Indexed indexed ? indexed.With(Apply(indexed.Layout)) : leaf).Assignments,
            each => each with { To = each.To with { Layout = Apply(each.To.Layout) } });
        Anchor? anchor = Anchor is null ? null : Anchor with { Result = Anchor.Result with { Layout = Apply(Anchor.Result.Layout) } };
        var seen = new FusedKernel(assignments, Origin, anchor);
        return !fails && Array.TrueForAll(loads, load => Reindexing.Coincide(seen.ResultIn(load.View)!.Value.To.Layout, load.Layout))
            ? seen
            : null;

        Layout Apply(Layout layout)
        {
            Layout? viewed = view.Apply(layout);
            fails |= viewed is null;
            return viewed ?? layout;
        }
    }

    /// <summary>The same work, with something else in the place of some of the expressions that are no calls.</summary>
    public FusedKernel Replace(Func<Expression, Expression> replacement)
    {
        Dictionary<Expression, Expression> replaced = [];
        foreach (Expression expression in Expressions)
        {
            replaced[expression] = expression is Call call
                ? new Call(call.Formula, call.DType, Array.ConvertAll(call.Inputs, input => replaced[input]), call.Origin)
                : replacement(expression);
        }

        return this with { Assignments = Array.ConvertAll(Assignments, each => each with { Value = replaced[each.Value] }) };
    }

    /// <summary>The same work with only some of its results.</summary>
    public FusedKernel Keep(Predicate<int> isNeeded) =>
        this with { Assignments = Array.FindAll(Assignments, each => isNeeded(each.To.Slot)) };

    public Step ToStep(DeviceLimits limits)
    {
        if (Anchor is null)
        {
            return new MapCommand(Assignments).ToStep(Origin);
        }

        if (Assignments is [{ Value: Stored, To.Slot: var slot }] && slot == Anchor.Result.Slot)
        {
            return Anchor.Launch.ToStep(Origin);
        }

        return JoinedCode.Store(Anchor.Launch, Anchor.Parameter, Anchor.Result, Assignments, limits).ToStep(Origin);
    }
}

/// <summary>A launch, and the parameter that it writes through STORE.</summary>
/// <param name="Launch">The launch.</param>
/// <param name="Parameter">The parameter's place.</param>
/// <param name="Result">Its argument, in the shape of the epilogue.</param>
internal sealed record Anchor(Launch Launch, int Parameter, Operand Result);
