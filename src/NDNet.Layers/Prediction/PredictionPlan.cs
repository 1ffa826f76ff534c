using NDNet.Autograd;
using NDNet.Graphs;

namespace NDNet.Layers;

/// <summary>What a predictor knows for inputs of one kind: a plan, or that the model cannot be traced.</summary>
internal sealed class PredictionPlan : CachedPlan
{
    /// <summary>The sources after the inputs. Holding them lets the plans for other shapes share them.</summary>
    private readonly Value[] _captured;

    /// <summary>The sources that each call binds: state, with its name in the call's stream if it is carried.</summary>
    private readonly List<BoundState> _state = [];

    /// <param name="key">The inputs.</param>
    /// <param name="plan">Null if the model cannot be traced.</param>
    /// <param name="captured">The plan's sources after the inputs.</param>
    /// <param name="carried">The names of those that stand for carried state.</param>
    public PredictionPlan(PlanKey key, Plan? plan, Value[] captured, Dictionary<Value, (LayerMemory, string)> carried)
        : base(key.Hash, plan?.Bytes ?? 0)
    {
        Key = key;
        Plan = plan;
        _captured = captured;
        for (int i = 0; i < captured.Length; i++)
        {
            if (!plan!.IsFixed(key.Inputs.Length + i))
            {
                _state.Add(new(i, carried.TryGetValue(captured[i], out var name) ? name : null));
            }
        }

        CarriesState = carried.Count > 0;
    }

    public PlanKey Key { get; }

    public Plan? Plan { get; }

    /// <summary>Whether a call has anything to commit.</summary>
    public bool CarriesState { get; }

    /// <summary>A workspace in which all but the inputs are bound.</summary>
    public Workspace Begin(Carries? stream)
    {
        Workspace workspace = Plan!.BorrowWorkspace();
        foreach (var (index, name) in _state)
        {
            Value value = _captured[index];
            workspace.Bind(Key.Inputs.Length + index, name is { } carried ? stream!.Get(carried, value.Spec) : value);
        }

        return workspace;
    }

    /// <summary>Moves the stream on, once the outputs are known to be wanted.</summary>
    public void Commit(Workspace workspace)
    {
        if (CarriesState)
        {
            workspace.Commit();
        }
    }

    private sealed record BoundState(int Captured, (LayerMemory, string)? Name);
}
