using static NDNet.Layers.Formula;

namespace NDNet.Layers;

/// <summary>
/// The lengths of the values in traces that are alike. Lengths that agree in all of them are taken for one, and the first value to
/// have it stands for the others. In a <em>canonical</em> formula each length is such a one, or else a constant.
/// </summary>
internal sealed class LengthTable
{
    private readonly Dictionary<string, Dim> _bySeries = [];
    private readonly Dictionary<int, Formula[]> _byValue = [];
    private readonly Dictionary<Formula, Formula?> _canonical = [];
    private readonly Dictionary<Dim, Formula?> _inInputs = [];
    private readonly Dictionary<Probe, Formula[]> _paths = [];

    /// <param name="probes">The reference first.</param>
    /// <param name="inputs">How many inputs the traces have.</param>
    public LengthTable(Probe[] probes, int inputs)
    {
        Probes = probes;
        Axes = [.. Enumerable.Range(0, inputs).SelectMany(Lengths).OfType<Dim>().Distinct()];
    }

    public Probe[] Probes { get; }

    /// <summary>The canonical lengths of the inputs.</summary>
    public Formula[] Axes { get; }

    /// <summary>The formulas that were fitted for <see cref="InInputs(Formula)"/>.</summary>
    public IEnumerable<Formula> Guesses => _inInputs.Values.OfType<Formula>();

    /// <summary>The canonical length of each axis of a value. None if its rank varies.</summary>
    public Formula[] Lengths(int value)
    {
        if (!_byValue.TryGetValue(value, out Formula[]? lengths))
        {
            Shape[] shapes = Array.ConvertAll(Probes, probe => probe.Trace.Graph.Specs[value].Shape);
            int rank = Array.TrueForAll(shapes, shape => shape.Count == shapes[0].Count) ? shapes[0].Count : 0;
            _byValue[value] = lengths = [.. Enumerable.Range(0, rank).Select(axis => Length(shapes, new(value, axis)))];
        }

        return lengths;
    }

    /// <summary>The guards of a probe that depend on a dynamic axis, canonical and in order.</summary>
    public Formula[] PathOf(Probe probe)
    {
        if (!_paths.TryGetValue(probe, out Formula[]? path))
        {
            _paths[probe] = path = [.. Varying(probe.Log?.Guards ?? [])];
        }

        return path;
    }

    /// <summary>The numbers that the code computed from dynamic axes in some probes, canonical.</summary>
    public IEnumerable<Formula> ResultsOf(IEnumerable<Probe> probes) => Varying(probes.SelectMany(probe => probe.Log?.Results ?? []));

    /// <summary>A canonical formula in the lengths of the inputs alone, so that it needs no trace. Null if none is found.</summary>
    public Formula? InInputs(Formula formula) => formula.Substitute((value, axis) => InInputs(new Dim(value, axis)));

    private Formula? InInputs(Dim length)
    {
        if (!_inInputs.TryGetValue(length, out Formula? formula))
        {
            Sample[] samples = Array.ConvertAll(Probes, probe => new Sample(probe, probe.Evaluate(length)!));
            _inInputs[length] = formula = new PiecewiseFitting(Axes, samples).Fit()
                ?? (FormulaFitting.Fit(samples, Earlier(length)) is { } step ? InInputs(step) : null);
        }

        return formula;
    }

    /// <summary>The canonical lengths that a length may be made from, as that of flattened patches is: the nearest first.</summary>
    private IEnumerable<Formula> Earlier(Dim length) => Enumerable.Range(0, length.Value + 1)
        .Select(Lengths).TakeWhile(lengths => !lengths.Contains(length)).SelectMany(lengths => lengths).OfType<Dim>().Distinct().Reverse();

    private IEnumerable<Formula> Varying(IEnumerable<Formula> logged) =>
        logged.Select(Canonical).OfType<Formula>().Where(formula => !formula.IsConstant).Distinct();

    private Formula? Canonical(Formula logged)
    {
        if (!_canonical.TryGetValue(logged, out Formula? formula))
        {
            _canonical[logged] = formula = logged.Substitute((value, axis) => Lengths(value).ElementAtOrDefault(axis));
        }

        return formula;
    }

    private Formula Length(Shape[] shapes, Dim dim)
    {
        int[] series = Array.ConvertAll(shapes, shape => shape[dim.Axis]);
        if (!series.AsSpan().ContainsAnyExcept(series[0]))
        {
            return Of((long)series[0]);
        }

        string key = string.Join(',', series);
        return _bySeries.TryAdd(key, dim) ? dim : _bySeries[key];
    }
}
