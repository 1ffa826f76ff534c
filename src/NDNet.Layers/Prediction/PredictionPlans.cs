using NDNet.Autograd;
using NDNet.Devices;
using NDNet.Graphs;

namespace NDNet.Layers;

/// <summary>A predictor's plans, which are made as they are needed. Every way of calling it, Python's too, looks here.</summary>
/// <param name="backend">Where they run.</param>
/// <param name="record">Traces the model for some inputs, on the given carried state.</param>
/// <param name="budget">For the <see cref="PlanCache{T}"/>.</param>
internal sealed class PredictionPlans(
    Backend backend, Func<PlanKey, Carries, Trace> record, long budget = PlanCache<PredictionPlan>.DefaultBudget)
{
    private readonly Lock _gate = new();
    private readonly PlanCache<PredictionPlan> _cache = new(budget);
    private readonly Backend _backend = backend;
    private readonly PlanCompiler _compiler = backend.CreateCompiler();
    private readonly ConstantPool _constants = new();
    private TracedCall? _latest;

    /// <summary>Whether a user's code is part of the model.</summary>
    public bool MayChange { get; init; }

    public PredictionPlan For(ReadOnlySpan<NDarray> inputs, string[]? names)
    {
        int hash = 0;
        foreach (NDarray input in inputs)
        {
            hash = PlanKey.Mix(hash, Promotion.Given(input).Shape);
        }

        foreach (PredictionPlan plan in _cache.Candidates(hash))
        {
            if (plan.Key.Matches(inputs, names))
            {
                return _cache.Touch(plan);
            }
        }

        return For(new PlanKey(Array.ConvertAll(inputs.ToArray(), input => input.Value.Spec), names));
    }

    public PredictionPlan For(DType dtype, ReadOnlySpan<int> shape)
    {
        foreach (PredictionPlan plan in _cache.Candidates(PlanKey.Mix(0, shape)))
        {
            if (plan.Key is { Inputs: [var input], Names: null } && input.DType == dtype && shape.SequenceEqual(input.Shape))
            {
                return _cache.Touch(plan);
            }
        }

        return For(new PlanKey([new(dtype, Shape.Create(shape))], null));
    }

    public PredictionPlan For(PlanKey key)
    {
        if (Find(key) is { } known)
        {
            return known;
        }

        lock (_gate)
        {
            return Find(key) ?? _cache.Add(Make(key));
        }
    }

    private PredictionPlan? Find(PlanKey key)
    {
        foreach (PredictionPlan plan in _cache.Candidates(key.Hash))
        {
            if (plan.Key.Matches(key))
            {
                return _cache.Touch(plan);
            }
        }

        return null;
    }

    private PredictionPlan Make(PlanKey key)
    {
        RequireUnchanged();
        TracedCall call;
        try
        {
            call = new(key, record, _constants);
        }
        catch (UntraceableException refusal)
        {
            (_backend as DeviceBackend)?.Warn(Untraceable.Warning(_backend, refusal.Reason));
            return new(key, refusal.UsesThreads);
        }

        _latest = MayChange ? call : null;
        return new(call, _compiler.Compile(Fusions.ForPrediction(call.Graph), call.FixedSources));
    }

    /// <summary>
    /// A snapshot cannot hold what a user's code reads beside its weights, so the latest trace is made again and compared. What the
    /// code itself has cached since then suits that trace. Code that gives another trace every time says nothing about a change.
    /// </summary>
    private void RequireUnchanged()
    {
        if (_latest is { } before && Again(before) is { } now && !now.Matches(before) && Again(before)?.Matches(now) == true)
        {
            throw new InvalidOperationException(
                "Predictor: the model has changed since the predictor was made, so its answers would differ from one shape of input to "
                + "another. Its code reads a setting or an array that is no parameter or buffer. Make a new predictor.");
        }
    }

    private TracedCall? Again(TracedCall call)
    {
        try
        {
            return new(call.Key, record, _constants);
        }
        catch (Exception error) when (error is not (OperationCanceledException or OutOfMemoryException))
        {
            return null;
        }
    }
}
