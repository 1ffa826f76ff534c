namespace NDNet.Layers;

/// <summary>
/// Finds the canonical formula for a number that differs from trace to trace. What the code told of its own arithmetic is exact, and
/// comes first. Otherwise the formula is a guess from the values.
/// </summary>
/// <param name="table">The traces and their lengths.</param>
/// <param name="usual">The probes at the usual lengths.</param>
internal sealed class NumberFitting(LengthTable table, IReadOnlySet<Probe> usual)
{
    private readonly Dictionary<Formula, Formula?> _fitted = [];

    /// <summary>The formulas that only probing can vouch for.</summary>
    public HashSet<Formula> Guesses { get; } = [];

    /// <param name="values">The number in each of the table's probes.</param>
    /// <param name="lengths">The canonical lengths that the formula may use, the most natural first.</param>
    /// <returns>Failing all else, one that holds at the usual lengths, and so serves a narrower range. Null if none does.</returns>
    public Formula? Fit(object[] values, Formula[] lengths)
    {
        if (!Array.TrueForAll(values, value => value is long or double))
        {
            return null;
        }

        Formula key = Formula.ListOf([.. values.Select(Formula.Of), .. lengths]);
        if (!_fitted.TryGetValue(key, out Formula? formula))
        {
            Sample[] samples = [.. table.Probes.Zip(values, (probe, value) => new Sample(probe, value))];
            _fitted[key] = formula = Follow(samples, lengths, some => Recorded(some, lengths)) ?? Guess(samples, lengths);
        }

        return formula;
    }

    private static bool IsMadeOf(Formula formula, Formula[] lengths) => formula.Parts.OfType<Formula.Dim>().All(lengths.Contains);

    private Formula? Guess(Sample[] samples, Formula[] lengths)
    {
        Formula[] terms = [.. lengths, .. Results(samples, lengths).Where(FormulaFunctions.IsWhole).Except(lengths)];
        Formula? guess = FormulaFitting.Fit(samples, terms)
            ?? Follow(samples, lengths, some => Recorded(some, lengths) ?? FormulaFitting.Fit(some, terms))
            ?? new PiecewiseFitting(terms, samples).Fit()
            ?? FormulaFitting.Fit([.. samples.Where(sample => usual.Contains(sample.Probe))], terms);
        if (guess is not null)
        {
            _ = Guesses.Add(guess);
        }

        return guess;
    }

    private IEnumerable<Formula> Results(Sample[] samples, Formula[] lengths) =>
        table.ResultsOf(samples.Select(sample => sample.Probe)).Where(result => IsMadeOf(result, lengths));

    /// <summary>A length, a number that the code computed, or a constant.</summary>
    private Formula? Recorded(Sample[] samples, Formula[] lengths) => lengths.Concat(Results(samples, lengths))
        .Select(result => samples[0].Value is double ? Algebra.AsReal(result) : result)
        .Append(Formula.Of(samples[0].Value))
        .FirstOrDefault(formula => Array.TrueForAll(samples, sample => sample.IsGivenBy(formula)));

    /// <summary>One formula for all the samples; or else one for each side of a guard on which they part.</summary>
    /// <param name="samples">The number in some traces.</param>
    /// <param name="lengths">What a guard may be made of.</param>
    /// <param name="fit">Finds one formula for some samples.</param>
    private Formula? Follow(Sample[] samples, Formula[] lengths, Func<Sample[], Formula?> fit)
    {
        if (fit(samples) is { } formula)
        {
            return formula;
        }

        // One guard often decides alone. Otherwise the first does, as in the code, and then the others.
        Formula[] guards = [.. table.PathOf(samples[0].Probe).Where(guard => IsMadeOf(guard, lengths) && Divides(guard, samples))];
        return guards.Select(guard => Split(guard, fit)).FirstOrDefault(choice => choice is not null)
            ?? (guards is [var first, ..] ? Split(first, side => Follow(side, lengths, fit)) : null);

        Formula? Split(Formula guard, Func<Sample[], Formula?> fitSide)
        {
            ILookup<bool, Sample> sides = samples.ToLookup(sample => table.PathOf(sample.Probe).Contains(guard));
            return fitSide([.. sides[true]]) is { } chosen && fitSide([.. sides[false]]) is { } other
                ? Algebra.Select(guard, chosen, other)
                : null;
        }
    }

    /// <summary>Whether every sample's code made the comparison, and some found it false.</summary>
    private bool Divides(Formula guard, Sample[] samples)
    {
        Formula[][] others = [.. samples.Select(sample => table.PathOf(sample.Probe)).Where(path => !path.Contains(guard))];
        return others.Length > 0 && Array.TrueForAll(others, path => path.Contains(Algebra.Not(guard)));
    }
}
