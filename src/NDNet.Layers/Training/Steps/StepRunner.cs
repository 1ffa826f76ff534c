using NDNet.Autograd;
using NDNet.Cpu;
using NDNet.Graphs;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// Runs an objective on batches: in training mode with an update if there are optimizers, else in evaluation mode. It
/// replays a plan where it can, and runs op by op where the code cannot be traced. A failed step changes nothing.
/// </summary>
internal sealed partial class StepRunner
{
    private readonly Objective _objective;
    private readonly Optimizer[] _optimizers;
    private readonly ParameterSlot[] _slots;
    private readonly GradientExchange? _exchange;
    private readonly Action<string> _onUntraceable;
    private readonly GradientAccumulator? _accumulator;

    /// <summary>For the steps whose update cannot be part of their plan.</summary>
    private Updater _updater;

    /// <summary>Evaluation carries state of its own, so that it leaves the model's as it was.</summary>
    private readonly Carries? _carries;

    /// <summary>Null once the code has proved untraceable.</summary>
    private StepPlans? _plans;

    /// <summary>What a runner that gave up tracing a model with hooks takes up again once they are removed.</summary>
    private (StepPlans Plans, Updater Updater)? _suspended;
    private LabelRule[]? _labels;
    private bool _usesThreads;

    /// <param name="backend">Where the plans run.</param>
    /// <param name="objective">What to compute.</param>
    /// <param name="optimizers">None, to evaluate.</param>
    /// <param name="exchange">What averages the gradients, if several ranks train.</param>
    /// <param name="onUntraceable">Is told why, when the runner gives up tracing.</param>
    public StepRunner(
        Backend backend, Objective objective, Optimizer[] optimizers, GradientExchange? exchange, Action<string> onUntraceable)
    {
        _objective = objective;
        _optimizers = optimizers;
        _slots = Optimizer.SlotsOf(optimizers);
        _exchange = exchange;
        _onUntraceable = onUntraceable;
        _updater = new(backend, checksFinite: true);
        _carries = Trains ? null : new();
        _accumulator = objective.InParts ? new(_slots, Scores) : null;
        StepKind training = objective.InParts ? StepKind.Accumulation : exchange is null ? StepKind.Update : StepKind.Gradients;
        _plans = new(backend, objective, _slots, Trains ? training : StepKind.Evaluation);
    }

    public bool Trains => _optimizers.Length > 0;

    /// <summary>False once the code has proved untraceable. All then runs on the CPU, where that code can read its arrays.</summary>
    public bool UsesPlans => _plans is not null;

    public IEnumerable<string> Names => _objective.Names;

    /// <summary>Each measure of the latest batch, before the update.</summary>
    public Scores Scores => _objective.Scores;

    /// <summary>Whether the gradients that it accumulates have been seen to differ from those of one large batch.</summary>
    public bool LossNeedsWholeBatch => _objective.LossNeedsWholeBatch || _accumulator is { HadUnevenCounts: true };

    /// <summary>See <see cref="CallContext.TakesLoneRows"/>. Off at first, so that batches which all have one row are refused.</summary>
    public bool TakesLoneRows { get; set; }

    private bool HasHooks => _objective.Model.Inventory.Hooks.Count > 0;

    private CallContext Context => new() { Training = Trains, Carries = _carries, TakesLoneRows = TakesLoneRows };

    public OrderedDictionary<string, double> Latest() => new(Names.Zip(Scores.Values, KeyValuePair.Create));

    /// <summary>The targets that the loss takes for class indices, as a trace of the first batch shows them.</summary>
    public LabelRule[] Labels(Batch batch) => _labels ??= FindLabels(batch);

    /// <summary>Starts an evaluation's carried state from zeros again.</summary>
    public void Rewind() => _carries?.Zero();

    public Outcome Run(StepBatch batch)
    {
        foreach (Optimizer optimizer in _optimizers)
        {
            Optimizer.RequireEager();

            // A schedule may throw, which it must do before anything has changed. Each optimizer remembers the answer.
            optimizer.AskSchedules();
        }

        if (_suspended is { } suspended && !HasHooks)
        {
            (_plans, _updater) = suspended;
            _suspended = null;
        }

        Outcome outcome = batch.Parts is { } parts ? RunInParts(parts, _accumulator!) : Attempt(batch);
        if (outcome == Outcome.NotFinite && Scores.HasNoLabels && (batch.Rows != 0 || _exchange is not null))
        {
            CarryStateThrough(batch);
            return Outcome.NoLabels;
        }

        if (outcome == Outcome.Done)
        {
            Array.ForEach(_optimizers, optimizer => optimizer.CountStep());
        }

        return outcome;
    }

    /// <summary>A batch may be a view of the caller's data, and code that runs op by op may write to its input.</summary>
    private static Batch CopyOf(Batch batch) => batch with { Values = Array.ConvertAll(batch.Values, value => value.Clone()) };

    /// <summary>A batch that is skipped is still part of a stateful model's sequences.</summary>
    private void CarryStateThrough(StepBatch batch)
    {
        Inventory inventory = _objective.Model.Inventory;
        if (!inventory.IsStateful || batch.Rows is null or 0)
        {
            return;
        }

        using Ledger.DeferScope eager = Ledger.Defer(false);
        using OpContext.Scope scope = Context.Enter();
        using GradMode.Scope mode = GradMode.Use(false);
        var backup = new StateBackup(inventory);
        using var step = new StepInProgress(inventory, backup);
        using ThreadedCall? shared = _usesThreads ? new(_objective.Model) : null;
        try
        {
            _objective.Compute(CopyOf(batch.OnHost()));
        }
        catch
        {
            backup.Restore();
            throw;
        }

        backup.RestoreBuffers();
    }

    private Outcome Attempt(StepBatch batch)
    {
        // A rank that has no rows takes the others' update.
        if (_exchange is not null && batch.Rows is null or 0)
        {
            return Update(null, batch.Rows);
        }

        var found = _plans?.Known(batch) ?? TryTrace(batch.ToBatch());
        return found is var (plan, arrays) ? Replay(plan, arrays, batch) : RunOpByOp(batch);
    }

    private (StepPlan Plan, StepArrays Arrays)? TryTrace(Batch batch)
    {
        try
        {
            using OpContext.Scope scope = Context.Enter();
            return _plans?.Traced(batch);
        }
        catch (UntraceableException refusal)
        {
            _suspended = HasHooks ? (_plans!, _updater) : null;
            _plans = null;
            _updater = new(CpuBackend.Instance, checksFinite: true);
            _usesThreads = refusal.UsesThreads;
            _onUntraceable(refusal.Reason);
            return null;
        }
    }

    private Outcome Replay(StepPlan plan, StepArrays arrays, StepBatch batch)
    {
        using Workspace workspace = plan.BorrowWorkspace();
        RunAndScore(plan, workspace, arrays, batch);
        if (!plan.IsFinite)
        {
            return Outcome.NotFinite;
        }

        if (_exchange is not null)
        {
            return ExchangeAndCommit(plan, workspace, arrays, batch);
        }

        using WeightLock.Scope whole = WeightLock.ForUpdate();
        plan.Commit(workspace, arrays);
        return Outcome.Done;
    }

    private void RunAndScore(StepPlan plan, Workspace workspace, StepArrays arrays, StepBatch batch)
    {
        plan.Run(workspace, batch.Values, arrays);
        _objective.ReadMeasures(plan.Measures);
        if (_objective.WantsUserMetrics(Trains))
        {
            _objective.RunUserMetrics(plan.Predictions(workspace), batch.OnHost());
            plan.Rebind(workspace, arrays);
        }
    }

    private Outcome ExchangeAndCommit(StepPlan plan, Workspace workspace, StepArrays arrays, StepBatch batch) =>
        Update(plan.Gradients(workspace, arrays), batch.Rows, () => plan.Commit(workspace, arrays));

    private Outcome RunOpByOp(StepBatch batch)
    {
        using Ledger.DeferScope eager = Ledger.Defer(false);
        var backup = new StateBackup(_objective.Model.Inventory);
        using StepInProgress? step = Trains ? new(_objective.Model.Inventory, backup) : null;
        Outcome? outcome = null;
        try
        {
            Gradients? gradients = ComputeOpByOp(batch.OnHost());
            outcome = step is null ? Outcome.Done : Update(gradients, batch.Rows, step.Dispose);
            return outcome.Value;
        }
        finally
        {
            if (outcome != Outcome.Done)
            {
                backup.Restore();
            }
        }
    }

    /// <summary>Fills in the scores. The gradients are null in evaluation.</summary>
    private Gradients? ComputeOpByOp(Batch batch)
    {
        using OpContext.Scope scope = Context.Enter();
        using GradMode.Scope mode = GradMode.Use(Trains);
        using ThreadedCall? shared = _usesThreads ? new(_objective.Model) : null;
        Value[] results = _objective.Compute(CopyOf(batch));
        Gradients? gradients = Trains ? Backward(results[0]) : null;
        _objective.ReadMeasures(Array.ConvertAll(results[.._objective.Measures], result => result.Item().Real));
        if (_objective.WantsUserMetrics(Trains))
        {
            _objective.RunUserMetrics(results[_objective.Measures..], batch);
        }

        return gradients;
    }

    private Gradients Backward(Value loss)
    {
        var pass = new BackwardPass([BackwardPass.Seed(loss, null)], [], allLeaves: true);
        Gradients gradients = Gradients.Of(_slots, parameter => pass.GradientOf(Edge.Of(parameter))?.Clone());
        Objective.RequireGradients(gradients.Slots.Length);
        return gradients;
    }

    /// <summary>Updates from gradients that lie in arrays, once any other ranks' have been averaged in.</summary>
    /// <param name="gradients">Null on a rank that has no rows.</param>
    /// <param name="rows">How many they are the gradients for; null on a rank that has run out of batches.</param>
    /// <param name="commitState">Makes the step's running statistics count, at the same moment as the update.</param>
    private Outcome Update(Gradients? gradients, int? rows, Action? commitState = null)
    {
        if (_exchange is not null)
        {
            gradients = _exchange.Average(Scores, gradients, rows);
            if (gradients is null)
            {
                return _exchange.HadBatch ? Outcome.NoRows : Outcome.Exhausted;
            }
        }

        if (!double.IsFinite(Scores.Values[0]))
        {
            return Outcome.NotFinite;
        }

        using WeightLock.Scope whole = WeightLock.ForUpdate();
        if (!_updater.Apply(gradients!.Value))
        {
            return Outcome.NotFinite;
        }

        commitState?.Invoke();
        return Outcome.Done;
    }

    private LabelRule[] FindLabels(Batch batch)
    {
        LabelRule[] labels = [];
        try
        {
            using OpContext.Scope scope = Context.Enter();
            _ = Trace.Of(batch.Values.Select(value => value.Spec), values =>
            {
                labels = _objective.FindLabels(batch with { Values = values });
                return [];
            });
            return labels;
        }
        catch (UntraceableException)
        {
            return [];
        }
    }
}
