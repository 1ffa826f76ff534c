using NDNet.Autograd;
using NDNet.Graphs;

namespace NDNet.Layers;

/// <summary>What a predictor knows for inputs of one kind: a plan, or that the model cannot be traced.</summary>
internal sealed class PredictionPlan : CachedPlan
{
    /// <summary>The sources that each call binds: state, with its name in the call's stream if it is carried.</summary>
    private readonly List<BoundState> _state = [];
    private readonly CacheLayout? _cache;

    /// <summary>For inputs on which the model cannot be traced.</summary>
    public PredictionPlan(PlanKey key, bool usesThreads)
        : base(key.Hash, bytes: 0, held: [])
    {
        Key = key;
        UsesThreads = usesThreads;
    }

    /// <param name="call">The trace. Holding its constants lets the plans for other shapes share them.</param>
    /// <param name="plan">That trace, compiled.</param>
    /// <param name="cache">What it takes from a KV cache, if it goes on from one.</param>
    public PredictionPlan(TracedCall call, Plan plan, CacheLayout? cache)
        : base(call.Key.Hash, plan.Bytes, plan.Held.Concat(call.Constants))
    {
        Key = call.Key;
        Plan = plan;
        _cache = cache;
        foreach (var (index, value) in call.Captured.Index())
        {
            int source = Key.Inputs.Length + index;
            if (!plan.IsFixed(source))
            {
                _state.Add(new(source, value, call.Carried.TryGetValue(value, out var name) ? name : null));
            }
        }

        CarriesState = call.Carried.Count > 0;
    }

    /// <summary>Whether the model cannot be traced because it hands work to other threads.</summary>
    public bool UsesThreads { get; }

    /// <summary>Null unless the model reads data, and so runs in stages.</summary>
    public PathCounter? Paths { get; init; }

    public PlanKey Key { get; }

    /// <summary>Null if the model cannot be traced as a whole.</summary>
    public Plan? Plan { get; }

    public CacheUse CacheUse => _cache?.Use ?? default;

    /// <summary>Whether the workspace has anything to commit.</summary>
    public bool CarriesState { get; }

    /// <summary>Binds all but the inputs.</summary>
    public void BindState(Workspace workspace, StreamState? stream)
    {
        foreach (var (source, value, name) in _state)
        {
            workspace.Bind(source, name is { } carried ? stream!.Carries.Get(carried, value.Spec) : value);
        }

        if (_cache is not null)
        {
            stream!.Cache!.Bind(workspace, _cache);
        }
    }

    /// <summary>Moves the stream on, once the outputs are known to be wanted.</summary>
    public void Commit(Workspace workspace, StreamState? stream)
    {
        if (CarriesState)
        {
            workspace.Commit();
        }

        if (_cache is not null)
        {
            stream!.Cache!.Commit(_cache);
        }
    }

    private sealed record BoundState(int Source, Value Value, (LayerMemory, string)? Name);
}
