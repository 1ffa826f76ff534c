using NDNet.Autograd;
using NDNet.Graphs;

namespace NDNet.Layers;

/// <summary>How a step ended. Only the first changes anything.</summary>
internal enum Outcome
{
    Done,

    /// <summary>The loss or a gradient is not finite.</summary>
    NotFinite,

    /// <summary>No rank had any rows.</summary>
    NoRows,

    /// <summary>Every rank has run out of batches.</summary>
    Exhausted,
}

/// <summary>
/// Runs an objective on batches: in training mode with an update if there are optimizers, else in evaluation mode. It
/// replays a plan where it can, and runs eagerly where the code cannot be traced. A failed step changes nothing.
/// </summary>
/// <param name="objective">What to compute.</param>
/// <param name="optimizers">None, to evaluate.</param>
/// <param name="exchange">What averages the gradients, if several ranks train.</param>
/// <param name="onUntraceable">Is told why, when the runner gives up tracing.</param>
internal sealed class StepRunner(Objective objective, Optimizer[] optimizers, GradientExchange? exchange, Action<string> onUntraceable)
{
    /// <summary>Each plan holds the memory of a whole step, so only the latest few are kept.</summary>
    private const int MaxPlans = 8;

    private readonly List<StepPlan> _plans = [];

    /// <summary>Evaluation carries state of its own, so that it leaves the model's as it was.</summary>
    private readonly Carries? _carries = optimizers.Length > 0 ? null : new();
    private LabelRule[]? _labels;
    private bool _eager;

    public bool Trains => optimizers.Length > 0;

    public IEnumerable<string> Names => objective.Names;

    /// <summary>Each measure of the latest batch, before the update.</summary>
    public Scores Scores => objective.Scores;

    /// <summary>See <see cref="CallContext.TakesLoneRows"/>. Off at first, so that batches which all have one row are refused.</summary>
    public bool TakesLoneRows { get; set; }

    private CallContext Context => new() { Training = Trains, Carries = _carries, TakesLoneRows = TakesLoneRows };

    public OrderedDictionary<string, double> Latest() => new(Names.Zip(Scores.Values, KeyValuePair.Create));

    /// <summary>The targets that the loss takes for class indices, as a trace of the first batch shows them.</summary>
    public LabelRule[] Labels(Batch batch)
    {
        try
        {
            using OpContext.Scope scope = Context.Enter();
            _ = _labels is not null ? null : Trace.Of(batch.Values.Select(value => value.Spec), values =>
            {
                _labels = objective.FindLabels(values, batch.Targets, batch.Names);
                return [];
            });
        }
        catch (UntraceableException)
        {
            _labels = [];
        }

        return _labels!;
    }

    /// <summary>Starts an evaluation's carried state from zeros again.</summary>
    public void Rewind() => _carries?.Zero();

    /// <param name="batch">The inputs, then the targets.</param>
    /// <param name="targets">How many targets there are.</param>
    /// <param name="names">The inputs' names, if they go by name.</param>
    public Outcome Run(ReadOnlySpan<Value> batch, int targets, string[]? names)
    {
        // A schedule may throw, which it must do before anything has changed. Each optimizer remembers the answer.
        foreach (Optimizer optimizer in optimizers)
        {
            _ = optimizer.CurrentLr;
        }

        int? rows = exchange is null || batch.IsEmpty ? null : batch[0].Shape[0];
        if (exchange is not null && rows is null or 0)
        {
            return Follow(exchange, rows);
        }

        if ((_eager ? null : Known(batch, targets, names) ?? Traced([.. batch], targets, names)) is not { } plan)
        {
            return RunEagerly([.. batch], targets, names);
        }

        using Workspace workspace = plan.BorrowWorkspace();
        plan.Run(workspace, batch);
        if (Accept(plan.Results, batch, targets, plan.Gradients) is not { } gradients)
        {
            return Outcome.NotFinite;
        }

        workspace.Commit();
        gradients.Apply();
        return Outcome.Done;
    }

    /// <summary>The step of a rank that has no rows, and takes the others' update.</summary>
    private Outcome Follow(GradientExchange others, int? rows)
    {
        if (others.Average(Scores, null, rows) is not { } gradients)
        {
            return others.HadBatch ? Outcome.NoRows : Outcome.Exhausted;
        }

        if (!IsFinite(gradients))
        {
            return Outcome.NotFinite;
        }

        gradients.Apply();
        return Outcome.Done;
    }

    /// <summary>The gradients to apply, or null if the step must be left out.</summary>
    private Gradients? Accept(ReadOnlySpan<Value> results, ReadOnlySpan<Value> batch, int targets, Gradients gradients)
    {
        objective.Read(results, batch, targets, Trains);
        gradients = exchange?.Average(Scores, gradients, batch[0].Shape[0]) ?? gradients;
        return !Trains || IsFinite(gradients) ? gradients : null;
    }

    private bool IsFinite(Gradients gradients) => double.IsFinite(Scores.Values[0]) && gradients.AreFinite();

    private StepPlan? Known(ReadOnlySpan<Value> batch, int targets, string[]? names)
    {
        foreach (StepPlan plan in _plans)
        {
            if (plan.StillServes(batch, targets, names))
            {
                return Promote(plan);
            }
        }

        return null;
    }

    private StepPlan? Traced(Value[] batch, int targets, string[]? names)
    {
        long epoch = objective.IsBuiltIn ? Inventory.Epoch : -1;
        Trace trace;
        try
        {
            using OpContext.Scope scope = Context.Enter();
            trace = Trace.Of(batch.Select(value => value.Spec), values => objective.Compute(values, targets, names), mergesNumbers: true);
        }
        catch (UntraceableException refusal)
        {
            _eager = true;
            onUntraceable(refusal.Reason);
            return null;
        }

        var trained = Optimizer.Trained(optimizers).ToHashSet();
        int[] wanted = [.. trace.Captured.Index().Where(source => source.Item.RequiresGrad && trained.Contains(source.Item))
            .Select(source => batch.Length + source.Index)];
        StepPlan? plan = _plans.Find(known => known.Matches(trace.Graph, wanted));
        if (plan is null)
        {
            SilentBroadcast.Refuse(trace.Graph, batch.Length - targets, targets);
            plan = new(trace, wanted);
        }

        plan.Bind(trace, optimizers, targets, names, epoch);
        return Promote(plan);
    }

    private StepPlan Promote(StepPlan plan)
    {
        if (!_plans.Remove(plan) && _plans.Count == MaxPlans)
        {
            _plans.RemoveAt(MaxPlans - 1);
        }

        _plans.Insert(0, plan);
        return plan;
    }

    private Outcome RunEagerly(Value[] batch, int targets, string[]? names)
    {
        // Eager ops write running statistics and carried state at once, so those are put back if the step fails.
        Inventory inventory = objective.Model.Inventory;
        IEnumerable<Value> state = inventory.Arrays.Where(array => !array.IsParameter).Select(array => array.Live)
            .Concat(inventory.Layers.SelectMany(entry => entry.Layer.Memory.Own.Values.Values));
        (Value Live, Value Before)[] buffers = [.. state.Select(value => (value, value.Clone()))];
        Carries[] unused = [.. inventory.Layers.Select(entry => entry.Layer.Memory.Own).Where(carries => carries.Values.Count == 0)];
        bool accepted = false;
        try
        {
            using OpContext.Scope scope = Context.Enter();
            using GradMode.Scope mode = GradMode.Use(Trains);

            // The batch may be a view of the caller's data, and this code may write to its input.
            Value[] measures = objective.Compute(Array.ConvertAll(batch, value => value.Clone()), targets, names);
            BackwardPass? pass = Trains ? new([BackwardPass.Seed(measures[0], null)], [], allLeaves: true) : null;
            var gradients = new Gradients(optimizers, parameter => pass!.GradientOf(Edge.Of(parameter))?.Clone());
            Gradients? found = Accept(measures, batch, targets, gradients);
            accepted = found is not null;
            found?.Apply();
            return accepted ? Outcome.Done : Outcome.NotFinite;
        }
        finally
        {
            foreach (var (live, before) in accepted ? [] : buffers)
            {
                Eager.Write(live, before);
            }

            Array.ForEach(accepted ? [] : unused, carries => carries.Zero());
        }
    }
}
