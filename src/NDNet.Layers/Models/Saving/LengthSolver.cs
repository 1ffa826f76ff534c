using static NDNet.Layers.Formula;

namespace NDNet.Layers;

/// <summary>Looks for sizes at which formulas in the lengths of the inputs do something of interest. It makes no trace.</summary>
internal sealed class LengthSolver(RangeSearch ranges)
{
    private const int Draws = 2000;
    private const int Bisections = 12;

    /// <summary>Some even staircase has any two steps. A third shows an uneven one, such as rounding halves to even makes.</summary>
    private const int StepsInARow = 3;

    private readonly AxisLattice[] _axes = ranges.Lattices();
    private readonly LengthLimits _limits = ranges.Limits;

    /// <summary>Some sizes at which all the conditions hold: the smallest that are found, the largest, and two between.</summary>
    public IEnumerable<IReadOnlyDictionary<string, int>> Satisfying(IReadOnlyList<Formula> conditions)
    {
        // Off the lattices the model is likely to fail, so they are left only if they hold no solution.
        Dictionary<string, int>[] found = Solve(conditions, _axes) is [_, ..] likely
            ? likely
            : Solve(conditions, Array.ConvertAll(_axes, axis => axis with { Stride = 1 }));
        return found.Length == 0 ? [] : [found[0], found[found.Length / 3], found[2 * found.Length / 3], found[^1]];
    }

    /// <summary>Sizes on both sides of the places where a formula jumps or bends: of a staircase, at its ends and its middle.</summary>
    public IEnumerable<IReadOnlyDictionary<string, int>> AtBreaks(Formula formula)
    {
        var reach = _axes.ToDictionary(axis => axis.Name, axis => ranges.Reach(axis.Name));
        IReadOnlyDictionary<string, int>[] lines =
        [
            ranges.Origin, _axes.ToDictionary(axis => axis.Name, axis => axis.First),
            _axes.ToDictionary(axis => axis.Name, axis => axis.Snap(Math.Min(reach[axis.Name], AxisLattice.Moderate))),
        ];
        return from indicator in Indicators(formula)
               from axis in _axes
               from line in lines.Take(indicator is Function { Name: "less" } ? lines.Length : 1)
               let last = reach[axis.Name]
               from ends in ((int From, int To)[])[(axis.First, last), (axis.Snap(last / 64), last), (last, axis.First)]
               from length in Changes(indicator, line, axis, ends.From, ends.To).Take(2 * StepsInARow)
               select line.With(axis.Name, length);
    }

    /// <summary>The parts of a formula whose value changes where the whole jumps or bends.</summary>
    public static IEnumerable<Formula> Indicators(Formula formula) => formula.Parts.OfType<Function>().Select(call => call switch
    {
        { Name: "floordiv" or "less" } => call,
        { Name: "min" or "max" or "equal", Arguments: [var a, var b] } => Call("less", a, b),
        _ => null,
    }).OfType<Formula>().Distinct();

    /// <summary>Each <see cref="Change"/> in turn.</summary>
    private IEnumerable<int> Changes(Formula formula, IReadOnlyDictionary<string, int> line, AxisLattice axis, int from, int to)
    {
        while (Change(formula, line, axis, from, to) is [var before, var after])
        {
            yield return before;
            yield return after;
            from = after;
        }
    }

    /// <summary>The lengths before and after the first change in a monotone formula, on the way from one length to another.</summary>
    private int[] Change(Formula formula, IReadOnlyDictionary<string, int> line, AxisLattice axis, int from, int to)
    {
        object? start = At(from);
        if (Equals(start, At(to)))
        {
            return [];
        }

        var (before, after) = axis.Bisect(from, to, length => Equals(start, At(length)));
        return [before, after];

        object? At(int length) => _limits.Evaluate(formula, line.With(axis.Name, length));
    }

    /// <summary>Tries lengths at random, near the conditions' constants, and where the last condition changes. Smallest first.</summary>
    private Dictionary<string, int>[] Solve(IReadOnlyList<Formula> conditions, AxisLattice[] axes)
    {
        var random = new Random(0);
        long[] constants = [1, .. conditions.SelectMany(condition => condition.Parts).OfType<Constant>()
            .Select(constant => constant.Value).OfType<long>().Select(value => Math.Abs(Math.Max(value, -int.MaxValue))).Distinct()];
        Dictionary<string, int>[] drawn = [.. Enumerable.Range(0, Draws).Select(_ => Draw())];
        IEnumerable<Dictionary<string, int>> crossings =
            from line in drawn.Where(sizes => Hold(conditions.SkipLast(1), sizes)).Take(Bisections).Concat(drawn.Take(Bisections))
            from indicator in Indicators(conditions[^1])
            from axis in axes
            from length in Change(indicator, line, axis, axis.First, Math.Min(axis.Last, Math.Max(AxisLattice.Horizon, axis.Origin)))
            select line.With(axis.Name, length);
        Dictionary<string, int>[] solutions =
            [.. drawn.Concat(crossings).Where(sizes => Hold(conditions.Reverse(), sizes) && _limits.Admits(sizes)).OrderBy(Volume)];

        // Vast arrays would pass NDNet's limits, and tell nothing.
        return [.. solutions.Where(sizes => Volume(sizes) <= Math.Max(1 << 20, 4 * Volume(solutions[0])))];

        bool Hold(IEnumerable<Formula> some, Dictionary<string, int> sizes) =>
            some.All(condition => _limits.Evaluate(condition, sizes) is true);

        Dictionary<string, int> Draw()
        {
            long shared = random.Next(1, 1024);
            return axes.ToDictionary(axis => axis.Name, axis => random.Next(6) switch
            {
                0 => axis.Origin,
                1 => axis.Snap(shared),
                2 => axis.Snap(Near(1)),
                3 => axis.Snap(Near(random.Next(1, 17)) + (random.Next(2) == 0 ? 0 : Near(1))),
                4 => axis.Draw(random, axis.Snap(4096)),
                _ => axis.Draw(random, axis.Snap(AxisLattice.Horizon)),
            });
        }

        long Near(int factor) => Math.Min(constants[random.Next(constants.Length)], int.MaxValue) * factor + random.Next(-1, 2);

        static double Volume(Dictionary<string, int> sizes) => sizes.Values.Aggregate(1.0, (volume, length) => volume * length);
    }
}
