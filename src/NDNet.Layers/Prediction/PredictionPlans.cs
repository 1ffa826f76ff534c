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
        var carries = new Carries();
        Trace trace;
        try
        {
            trace = record(key, carries);
        }
        catch (UntraceableException refusal)
        {
            (_backend as DeviceBackend)?.Warn(Untraceable.Warning(_backend, refusal.Reason));
            return new(key);
        }

        // A plan takes buffers for constants, and other shapes' plans may have prepared weights from them.
        if (trace.Captured.Any(value => value.IsBuffer && trace.BufferWrites.IsUpdated(value)))
        {
            return new(key);
        }

        Dictionary<Value, (LayerMemory, string)> carried = [];
        foreach (var (name, value) in carries.Values)
        {
            carried[value] = name;
        }

        Value[] captured = [.. trace.Captured];
        List<HeldMemory> constants = [];
        var fixedSources = new Value?[key.Inputs.Length + captured.Length];
        for (int i = 0; i < captured.Length; i++)
        {
            if (carried.ContainsKey(captured[i]))
            {
                continue;
            }

            // The weights are the snapshot's own already. Any other array may change later, so the plan gets a copy.
            if (!captured[i].IsLayerState)
            {
                captured[i] = _constants.Intern(captured[i]);
                constants.Add(new(captured[i], captured[i].Spec.Bytes));
            }

            fixedSources[key.Inputs.Length + i] = captured[i];
        }

        Plan plan = _compiler.Compile(Fusions.ForPrediction(trace.Graph), fixedSources);
        return new(key, plan, captured, constants, carried);
    }
}
