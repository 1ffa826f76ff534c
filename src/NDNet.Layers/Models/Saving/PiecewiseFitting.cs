namespace NDNet.Layers;

/// <summary>
/// Fits a number that follows the lengths in a few pieces: clamped, or changing at thresholds. A threshold is a guess from the middle
/// of the gap between two traces, which probes on both sides of it then confirm or correct.
/// </summary>
/// <param name="lengths">What the formula may be made of, the most natural first.</param>
/// <param name="all">The number in each trace.</param>
internal sealed class PiecewiseFitting(IReadOnlyList<Formula> lengths, Sample[] all)
{
    private const int MaxPieces = 4;
    private const int MaxLengths = 4;

    /// <summary>Some formula passes through any few points, so a piece that is not constant must hold at least so many.</summary>
    private const int MinEvidence = 4;

    /// <summary>How many pieces may still be tried, which keeps a hopeless search short.</summary>
    private int _budget = 2000;

    /// <summary>Null if no simple formula fits.</summary>
    public Formula? Fit() => FormulaFitting.Fit(all, lengths) ?? Clamped(all, ends: 2)
        ?? Enumerable.Range(2, MaxPieces - 1).Select(pieces => Split(all, pieces)).FirstOrDefault(formula => formula is not null);

    private Formula? Piece(Sample[] samples) =>
        _budget-- > 0 && FormulaFitting.Fit(samples, lengths.Take(MaxLengths)) is { } formula
        && (formula.IsConstant || samples.DistinctBy(sample => sample.Value).Count() >= MinEvidence)
            ? formula
            : null;

    /// <summary>The min or max of a constant and a piece.</summary>
    private Formula? Clamped(Sample[] samples, int ends)
    {
        if (ends == 0 || samples.Length == 0 || !Array.TrueForAll(samples, sample => sample.Value is long or double))
        {
            return null;
        }

        Sample[] ordered = [.. samples.OrderBy(sample => FormulaFunctions.Real(sample.Value))];
        foreach (var (function, bound) in new[] { ("min", ordered[^1].Value), ("max", ordered[0].Value) })
        {
            Sample[] free = Array.FindAll(samples, sample => !sample.Value.Equals(bound));
            if (free.Length > 0 && (Piece(free) ?? Clamped(free, ends - 1)) is { } inner
                && Formula.Call(function, inner, Formula.Of(bound)) is var formula
                && Array.TrueForAll(samples, sample => sample.IsGivenBy(formula)))
            {
                return formula;
            }
        }

        return null;
    }

    /// <summary>One piece that is as long as can be, from either end of some term, and the rest in the remaining pieces.</summary>
    private Formula? Split(Sample[] samples, int pieces)
    {
        Series[] known = [.. lengths.Take(MaxLengths).Select(length => Series.Of(length, samples)).OfType<Series>()];
        foreach (var (term, sign) in Series.Terms(known).SelectMany(term => new[] { (term, 1), (term, -1) }).TakeWhile(_ => _budget > 0))
        {
            long[] levels = [.. term.Values.Distinct().OrderBy(value => sign * value)];
            var (count, piece) = Longest(levels.Length, taken => Piece(Side(levels[taken - 1], near: true)));
            if (piece is null || (count == 1 && IsIsolated(term.Formula, levels[0])))
            {
                continue;
            }

            Sample[] rest = Side(levels[count - 1], near: false);
            Formula? other = pieces > 2 ? Split(rest, pieces - 1)
                : count == levels.Length - 1 && IsIsolated(term.Formula, levels[^1]) ? null
                : Piece(rest);
            if (other is not null)
            {
                long low = Math.Min(levels[count - 1], levels[count]), high = Math.Max(levels[count - 1], levels[count]);
                Formula below = Algebra.Less(term.Formula, Formula.Of(low + (high - low + 1) / 2));
                return sign > 0 ? Algebra.Select(below, piece, other) : Algebra.Select(below, other, piece);
            }

            Sample[] Side(long level, bool near) => [.. samples.Where((_, i) => sign * term.Values[i] <= sign * level == near)];
        }

        return null;
    }

    /// <summary>The most levels, short of all, that one piece covers.</summary>
    private static (int Count, Formula? Piece) Longest(int levels, Func<int, Formula?> fit)
    {
        (int Count, Formula? Piece) best = (0, null);
        for (int failed = levels; failed - best.Count > 1;)
        {
            int middle = (best.Count + failed) / 2;
            if (fit(middle) is { } piece)
            {
                best = (middle, piece);
            }
            else
            {
                failed = middle;
            }
        }

        return best;
    }

    /// <summary>
    /// Whether a piece of one level is known to begin only there. Code that singles out one length, unless that is the least, may
    /// well single out others that no trace has met.
    /// </summary>
    private bool IsIsolated(Formula term, long level)
    {
        ILookup<int, Probe> sides =
            all.ToLookup(sample => (sample.Probe.Evaluate(term) as long?)?.CompareTo(level) ?? 1, sample => sample.Probe);
        return sides[0].Any(on => sides[-1].Any(below => on.Sizes.Sum(size => Math.Abs((long)size.Value - below.Sizes[size.Key])) == 1));
    }
}
