namespace NDNet.Layers;

/// <summary>
/// Sends probes down the other side of every comparison that the code made on a length. A side on which the model is not then seen
/// to do the same, and which cannot be ruled out, becomes a condition of the file. So no path through the code is taken on trust.
/// </summary>
internal sealed class GuardSearch(ProbeSet probes, RangeSearch ranges)
{
    /// <summary>So many traces of a path show how its numbers follow the axes.</summary>
    private const int ProbesPerPath = 4;
    private const int MaxSearches = 128;

    // The goals that were sought. Each kind has its own allowance, since a side that is left out narrows the file.
    private readonly HashSet<Formula> _sides = [];
    private readonly HashSet<Formula> _checks = [];

    /// <summary>Whether paths were left out for their number alone.</summary>
    public bool IsExhausted { get; private set; }

    /// <summary>Makes the probes that the table's paths call for, which may show further paths.</summary>
    /// <returns>What keeps an input off the sides that the table does not cover.</returns>
    public Formula[] Explore(LengthTable table, LengthSolver solver)
    {
        List<Formula> conditions = [];
        HashSet<Formula> visited = [];
        Formula[] limits = [.. ranges.Limits.Requirements];
        Formula[] results = [.. table.ResultsOf(table.Probes)];

        // The model may fail in training where it works in evaluation, which must not keep the file from predicting there.
        Probe[] covered = probes.Training ? [.. ranges.Admitted.Where(probe => probe.Difference is null)] : table.Probes;
        foreach (Probe[] group in table.Probes.GroupBy(probe => Formula.ListOf(table.PathOf(probe))).Select(group => group.ToArray()))
        {
            List<Formula> path = [];
            Probe[] onPath = covered;
            foreach (Formula guard in table.PathOf(group[0]).Select(table.InInputs).OfType<Formula>())
            {
                Formula[] otherSide = [.. path, Algebra.Not(guard)];
                ILookup<bool, Probe> sides = onPath.ToLookup(probe => ranges.Limits.Evaluate(guard, probe.Sizes) is true);
                if (visited.Add(Formula.ListOf(otherSide)) && sides[false].Count() < ProbesPerPath
                    && !Intervals.Contradict([.. limits, .. otherSide]))
                {
                    IsExhausted |= !Search(otherSide, solver, _sides) && !sides.Contains(false);
                    conditions.AddRange(sides.Contains(false) ? [] : [Algebra.Or(otherSide.Select(Algebra.Not))]);
                }

                // A guard that every admitted input passes need not be repeated in the conditions that follow it.
                path.AddRange(sides.Contains(false) ? [guard] : []);
                onPath = [.. sides[true]];
            }

            IEnumerable<Formula[]> goals = Coincidences(table, group, results).Select(Formula[] (differ) => [.. path, differ]);
            foreach (Formula[] goal in goals.Concat(group.Length < ProbesPerPath && path.Count > 0 ? [[.. path]] : []))
            {
                _ = Intervals.Contradict([.. limits, .. goal]) || Search(goal, solver, _checks);
            }
        }

        return [.. conditions.Distinct()];
    }

    /// <summary>
    /// For each result, of any path, that on this one has so far agreed with a constant, an axis or one of its results: the condition
    /// that it does not. Otherwise the wrong one of the two might be stored.
    /// </summary>
    private static IEnumerable<Formula> Coincidences(LengthTable table, Probe[] group, Formula[] results)
    {
        Dictionary<Formula, Formula> bySeries = [];
        HashSet<Formula> own = [.. table.Axes, .. table.ResultsOf(group)];
        foreach (Formula result in results.Length == 0 ? [] : own.Union(results))
        {
            Formula[] series = [.. group.Select(probe => Formula.Of(probe.Evaluate(result) ?? false))];
            Formula key = Formula.ListOf(series);
            Formula? twin = series.Distinct().Count() == 1 ? series[0] : bySeries.TryAdd(key, result) ? null : bySeries[key];
            if (twin is not null && (twin.IsConstant || own.Contains(twin))
                && table.InInputs(Algebra.Not(Algebra.Apply("equal", result, twin))) is { } differ)
            {
                yield return differ;
            }
        }
    }

    /// <returns>False if too many searches have been made.</returns>
    private bool Search(Formula[] goal, LengthSolver solver, HashSet<Formula> searched)
    {
        Formula key = Formula.ListOf(goal);
        if (searched.Count == MaxSearches || !searched.Add(key))
        {
            return searched.Contains(key);
        }

        foreach (IReadOnlyDictionary<string, int> sizes in solver.Satisfying(goal))
        {
            _ = ranges.Try(sizes);
        }

        return true;
    }
}
