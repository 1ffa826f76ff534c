using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>A predictor's plans, which are made as they are needed. Every way of calling it, Python's too, looks here.</summary>
/// <param name="backend">Where they run.</param>
/// <param name="record">Traces the model for some inputs, on the given carried state.</param>
/// <param name="budget">For the <see cref="PlanCache{T}"/>.</param>
internal sealed partial class PredictionPlans(
    Backend backend, Func<PlanKey, Carries, Trace> record, long budget = PlanCache<PredictionPlan>.DefaultBudget)
{
    private const int AnalysesKept = 64;

    private readonly Lock _gate = new();
    private readonly PlanCache<PredictionPlan> _cache = new(budget);
    private readonly long _budget = budget;
    private readonly Backend _backend = backend;
    private readonly PlanCompiler _compiler = backend.CreateCompiler();
    private readonly ConstantPool _constants = new();
    private List<(PlanKey Key, TimeAnalysis? Analysis)> _analyses = [];
    private TracedCall? _latest;

    /// <summary>Whether a user's code is part of the model.</summary>
    public bool MayChange { get; init; }

    /// <summary>The model's forward hooks, which keep it from being traced until they are removed.</summary>
    public RegisteredHook[] Hooks { private get; set; } = [];

    public PredictionPlan For(ReadOnlySpan<NDarray> inputs, string[]? names, CacheUse use = default)
    {
        ForgetRemovedHooks();
        int hash = 0;
        foreach (NDarray input in inputs)
        {
            hash = PlanKey.Mix(hash, Promotion.Given(input).Shape);
        }

        foreach (PredictionPlan plan in _cache.Candidates(hash))
        {
            if (plan.CacheUse == use && plan.Key.Matches(inputs, names))
            {
                return _cache.Touch(plan);
            }
        }

        return For(new PlanKey(Array.ConvertAll(inputs.ToArray(), input => input.Value.Spec), names), use);
    }

    public PredictionPlan For(DType dtype, ReadOnlySpan<int> shape, CacheUse use = default)
    {
        ForgetRemovedHooks();
        foreach (PredictionPlan plan in _cache.Candidates(PlanKey.Mix(0, shape)))
        {
            if (plan.Key is { Inputs: [var input], Names: null } && input.DType == dtype && shape.SequenceEqual(input.Shape)
                && plan.CacheUse == use)
            {
                return _cache.Touch(plan);
            }
        }

        return For(new PlanKey([new(dtype, Shape.Create(shape))], null), use);
    }

    public PredictionPlan For(PlanKey key, CacheUse use = default)
    {
        ForgetRemovedHooks();
        if (Find(key, use) is { } known)
        {
            return known;
        }

        lock (_gate)
        {
            return Find(key, use) ?? _cache.Add(Make(key, use));
        }
    }

    /// <summary>
    /// How the model treats time, on inputs like these, of which the first has the shape (batch, time, …). Null if it cannot be traced
    /// on a few tokens.
    /// </summary>
    public TimeAnalysis? Analyze(PlanKey key)
    {
        ForgetRemovedHooks();
        PlanKey shorter = key.WithSteps(TimeAnalysis.Steps);
        lock (_gate)
        {
            if (_analyses.Find(known => known.Key.Matches(shorter)) is { Key: not null } found)
            {
                return found.Analysis;
            }

            TimeAnalysis? analysis = TryTrace(shorter) is { } call && TryTrace(key.WithSteps(TimeAnalysis.Steps + 1)) is { } longer
                ? TimeAnalyzer.Analyze(call, longer)
                : null;
            _analyses = [(shorter, analysis), .. _analyses.Take(AnalysesKept - 1)];
            return analysis;
        }
    }

    /// <summary>Inputs on which a hook kept the model from being traced get another try once it is gone.</summary>
    private void ForgetRemovedHooks()
    {
        if (Hooks.Length == 0 || Array.TrueForAll(Hooks, hook => hook.IsActive))
        {
            return;
        }

        using Lock.Scope held = _gate.EnterScope();
        Hooks = Array.FindAll(Hooks, hook => hook.IsActive);
        _cache.GiveUp(Shortage.AllPlans);
        _analyses = [];
    }

    private PredictionPlan? Find(PlanKey key, CacheUse use)
    {
        foreach (PredictionPlan plan in _cache.Candidates(key.Hash))
        {
            if (plan.CacheUse == use && plan.Key.Matches(key))
            {
                return _cache.Touch(plan);
            }
        }

        return null;
    }

    private PredictionPlan Make(PlanKey key, CacheUse use)
    {
        RequireUnchanged();
        TracedCall call;
        try
        {
            call = new(key, record, _constants);
        }
        catch (UntraceableException refusal) when (use != default)
        {
            throw TimeAnalysis.Refusal($"it cannot be traced: {refusal.Reason}");
        }
        catch (UntraceableException refusal) when (refusal.NeedsData && MayStage)
        {
            _stages ??= new(_budget);
            return new(key, usesThreads: false) { Paths = new() };
        }
        catch (UntraceableException refusal)
        {
            WarnOf(refusal);
            return new(key, refusal.UsesThreads);
        }

        _latest = MayChange ? call : null;
        var (graph, cache) = use == default ? (call.Graph, null) : WithCache(call, use);
        return new(call, _compiler.Compile(Fusions.ForPrediction(graph), call.FixedSources), cache);
    }

    private (Graph, CacheLayout?) WithCache(TracedCall call, CacheUse use) => Analyze(call.Key)?.Obstacle is { } obstacle
        ? throw TimeAnalysis.Refusal(obstacle)
        : CachedGraph.Of(call.Graph, use);

    /// <summary>
    /// A snapshot cannot hold what a user's code reads beside its weights, so the latest trace is made again and compared. What the
    /// code itself has cached since then suits that trace. Code that gives another trace every time says nothing about a change.
    /// </summary>
    private void RequireUnchanged()
    {
        if (_latest is { } before && TryTrace(before.Key) is { } now && !now.Matches(before) && TryTrace(before.Key)?.Matches(now) == true)
        {
            throw new InvalidOperationException(
                "Predictor: the model has changed since the predictor was made, so its answers would differ from one shape of input to "
                + "another. Its code reads a setting or an array that is no parameter or buffer. Make a new predictor.");
        }
    }

    private TracedCall? TryTrace(PlanKey key)
    {
        try
        {
            return new(key, record, _constants);
        }
        catch (Exception error) when (error is not (OperationCanceledException or OutOfMemoryException))
        {
            return null;
        }
    }
}
