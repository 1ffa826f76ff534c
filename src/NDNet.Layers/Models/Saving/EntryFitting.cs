namespace NDNet.Layers;

/// <summary>
/// Makes an entry point's graph for one mode, and the limits within which it is right. It traces, fits a graph, tries to refute that
/// by further traces, and starts again until none does.
/// </summary>
internal sealed class EntryFitting
{
    private const int MaxRounds = 200;

    private readonly ProbeSet _probes;
    private readonly RangeSearch _ranges;
    private readonly GuardSearch _guards;
    private readonly SaveMessages _messages;
    private readonly TensorNames _tensors;
    private readonly HashSet<Probe> _usual = [];

    /// <summary>A probe that the file must refuse although the model works there, with the reason.</summary>
    private (Probe Probe, Difference Why)? _excluded;

    /// <param name="probes">The model, the entry point and the mode.</param>
    /// <param name="limits">Those that hold already.</param>
    /// <param name="tensors">Names the arrays that the graph reads.</param>
    public EntryFitting(ProbeSet probes, LengthLimits limits, TensorNames tensors)
    {
        _probes = probes;
        _tensors = tensors;
        _ranges = new(probes, limits);
        _guards = new(probes, _ranges);
        _messages = new(probes);
        Limits = limits;
        ProbeUsualLengths();
        for (int round = 0; probes.Reference is not null && Graph is null; round++)
        {
            Require(round < MaxRounds, $"{_messages.Unsettled()}");
            Refine();
        }
    }

    /// <summary>Null if the model always fails, which it may in training.</summary>
    public StoredGraph? Graph { get; private set; }

    public LengthLimits Limits { get; private set; }

    /// <summary>The traces that the graph is known to stand for, the reference first.</summary>
    public Probe[] Witnesses => [.. _probes.All.Where(probe => probe.IsAlike && Limits.Admits(probe.Sizes))];

    private EntryRequest Request => _probes.Request;

    /// <summary>
    /// Tells of lengths at which the model works and the file will not. A file that lacks usual lengths is rarely what was meant, so
    /// that is an error until the user states the range. Any others are a warning.
    /// </summary>
    /// <param name="limits">The file's, after both modes.</param>
    public void Report(LengthLimits limits)
    {
        if (_excluded is var (probe, why))
        {
            string[] stuck = [.. Request.Sizes.Keys.Where(axis => IsStuck(limits, axis))];
            Require(!_usual.Contains(probe) && stuck.Length == 0, $"{_messages.Branches(probe, why, limits, stuck)}");
            Warnings.Warn(SaveMessages.Narrowed(limits, _messages.Differs(probe, why)));
        }
        else if (_guards.IsExhausted)
        {
            Warnings.Warn(SaveMessages.Narrowed(limits, $"{_probes.Model.Kind} compares its lengths in too many ways to try them all"));
        }
    }

    /// <summary>Whether the limits leave an axis so few lengths that it can hardly be called dynamic.</summary>
    private bool IsStuck(LengthLimits limits, string axis) =>
        limits.RangeOf(axis) is var range && range != Request.Limits.RangeOf(axis)
        && (range.Greatest - (range.Least ?? 1) < 2 || !range.Contains(Request.Sizes[axis]));

    private void ProbeUsualLengths()
    {
        foreach (IReadOnlyDictionary<string, int> sizes in Probes.Around(Request.Sizes))
        {
            // Narrowing at once keeps a loop over the axis from being traced at great lengths.
            if (_ranges.Try(sizes) is { } probe && _usual.Add(probe) && probe.Difference is { } difference)
            {
                Exclude(probe, difference, other => other.Difference is not null);
            }
        }

        foreach (string axis in _probes.Training || _excluded is not null ? [] : Request.Sizes.Keys)
        {
            int length = Request.Sizes[axis];
            foreach (int shorter in CanVary(axis) ? [] : (int[])[length - 1, length - 2, length / 2])
            {
                _ = _ranges.Try(Request.Sizes.With(axis, shorter));
            }

            if (!CanVary(axis) && !Request.Limits.Ranges.ContainsKey(axis))
            {
                throw _messages.CannotVary(axis, Array.Find(_ranges.Line(axis), probe => probe.Failure is not null)?.Failure);
            }
        }

        bool CanVary(string axis) => _ranges.Line(axis).Count(probe => probe.Failure is null) > 2;
    }

    /// <summary>One round, which leaves a graph if nothing refuted it.</summary>
    private void Refine()
    {
        _ranges.Explore(findsEnds: !_probes.Training);
        var solver = new LengthSolver(_ranges);
        var table = new LengthTable([.. _ranges.Admitted.Where(probe => probe.IsAlike)], Request.Inputs.Length);
        var numbers = new NumberFitting(table, _usual);
        var fitting = new GraphFitting(_tensors, table, numbers, _messages);
        StoredGraph graph = fitting.Build();

        int known = _probes.All.Count;
        Formula[] conditions = _guards.Explore(table, solver);
        Formula[] guesses =
            [.. numbers.Guesses.Where(guess => LengthSolver.Indicators(guess).Any()).Select(table.InInputs).OfType<Formula>()];
        foreach (IReadOnlyDictionary<string, int> sizes in guesses.Union(table.Guesses).SelectMany(solver.AtBreaks))
        {
            _ = _ranges.Try(sizes);
        }

        if (_probes.All.Skip(known).Any(probe => probe.IsAlike && (table.PathOf(probe).Length > 0 || Refutation(probe) is not null)))
        {
            return;
        }

        LengthLimits limits = _ranges.Limits with { Conditions = [.. _ranges.Limits.Conditions.Union(conditions)] };
        if (_probes.All.FirstOrDefault(probe => limits.Admits(probe.Sizes) && Refutation(probe) is not null) is { } stray)
        {
            Exclude(stray, Refutation(stray)!, probe => Refutation(probe) is not null);
            return;
        }

        if (_probes.All.LastOrDefault(probe => probe.Difference is not null) is { } beyond)
        {
            _excluded ??= (beyond, beyond.Difference!);
        }

        Graph = graph;
        Limits = limits;

        Difference? Refutation(Probe probe) => probe.IsAlike ? fitting.Miss(probe) : probe.Difference;
    }

    private void Exclude(Probe probe, Difference why, Func<Probe, bool> differs)
    {
        if (_excluded is null && why.Probe is not null && _probes.Again(_probes.Reference!).Difference is { } unsteady)
        {
            throw _messages.Unrepeatable(unsteady);
        }

        _excluded ??= (probe, why);
        _ranges.Exclude(probe, differs);
    }
}
