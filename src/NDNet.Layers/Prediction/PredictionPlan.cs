using NDNet.Autograd;
using NDNet.Graphs;

namespace NDNet.Layers;

/// <summary>What a predictor knows for inputs of one kind: a plan, or that the model cannot be traced.</summary>
internal sealed class PredictionPlan : CachedPlan
{
    /// <summary>The sources that each call binds: state, with its name in the call's stream if it is carried.</summary>
    private readonly List<BoundState> _state = [];

    /// <summary>For inputs on which the model cannot be traced.</summary>
    public PredictionPlan(PlanKey key)
        : base(key.Hash, bytes: 0, held: []) => Key = key;

    /// <param name="key">The inputs.</param>
    /// <param name="plan">What runs on them.</param>
    /// <param name="captured">The plan's sources after the inputs.</param>
    /// <param name="constants">The copies among those. Holding them lets the plans for other shapes share them.</param>
    /// <param name="carried">The names of those that stand for carried state.</param>
    public PredictionPlan(
        PlanKey key, Plan plan, Value[] captured, List<HeldMemory> constants, Dictionary<Value, (LayerMemory, string)> carried)
        : base(key.Hash, plan.Bytes, plan.Held.Concat(constants))
    {
        Key = key;
        Plan = plan;
        for (int i = 0; i < captured.Length; i++)
        {
            int source = key.Inputs.Length + i;
            if (!plan.IsFixed(source))
            {
                _state.Add(new(source, captured[i], carried.TryGetValue(captured[i], out var name) ? name : null));
            }
        }

        CarriesState = carried.Count > 0;
    }

    public PlanKey Key { get; }

    /// <summary>Null if the model cannot be traced.</summary>
    public Plan? Plan { get; }

    /// <summary>Whether a call has anything to commit.</summary>
    public bool CarriesState { get; }

    /// <summary>Binds all but the inputs.</summary>
    public void BindState(Workspace workspace, Carries? stream)
    {
        foreach (var (source, value, name) in _state)
        {
            workspace.Bind(source, name is { } carried ? stream!.Get(carried, value.Spec) : value);
        }
    }

    /// <summary>Moves the stream on, once the outputs are known to be wanted.</summary>
    public void Commit(Workspace workspace)
    {
        if (CarriesState)
        {
            workspace.Commit();
        }
    }

    private sealed record BoundState(int Source, Value Value, (LayerMemory, string)? Name);
}
