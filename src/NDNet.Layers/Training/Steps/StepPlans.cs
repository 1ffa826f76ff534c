using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// Finds or compiles the plan for a batch. A user's code is traced on every step, and its plan found by the graph. A built-in
/// objective is traced once for each shape of batch, and again when layers, dtypes or frozenness change.
/// </summary>
/// <param name="backend">Where the plans run.</param>
/// <param name="objective">What to compute.</param>
/// <param name="slots">The parameters of all the optimizers.</param>
/// <param name="kind">What the plans do after the forward pass.</param>
internal sealed class StepPlans(Backend backend, Objective objective, ParameterSlot[] slots, StepKind kind)
{
    private readonly PlanCache<StepPlan> _cache = new();
    private readonly PlanCompiler _compiler = backend.CreateCompiler();

    /// <summary>The plan that serves this batch without a trace, if there is one.</summary>
    public (StepPlan Plan, StepArrays Arrays)? Known(StepBatch batch)
    {
        foreach (StepPlan plan in _cache.Candidates(HashOf(batch.Values)))
        {
            if (plan.Known is { } known && known.Serves(batch))
            {
                return (_cache.Touch(plan), known.Arrays);
            }
        }

        return null;
    }

    /// <summary>Traces the objective, in the current context.</summary>
    /// <exception cref="UntraceableException">It did something that a graph cannot express.</exception>
    public (StepPlan Plan, StepArrays Arrays) Traced(Batch batch)
    {
        long epoch = Inventory.Epoch;
        bool isBuiltIn = objective.IsBuiltIn;
        Spec[] inputs = Array.ConvertAll(batch.Values, value => value.Spec);
        Trace trace = Trace.Of(inputs, values => objective.Compute(batch with { Values = values }), mergesNumbers: true);
        var step = new TracedStep(trace, slots);
        int hash = isBuiltIn ? HashOf(batch.Values) : HashOf(step.Graph);
        StepPlan plan = Find(hash, step) ?? Compile(hash, step, batch.Targets);
        StepArrays arrays = plan.ArraysOf(step);
        if (isBuiltIn)
        {
            plan.Known = new(epoch, inputs, batch.Targets, batch.Names, batch.IsWeighted, arrays);
        }

        return (plan, arrays);
    }

    private static int HashOf(ReadOnlySpan<Value> batch)
    {
        int hash = 0;
        foreach (Value value in batch)
        {
            hash = PlanKey.Mix(hash, value.Shape);
        }

        return hash;
    }

    private static int HashOf(Graph graph)
    {
        var hash = default(HashCode);
        foreach (int source in graph.Sources)
        {
            hash.Add(graph.Specs[source].Bytes);
        }

        foreach (Node node in graph.Nodes)
        {
            hash.Add(node.Op);
            hash.Add(node.Attributes);
        }

        return hash.ToHashCode();
    }

    private StepPlan? Find(int hash, TracedStep step)
    {
        foreach (StepPlan plan in _cache.Candidates(hash))
        {
            if (plan.Hash == hash && plan.Matches(step))
            {
                return _cache.Touch(plan);
            }
        }

        return null;
    }

    private StepPlan Compile(int hash, TracedStep step, int targets)
    {
        SilentBroadcast.Refuse(step.Graph, step.Inputs - targets, targets);
        var graph = new StepGraph(step, objective.Measures, kind);
        return _cache.Add(new(hash, step, graph, _compiler.Compile(graph.Graph, graph.Constants)));
    }
}
