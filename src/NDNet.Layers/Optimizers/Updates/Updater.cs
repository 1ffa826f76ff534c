using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// Updates parameters from gradients that lie in arrays: those of a backward pass that ran op by op, or the average of several
/// ranks'. It runs the same nodes as a compiled step does, in a plan of their own.
/// </summary>
/// <param name="backend">Where the plans run, unless the parameters themselves lie on a device.</param>
/// <param name="checksFinite">Whether gradients that are not finite are refused.</param>
internal sealed class Updater(Backend backend, bool checksFinite)
{
    private readonly Lock _gate = new();
    private PlanCache<UpdatePlan>? _plans;

    /// <param name="gradients">In their parameters' dtypes and shapes.</param>
    /// <param name="rate">The learning rate; null for each optimizer's current one.</param>
    /// <returns>False if the gradients were refused, and nothing has changed.</returns>
    public bool Apply(Gradients gradients, double? rate = null)
    {
        var (slots, values) = gradients;
        if (slots.Length == 0)
        {
            return true;
        }

        lock (_gate)
        {
            UpdatePlan update = PlanFor(gradients);
            using Workspace workspace = update.Plan.BorrowWorkspace();
            for (int i = 0; i < values.Length; i++)
            {
                workspace.Bind(slots.Length + i, values[i]);
            }

            update.Nodes.Bind(workspace, slots, rate);
            workspace.Run();
            if (checksFinite && workspace.ReadScalar(0).Real == 0)
            {
                return false;
            }

            using WeightLock.Scope whole = WeightLock.ForUpdate();
            update.Nodes.Commit(workspace, slots);
            return true;
        }
    }

    private UpdatePlan PlanFor(Gradients gradients)
    {
        int hash = 0;
        foreach (Value gradient in gradients.Values)
        {
            hash = 31 * hash + (int)gradient.Shape.Size;
        }

        Backend place = backend;
        foreach (ParameterSlot slot in gradients.Slots)
        {
            place = slot.Value.Region.Device as Backend ?? place;
        }

        hash = HashCode.Combine(hash, place);
        _plans ??= new();
        foreach (UpdatePlan plan in _plans.Candidates(hash))
        {
            if (plan.Hash == hash && plan.Nodes.Fits(gradients.Slots))
            {
                return _plans.Touch(plan);
            }
        }

        return _plans.Add(Compile(hash, gradients.Slots, place));
    }

    /// <summary>The sources are the parameters, their gradients and the nodes' own. The output, if any, is the finite flag.</summary>
    private UpdatePlan Compile(int hash, ParameterSlot[] slots, Backend place)
    {
        int count = slots.Length;
        Spec[] parameters = Array.ConvertAll(slots, slot => slot.Value.Spec);
        var nodes = new UpdateNodes(slots, Axes.Range(count), firstSource: 2 * count);
        Trace trace = Trace.Of([.. parameters, .. parameters, .. nodes.Sources], Record, mergesNumbers: true);
        var constants = new Value?[trace.Graph.Sources.Length - trace.Captured.Count];
        return new(hash, nodes, place.CreateCompiler().Compile(trace.Graph, [.. constants, .. trace.Captured]));

        Value[] Record(Value[] sources)
        {
            List<Value> squareSums = nodes.Record(sources[..count], sources[count..(2 * count)], sources[(2 * count)..], checksFinite);
            return checksFinite ? Engine.Apply(StepOps.AllFinite, Attributes.None, [.. squareSums]) : [];
        }
    }

    private sealed class UpdatePlan(int hash, UpdateNodes nodes, Plan plan) : CachedPlan(hash, plan.Bytes, plan.Held)
    {
        public UpdateNodes Nodes => nodes;

        public Plan Plan { get; } = plan;
    }
}
