using NDNet.Autograd;
using NDNet.Graphs;

namespace NDNet.Layers;

/// <summary>The arrays that one run of a <see cref="StepPlan"/> works on, beside the batch.</summary>
/// <param name="Captured">The sources of the forward pass after the batch.</param>
/// <param name="Slots">The parameters that get a gradient.</param>
internal readonly record struct StepArrays(Value[] Captured, ParameterSlot[] Slots);

/// <summary>A <see cref="StepGraph"/>, compiled. It serves every trace that it <see cref="Matches"/>, one at a time.</summary>
internal sealed unsafe class StepPlan : CachedPlan
{
    /// <summary>Roughly what a node of the forward pass takes, which is kept to be compared with later traces.</summary>
    private const long NodeBytes = 256;

    private readonly Graph _traced;
    private readonly int[] _trainedSources;
    private readonly UpdateForm[] _forms;
    private readonly int[] _reached;
    private readonly int[] _conditional;
    private readonly UpdateNodes? _update;
    private readonly Plan _plan;
    private readonly double[] _report;
    private readonly int _measures;
    private readonly int _predictions;
    private readonly int _firstAddedSource;

    /// <summary>The captured arrays that the update does not bind itself.</summary>
    private readonly int[] _others;

    /// <param name="hash">What it is looked up by.</param>
    /// <param name="step">The forward pass.</param>
    /// <param name="graph">The whole step.</param>
    /// <param name="plan">That graph, compiled.</param>
    public StepPlan(int hash, TracedStep step, StepGraph graph, Plan plan)
        : base(hash, plan.Bytes + NodeBytes * step.Graph.Nodes.Count, plan.Held)
    {
        _traced = step.Graph;
        _trainedSources = step.TrainedSources;
        _forms = Array.ConvertAll(step.Trained, slot => slot.Group.Form);
        _reached = graph.Reached;
        _conditional = graph.Conditional;
        _update = graph.Update;
        _plan = plan;
        _report = new double[plan.Outputs[0].Shape.Size];
        _measures = graph.Measures;
        _predictions = step.Graph.Outputs.Length - _measures;
        _firstAddedSource = graph.FirstAddedSource;
        WritesState = step.Graph.Updated().Count > 0;
        IEnumerable<int> updated = _update is null ? [] : _reached.Select(i => _trainedSources[i] - step.Inputs);
        _others = [.. Enumerable.Range(0, step.Captured.Length).Except(updated)];
    }

    /// <summary>Set if the objective is built in, and so need not be traced again while this holds.</summary>
    public KnownStep? Known { get; set; }

    /// <summary>Whether the forward pass has running statistics or carried state to commit.</summary>
    public bool WritesState { get; }

    /// <summary>The measures of the latest run, with their weights.</summary>
    public ReadOnlySpan<double> Measures => _report.AsSpan(.._measures);

    /// <summary>False if the latest run's update must not be committed.</summary>
    public bool IsFinite => _update is null || _report[^1] != 0;

    /// <summary>Whether it is the same computation, with the same sources trained by the same optimizers.</summary>
    public bool Matches(TracedStep step) =>
        _trainedSources.AsSpan().SequenceEqual(step.TrainedSources)
        && _forms.SequenceEqual(step.Trained.Select(slot => slot.Group.Form))
        && _traced.Matches(step.Graph);

    /// <param name="step">A trace that it matches.</param>
    public StepArrays ArraysOf(TracedStep step) => new(step.Captured, Array.ConvertAll(_reached, i => step.Trained[i]));

    public Workspace BorrowWorkspace() => _plan.BorrowWorkspace();

    /// <summary>For <see cref="StepKind.Accumulation"/>, before <see cref="Run"/>.</summary>
    public void Bind(Workspace workspace, StepArrays arrays, GradientAccumulator accumulator) =>
        accumulator.Bind(workspace, _firstAddedSource, _plan.Sources[_firstAddedSource].DType, arrays.Slots);

    /// <summary>The parameters to which the latest run gave a gradient.</summary>
    public IEnumerable<ParameterSlot> WithGradient(StepArrays arrays) =>
        arrays.Slots.Except(_conditional.Where((_, i) => !HasGradient(i)).Select(at => arrays.Slots[at]));

    /// <summary>Computes the step, and reads its report. It changes nothing until <see cref="Commit"/>.</summary>
    public void Run(Workspace workspace, ReadOnlySpan<Value> batch, StepArrays arrays)
    {
        for (int i = 0; i < batch.Length; i++)
        {
            workspace.Bind(i, batch[i]);
        }

        foreach (int i in _others)
        {
            workspace.BindLasting(batch.Length + i, arrays.Captured[i]);
        }

        _update?.Bind(workspace, arrays.Slots, rate: null);
        workspace.Run();
        fixed (double* report = _report)
        {
            workspace.Read(0, (byte*)report);
        }
    }

    /// <summary>To be called if a user's code has run since <see cref="Run"/>. It may have set a rate, or loaded other state.</summary>
    public void Rebind(Workspace workspace, StepArrays arrays)
    {
        if (_update is not null && !_update.Fits(arrays.Slots))
        {
            throw Errors.State($"A parameter changed its dtype, or an optimizer the form of its update, during an optimizer's step.");
        }

        _update?.Bind(workspace, arrays.Slots, rate: null);
    }

    /// <summary>The predictions, which it has if a user's metric needs them.</summary>
    public Value[] Predictions(Workspace workspace) => Views(workspace, 1, _predictions);

    /// <summary>For <see cref="StepKind.Gradients"/>.</summary>
    public Gradients Gradients(Workspace workspace, StepArrays arrays)
    {
        Value?[] values = Views(workspace, 1 + _predictions, _reached.Length);
        for (int i = 0; i < _conditional.Length; i++)
        {
            if (!HasGradient(i))
            {
                values[_conditional[i]] = null;
            }
        }

        return Layers.Gradients.Of(arrays.Slots, values);
    }

    /// <summary>Writes running statistics and carried state, and runs any updates.</summary>
    public void Commit(Workspace workspace, StepArrays arrays)
    {
        if (_update is null)
        {
            workspace.Commit();
            return;
        }

        for (int i = 0; i < _conditional.Length; i++)
        {
            if (!HasGradient(i))
            {
                _update.Skip(_conditional[i]);
            }
        }

        _update.Commit(workspace, arrays.Slots);
    }

    /// <summary>Whether the latest run gave one of the <see cref="StepGraph.Conditional"/> parameters a gradient.</summary>
    private bool HasGradient(int conditional) => _report[_measures + conditional] != 0;

    private static Value[] Views(Workspace workspace, int first, int count) => [.. Enumerable.Range(first, count).Select(workspace.View)];
}
