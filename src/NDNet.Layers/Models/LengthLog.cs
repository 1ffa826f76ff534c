using NDNet.Autograd;
using NDNet.Graphs;

namespace NDNet.Layers;

/// <summary>
/// The log of a trace that is to be saved. Beside the calls, it takes what code can tell of its own use of lengths: Python's
/// can, and a loaded model's. Its formulas number the values as the outermost trace does.
/// </summary>
internal sealed class LengthLog : CallLog
{
    /// <summary>What comes after so many is left to probing.</summary>
    private const int MaxNotes = 4096;

    /// <summary>Code that compares the same lengths in more ways is counting up to one, and has too many paths to follow.</summary>
    private const int MaxComparisons = 64;

    private static long s_count;

    private readonly HashSet<Formula> _seen = [];
    private readonly Dictionary<Formula, int> _comparisons = [];

    public static LengthLog? Current => CallContext.Current.Log as LengthLog;

    /// <summary>Tells this trace's lengths from those that the code has kept from an earlier one.</summary>
    public long Serial { get; } = Interlocked.Increment(ref s_count);

    /// <summary>Whether Python's lengths record what is done with them. A loaded model's formulas are noted either way.</summary>
    public bool FollowsCode { get; init; }

    /// <summary>Whether Python has asked for the lengths of a value.</summary>
    public bool WasRead { get; private set; }

    /// <summary>Whether the code made too many comparisons of the same lengths.</summary>
    public bool IsOverrun { get; private set; }

    /// <summary>The comparisons that the code made, in order, each in the form in which it was true.</summary>
    public List<Formula> Guards { get; } = [];

    /// <summary>What the code computed from lengths and then used as plain numbers.</summary>
    public List<Formula> Results { get; } = [];

    /// <summary>The integers in sight of code whose use of a length could not be followed. It may compare the length with them.</summary>
    public SortedSet<long> Hints { get; } = [];

    /// <summary>The number by which Python's formulas know an array. Null if its lengths are to be plain.</summary>
    public int? Follow(Value value)
    {
        WasRead = true;
        return FollowsCode ? IdOf(value) : null;
    }

    /// <summary>Notes a comparison that Python's code made.</summary>
    public void AddComparison(Formula condition, bool holds)
    {
        if (AddGuard(condition, holds))
        {
            Formula lengths = Formula.ListOf(condition.Parts.OfType<Formula.Dim>().Distinct());
            _comparisons[lengths] = _comparisons.GetValueOrDefault(lengths) + 1;
            IsOverrun |= _comparisons[lengths] > MaxComparisons;
        }
    }

    public void AddResult(Formula result) => Add(Results, result);

    /// <summary>Notes a stored formula as the code that it came from would have: each choice as a guard, and then the result.</summary>
    /// <param name="stored">A condition that holds, a number, or a list of numbers.</param>
    /// <param name="valueOf">The array that has a number in the stored graph.</param>
    public void Replay(Formula stored, Func<int, Value> valueOf)
    {
        if (stored is Formula.List list)
        {
            Array.ForEach(list.Items, item => Replay(item, valueOf));
        }
        else if (stored.Substitute((value, axis) => IdOf(valueOf(value)) is { } id ? new Formula.Dim(id, axis) : null) is not { } own)
        {
            Hints.UnionWith(stored.Parts.OfType<Formula.Constant>().Select(constant => constant.Value).OfType<long>().Select(Math.Abs));
        }
        else if (own.Parts.OfType<Formula.Dim>().Any())
        {
            Add(Evaluate(own) is bool ? Guards : Results, Chosen(own));
        }
    }

    /// <summary>Null if the array has data, or was made inside a subgraph.</summary>
    private static int? IdOf(Value value) =>
        value.Symbol is { Recorder: Trace { Outer: null } trace, Id: var id } && trace == Recorder.Current?.Outermost ? id : null;

    private static object? Evaluate(Formula formula) =>
        formula.At((value, axis) => ((Trace)Recorder.Current!.Outermost).Specs[value].Shape[axis]);

    private Formula Chosen(Formula formula)
    {
        if (formula is not Formula.Function call)
        {
            return formula;
        }

        if (call is not { Name: "select", Arguments: [var condition, var chosen, var other] })
        {
            return Formula.Call(call.Name, Array.ConvertAll(call.Arguments, Chosen));
        }

        bool holds = Evaluate(condition) is true;
        AddGuard(condition, holds);
        return Chosen(holds ? chosen : other);
    }

    private bool AddGuard(Formula condition, bool holds) => Add(Guards, holds ? condition : Algebra.Not(condition));

    /// <returns>Whether it is new, and there was room for it.</returns>
    private bool Add(List<Formula> notes, Formula note)
    {
        if (notes.Count == MaxNotes || !_seen.Add(note))
        {
            return false;
        }

        notes.Add(note);
        return true;
    }
}
