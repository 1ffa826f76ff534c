using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>
/// Finds how often a loop can run at most. It looks for a counter: a carried integer that starts at a constant, moves by a
/// constant, and is compared with a constant by the condition, or by one of several that must all hold.
/// </summary>
internal static class LoopBound
{
    private const long None = long.MaxValue;

    /// <param name="condition">The trace of the condition.</param>
    /// <param name="body">The trace of the body.</param>
    /// <param name="starts">The start of each carried value, if it is a known integer.</param>
    /// <returns><see cref="long.MaxValue"/> if no bound is found.</returns>
    public static long Of(Trace condition, Trace body, Int128?[] starts)
    {
        // For each bool, the iteration by which it is false.
        Dictionary<int, long> bounds = [];
        foreach (Node node in condition.Graph.Nodes)
        {
            bounds[node.Outputs[0]] = node.Inputs switch
            {
                [var x] when KnownIntegers.PassesOn(node.Op) => Known(x),
                [var x, var y] when node.Op == BitwiseOps.BitwiseAnd => Math.Min(Known(x), Known(y)),
                [var x, var y] when node.Op == ComparisonOps.Less => Ordered(x, y, slack: 0),
                [var x, var y] when node.Op == ComparisonOps.LessEqual => Ordered(x, y, slack: 1),
                _ => None,
            };
        }

        return Known(condition.Graph.Outputs[0]);

        long Known(int id) => bounds.GetValueOrDefault(id, None);

        // How long low < high + slack holds, provided that neither wraps round before then.
        long Ordered(int low, int high, int slack)
        {
            if (Course(low) is not { } rising || Course(high) is not { } falling || rising.Step <= falling.Step)
            {
                return None;
            }

            Int128 gap = Int128.Max(falling.Start + slack - rising.Start, 0), pace = rising.Step - falling.Step;
            Int128 count = (gap + pace - 1) / pace;
            return count <= int.MaxValue && Fits(rising) && Fits(falling) ? (long)count : None;

            bool Fits((Int128 Start, Int128 Step) course) => new[] { course.Start, course.Start + count * course.Step }
                .All(number => Scalar.FromWhole(number).Fits(condition.Graph.Specs[low].DType));
        }

        (Int128 Start, Int128 Step)? Course(int id) => condition.Integers[id] switch
        {
            { Input: null } constant => (constant.Offset, 0),
            { Input: { } counter } known when starts[counter] is { } start
                && body.Integers[body.Graph.Outputs[counter]] is { } next && next.Input == counter => (start + known.Offset, next.Offset),
            _ => null,
        };
    }
}
