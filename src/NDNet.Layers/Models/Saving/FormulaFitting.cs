using System.Numerics;
using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>A number as it was in one trace: a long or a double.</summary>
internal sealed record Sample(Probe Probe, object Value)
{
    /// <summary>Whether a formula gives it; a float to the last place or so.</summary>
    public bool IsGivenBy(Formula formula) => Agree(Probe.Evaluate(formula), Value);

    public static bool Agree(object? found, object wanted) => Attributes.Same(wanted, found)
        || (found is double a && wanted is double b && b != 0 && double.IsFinite(b) && Math.Abs(a - b) <= 1e-15 * Math.Abs(b));
}

/// <summary>A formula, with its value in each of the samples.</summary>
internal sealed record Series(Formula Formula, long[] Values)
{
    /// <summary>Null unless the formula gives integers, and not always the same.</summary>
    public static Series? Of(Formula formula, Sample[] samples)
    {
        long[] values = [.. samples.Select(sample => sample.Probe.Evaluate(formula)).OfType<long>()];
        return values.Length == samples.Length && values.AsSpan().ContainsAnyExcept(values[0]) ? new(formula, values) : null;
    }

    /// <summary>The lengths, then their products in pairs, and then their sums and differences.</summary>
    public static IEnumerable<Series> Terms(Series[] lengths) => lengths
        .Concat(lengths.SelectMany((a, i) => lengths[i..].Select(a.Times)))
        .Concat(lengths.SelectMany((a, i) => lengths[(i + 1)..].SelectMany(b => new[] { a.Plus(b), a.Plus(b.Affine(-1, 0)) })));

    public Series Times(Series other) =>
        new(Formula.Call("mul", Formula, other.Formula), [.. Values.Zip(other.Values, (x, y) => x * y)]);

    public Series Plus(Series other) =>
        new(Formula.Call("add", Formula, other.Formula), [.. Values.Zip(other.Values, (x, y) => x + y)]);

    public Series Affine(long slope, long offset) =>
        new(Algebra.Affine(Formula, slope, offset), Array.ConvertAll(Values, value => slope * value + offset));
}

/// <summary>Finds one expression in the lengths of arrays, with no choice in it, that gives a number's value in every trace.</summary>
internal static class FormulaFitting
{
    private const int MaxLengths = 8;

    /// <param name="samples">The number in each trace.</param>
    /// <param name="lengths">What the formula may be made of, the most natural first.</param>
    /// <returns>Null if no simple formula fits.</returns>
    public static Formula? Fit(Sample[] samples, IEnumerable<Formula> lengths)
    {
        if (Array.TrueForAll(samples, sample => Attributes.Same(samples[0].Value, sample.Value)))
        {
            return Formula.Of(samples[0].Value);
        }

        Series[] known = [.. lengths.Select(length => Series.Of(length, samples)).OfType<Series>().Take(MaxLengths)];
        IEnumerable<Series> triples =
            known.SelectMany((a, i) => known[i..].SelectMany((b, j) => known[(i + j)..].Select(a.Times(b).Times)));
        Series[] terms = [.. Series.Terms(known).Concat(triples).Where(term => term.Values.AsSpan().ContainsAnyExcept(term.Values[0]))];
        long[] wholes = [.. samples.Select(sample => sample.Value).OfType<long>()];
        double[] reals = [.. samples.Select(sample => sample.Value).OfType<double>()];
        IEnumerable<Formula> candidates = wholes.Length == samples.Length ? Wholes(terms, wholes)
            : reals.Length == samples.Length ? terms.SelectMany(term => Reals(term, reals)).Concat(WholeReals(terms, reals))
            : [];
        return candidates.FirstOrDefault(formula => Array.TrueForAll(samples, sample => sample.IsGivenBy(formula)));
    }

    private static IEnumerable<Formula> Wholes(Series[] terms, long[] wanted)
    {
        long step = Step(wanted);
        return terms.Where(term => term.Values.SequenceEqual(wanted)).Select(term => term.Formula)
            .Concat(terms.Select(term => Line(term, wanted)))
            .Concat(terms.Select(term => Staircase(term, wanted)))
            .Concat(terms.SelectMany(term => new[] { Sawtooth(term.Affine(step, 0), term), Sawtooth(term.Affine(-step, 0), term) }))
            .OfType<Formula>();

        // A remainder is a line less a staircase.
        Formula? Sawtooth(Series line, Series term) => Staircase(term, [.. wanted.Zip(line.Values, (a, b) => a - b)]) is { } stairs
            ? Formula.Call("add", line.Formula, stairs)
            : null;
    }

    private static IEnumerable<Formula> WholeReals(Series[] terms, double[] wanted) =>
        Array.TrueForAll(wanted, value => double.IsInteger(value) && Math.Abs(value) < 1L << 53)
            ? Wholes(terms, Array.ConvertAll(wanted, value => (long)value)).Select(Algebra.AsReal)
            : [];

    /// <summary>The greatest number that divides the difference of any two values.</summary>
    private static long Step(long[] values) =>
        long.CreateSaturating(values.Select(value => (BigInteger)value - values[0]).Aggregate(BigInteger.GreatestCommonDivisor));

    /// <summary>The line in the term through two of the wanted values.</summary>
    private static Formula Line(Series term, long[] wanted)
    {
        int other = term.Values.AsSpan().IndexOfAnyExcept(term.Values[0]);
        long slope = (long)(((Int128)wanted[other] - wanted[0]) / ((Int128)term.Values[other] - term.Values[0]));
        return Algebra.Affine(term.Formula, slope, wanted[0] - slope * term.Values[0]);
    }

    /// <summary>
    /// rise · ⌊(term + offset) / divisor⌋ + a constant. Where the traces leave a choice it is a guess from the middle, which
    /// probes on both sides of its steps then confirm or correct.
    /// </summary>
    private static Formula? Staircase(Series term, long[] wanted)
    {
        long[] x = term.Values;
        int first = Array.IndexOf(x, x.Min()), last = Array.IndexOf(x, x.Max());
        const long Bound = 1L << 50;
        if (wanted[first] == wanted[last] || x[first] < -Bound || x[last] > Bound || wanted.Min() < -Bound || wanted.Max() > Bound)
        {
            return null;
        }

        long rise = Step(wanted) * Math.Sign(wanted[last] - wanted[first]);
        long[] steps = Array.ConvertAll(wanted, value => (value - wanted[first]) / rise);
        if (steps[last] < 2 || steps.Min() < 0 || steps.Max() > steps[last])
        {
            return null;
        }

        // The room for the offset is concave in the divisor.
        long span = x[last] - x[first], divisor = Math.Max(span / (steps[last] + 1), 2);
        for (long high = span / (steps[last] - 1) + 1; divisor < high;)
        {
            long middle = (divisor + high) / 2;
            (divisor, high) = Room(middle) < Room(middle + 1) ? (middle + 1, high) : (divisor, middle);
        }

        if (Room(divisor) < 0)
        {
            return null;
        }

        var (least, greatest) = Offsets(divisor);
        long whole = greatest - FormulaFunctions.Modulo(greatest, divisor);
        long offset = whole >= least ? whole : least + (greatest - least) / 2;
        long kept = rise == 1 ? offset + wanted[first] * divisor : FormulaFunctions.Modulo(offset, divisor);
        Formula quotient = Formula.Call("floordiv", Algebra.Affine(term.Formula, 1, kept), Formula.Of(divisor));
        return Algebra.Affine(quotient, rise, wanted[first] + rise * ((offset - kept) / divisor));

        (long Least, long Greatest) Offsets(long by)
        {
            long[] lowest = [.. steps.Zip(x, (step, value) => step * by - value)];
            return (lowest.Max(), lowest.Min() + by - 1);
        }

        long Room(long by) => Offsets(by) is var (low, high) ? high - low : 0;
    }

    /// <summary>
    /// A constant times or over the term, its square root, or one less than it: the usual ways to scale by a length.
    /// </summary>
    private static IEnumerable<Formula> Reals(Series term, double[] wanted)
    {
        Series less = term.Affine(1, -1);
        (Formula Formula, double[] Values)[] bases =
        [
            (term.Formula, [.. term.Values]), (less.Formula, [.. less.Values]),
            (Formula.Call("sqrt", term.Formula), [.. term.Values.Select(value => Math.Sqrt(value))]),
        ];
        foreach (var (formula, values) in bases)
        {
            foreach (bool divides in (bool[])[false, true])
            {
                // A constant as a person would write it gives the very same bits; any other is right to the last place or so.
                int at = Array.IndexOf(values, values.Max());
                double found = divides ? wanted[at] * values[at] : wanted[at] / values[at];
                double written = double.Parse(found.ToString("G13", null), null);
                yield return Formula.Call(divides ? "div" : "mul", Formula.Of(written), formula);
                yield return Formula.Call(divides ? "div" : "mul", Formula.Of(found), formula);
            }
        }
    }
}
