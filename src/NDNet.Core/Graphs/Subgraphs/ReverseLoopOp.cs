using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>
/// The backward pass of a loop: runs "body" for the rows from count − 1 down to 0. Inputs: the int64 count, the start of each
/// carried value, stacks, and what the body captured. A stack is an input with one axis more than its source, which is a row.
/// </summary>
internal sealed class ReverseLoopOp() : SubgraphOp("reverse_loop", ["body"], stored: false)
{
    public override string Title => "while_loop";

    public override int FirstSource => 1;

    public override int Parameters(Attributes a) => ResultsOf(a);

    /// <param name="count">How many of the stacks' rows hold something.</param>
    /// <param name="initial">The start of each carried value.</param>
    /// <param name="stacks">What the body gets a row of.</param>
    /// <param name="body">Takes the carried values and the rows, and gives the next carried values.</param>
    public Value[] Record(Value count, Value[] initial, Value[] stacks, Func<Value[], Value[], Value[]> body)
    {
        Trace trace = ((Trace)Recorder.Current!).Nested(
            [.. SpecsOf(initial), .. stacks.Select(stack => RowOf(stack.Spec))],
            given => body(given[..initial.Length], given[initial.Length..]));
        return Record(Attributes.None, initial.Length, [count, .. initial, .. stacks], trace);
    }

    public override int? PlaceOf(Attributes a, int role, int output) => output;

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Spec[] sources = Subgraphs(a)[0].Sources;
        _ = CheckSources([.. x[FirstSource..].Zip(sources, (input, source) => input.Rank > source.Rank ? RowOf(input) : input)], a);
        return sources[..ResultsOf(a)];
    }

    private static Spec RowOf(Spec stack) => stack with { Shape = stack.Shape[1..] };
}
