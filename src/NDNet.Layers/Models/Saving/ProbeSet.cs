using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>What a model does at one set of lengths: it fails, or is traced, and then does the same as at the example or not.</summary>
internal sealed class Probe(IReadOnlyDictionary<string, int> sizes)
{
    public IReadOnlyDictionary<string, int> Sizes => sizes;

    public InlinedTrace? Layout { get; init; }

    /// <summary>Only for a probe that has a <see cref="Layout"/>. The numbers that it reached are copies.</summary>
    public ModelTrace Trace { get; init; } = null!;

    public LengthLog? Log { get; set; }

    public Exception? Failure { get; init; }

    /// <summary>How it differs from the reference in more than numbers.</summary>
    public Difference? Difference { get; set; }

    public bool IsAlike => Failure is null && Difference is null;

    /// <summary>The value of a formula in the lengths of the trace's values, or null if it has none.</summary>
    public object? Evaluate(Formula formula) => formula.At((value, axis) => Trace.Graph.Specs[value].Shape is var shape
        && axis < shape.Count ? shape[axis] : throw Errors.Value($"The array has no axis {axis}."));
}

/// <summary>The traces of an entry point in one mode. Each is made once, and compared with the first that worked.</summary>
internal sealed class ProbeSet(Layer model, EntryRequest request, bool training)
{
    private readonly OrderedDictionary<string, Probe> _probes = [];
    private bool _followsCode = true;

    public Layer Model => model;

    public EntryRequest Request => request;

    public bool Training => training;

    /// <summary>The example's; in training, where that may be too small, as one row is for BatchNorm, the first that worked.</summary>
    public Probe? Reference { get; private set; }

    /// <summary>In the order in which they were made.</summary>
    public IReadOnlyList<Probe> All => _probes.Values;

    /// <exception cref="UntraceableException">The first trace is refused.</exception>
    public Probe At(IReadOnlyDictionary<string, int> sizes)
    {
        string key = string.Join(',', request.Sizes.Keys.Select(name => sizes[name]));
        if (!_probes.TryGetValue(key, out Probe? probe))
        {
            _probes[key] = probe = Reference is null ? First(sizes) : Compared(Try(sizes, NewLog()));
            if (probe.Log is { IsOverrun: true })
            {
                StopFollowing();
            }
        }

        return probe;
    }

    /// <summary>Another trace, whose nodes know the lines that made them.</summary>
    public Probe Again(Probe probe) => Compared(Try(probe.Sizes, new() { NotesLines = true }));

    private LengthLog NewLog() => new() { FollowsCode = _followsCode };

    /// <summary>Leaves the code to probing, and forgets the guards that it has made so far.</summary>
    private void StopFollowing()
    {
        _followsCode = false;
        foreach (Probe probe in All.Where(probe => probe.Log is not null))
        {
            probe.Log = Try(probe.Sizes, NewLog()).Log;
        }
    }

    private Probe First(IReadOnlyDictionary<string, int> sizes)
    {
        LengthLog log = NewLog();
        Probe first = Try(sizes, log);

        // Python's recording lengths are a subclass of int. Code that can tell the difference gets plain ones.
        if (log.WasRead && Try(sizes, new LengthLog()) is { IsAlike: true } plain
            && (!first.IsAlike || TraceComparison.Find(plain, first) is not null))
        {
            _followsCode = false;
            first = plain;
        }

        if (first.Layout is null && (!training || first.Failure is null))
        {
            // The model's own error, as it raises it.
            first = Trace(sizes, NewLog());
        }

        Reference = first.IsAlike ? first : null;
        return first;
    }

    private Probe Compared(Probe probe)
    {
        probe.Difference ??= probe.Layout is null ? null : TraceComparison.Find(Reference!, probe);
        return probe;
    }

    private Probe Try(IReadOnlyDictionary<string, int> sizes, CallLog log)
    {
        try
        {
            return Trace(sizes, log);
        }
        catch (UntraceableException refusal)
        {
            return new(sizes) { Difference = new(refusal.Reason, null, 0) };
        }
        catch (Exception error) when (Probes.IsModelFailure(error))
        {
            return new(sizes) { Failure = error };
        }
    }

    private Probe Trace(IReadOnlyDictionary<string, int> sizes, CallLog log)
    {
        var layout = new InlinedTrace(ModelTrace.Of(model, request.Target, request.Specs(sizes), training, log));
        ModelTrace trace = layout.Trace with { Captured = [.. layout.Trace.Captured.Select(Kept)] };
        return new(sizes) { Layout = layout, Trace = trace, Log = log as LengthLog };

        // The code may write to an outside array between traces, so what is kept of it is a copy.
        Value Kept(Value value) =>
            value is { IsLayerState: false, Number: null } && (Reference is null || TraceComparison.IsNumber(value))
                ? value.Clone()
                : value;
    }
}
