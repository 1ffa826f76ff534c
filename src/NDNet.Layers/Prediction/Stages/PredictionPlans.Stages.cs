using NDNet.Autograd;
using NDNet.Devices;
using NDNet.Graphs;

namespace NDNet.Layers;

/// <content>What a <see cref="StagedCall"/> needs of its predictor.</content>
internal sealed partial class PredictionPlans
{
    private PlanCache<Stage>? _stages;

    /// <summary>Whether the model may run in stages, if it reads data.</summary>
    public bool MayStage { get; init; }

    public Stage? FindStage(int hash, PlanKey key, ReadOnlySpan<byte> path)
    {
        foreach (Stage stage in _stages!.Candidates(hash))
        {
            if (path.SequenceEqual(stage.Path) && stage.Key.Matches(key))
            {
                return _stages.Touch(stage);
            }
        }

        return null;
    }

    public Stage AddStage(Stage stage) => _stages!.Add(stage);

    /// <param name="graph">What to compute.</param>
    /// <param name="captured">Its last sources.</param>
    public (Plan Plan, IEnumerable<HeldMemory> Held) CompileStage(Graph graph, Value[] captured)
    {
        using Lock.Scope held = _gate.EnterScope();
        captured = Array.ConvertAll(captured, value => value.IsWeight ? value : _constants.Intern(value));
        Plan plan = _compiler.Compile(Fusions.ForPrediction(graph), [.. new Value?[graph.Sources.Length - captured.Length], .. captured]);
        return (plan, plan.Held.Concat(captured.Where(value => !value.IsWeight).Select(value => new HeldMemory(value, value.Spec.Bytes))));
    }

    public void WarnOfLeaving() => (_backend as DeviceBackend)?.Warn(
        $"NDNet runs the end of this model op by op on the CPU, and not on {_backend.Name}, because its shapes depend on data.");

    public void WarnOf(UntraceableException refusal) => (_backend as DeviceBackend)?.Warn(Untraceable.Warning(_backend, refusal.Reason));
}
