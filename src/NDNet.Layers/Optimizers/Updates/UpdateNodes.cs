using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>The stand-ins that the update of one parameter reads.</summary>
internal readonly record struct UpdateInputs(Value Settings, Value Parameter, Value Gradient, Value[] State);

/// <summary>
/// The optimizers' part of a graph, and what the host does around a run of it. What changes from step to step, such as the rate
/// and the bias corrections, is a source: a table with a row for each parameter. So one plan serves every step, and any
/// parameters that it <see cref="Fits"/>. Not for two threads at once.
/// </summary>
internal sealed unsafe class UpdateNodes
{
    private readonly (UpdateForm Form, Spec Spec)[] _parameters;
    private readonly int[] _parameterSources;
    private readonly int _firstSource;
    private readonly Value _settings;

    /// <summary>From <see cref="Bind"/> to <see cref="Commit"/>: the parameters that a plan cannot overwrite where they lie.</summary>
    private readonly StridedParameters _strided = new();

    /// <param name="slots">The parameters, with those of each optimizer together.</param>
    /// <param name="parameterSources">The place of each among the graph's sources.</param>
    /// <param name="firstSource">The place at which its own <see cref="Sources"/> start.</param>
    public UpdateNodes(ParameterSlot[] slots, int[] parameterSources, int firstSource)
    {
        _parameters = Array.ConvertAll(slots, slot => (slot.Group.Form, slot.Value.Spec));
        _parameterSources = parameterSources;
        _firstSource = firstSource;
        _settings = Value.Allocate(new(DType.Float64, [slots.Length, UpdateSettings.Count]));
    }

    /// <summary>The table of settings, and then each parameter's state.</summary>
    public IEnumerable<Spec> Sources =>
        _parameters.SelectMany(parameter => Enumerable.Repeat(parameter.Spec, parameter.Form.States)).Prepend(_settings.Spec);

    private Span<UpdateSettings> Rows => new(_settings.Address, _parameters.Length);

    /// <summary>Whether these parameters have the same forms of update, dtypes and shapes.</summary>
    public bool Fits(ParameterSlot[] slots)
    {
        bool fits = slots.Length == _parameters.Length;
        for (int i = 0; fits && i < slots.Length; i++)
        {
            fits = slots[i].Group.Form == _parameters[i].Form && slots[i].Value.Spec == _parameters[i].Spec;
        }

        return fits;
    }

    /// <summary>Records clipping and the updates in the current trace.</summary>
    /// <param name="parameters">The stand-ins for the parameters.</param>
    /// <param name="gradients">Those for their gradients.</param>
    /// <param name="sources">Those for its own <see cref="Sources"/>.</param>
    /// <param name="checksFinite">Whether the sums are wanted even of optimizers that do not clip.</param>
    /// <returns>Each optimizer's Σg², which is finite only if its gradients are, and its state would stay so.</returns>
    public List<Value> Record(Value[] parameters, Value[] gradients, Value[] sources, bool checksFinite)
    {
        var updates = new UpdateInputs[_parameters.Length];
        int state = 1;
        for (int i = 0; i < updates.Length; i++)
        {
            int states = _parameters[i].Form.States;
            var row = (Value)sources[0].Apply(SlicingOps.Select, new Attributes(("axis", 0), ("index", i)));
            updates[i] = new(row, parameters[i], gradients[i], sources[state..(state + states)]);
            state += states;
        }

        List<Value> squareSums = [];
        foreach (Range own in RangesOfOptimizers())
        {
            UpdateForm[] forms = Array.ConvertAll(_parameters[own], parameter => parameter.Form);
            Value? squareSum = null;
            if (checksFinite || forms[0].ClipNorm is not null)
            {
                squareSum = Engine.Apply(StepOps.SquareSum, Attributes.None, gradients[own])[0];
                bool mayOverflow = Array.Exists(_parameters[own], p => p.Form.SquaresUnclipped && p.Spec.DType == DType.Float32);
                squareSums.Add(mayOverflow ? (Value)squareSum.AsType(DType.Float32) : squareSum);
            }

            RecordUpdates(forms, updates[own], squareSum);
        }

        return squareSums;
    }

    /// <summary>Binds the parameters, their state as it is now, and the settings of their next step.</summary>
    /// <param name="workspace">That of the graph's plan.</param>
    /// <param name="slots">Parameters that it fits.</param>
    /// <param name="rate">The learning rate; null for each optimizer's current one.</param>
    public void Bind(Workspace workspace, ParameterSlot[] slots, double? rate)
    {
        FillSettings(slots, rate);
        int source = _firstSource;
        workspace.Bind(source++, _settings);
        _strided.Clear();
        for (int i = 0; i < slots.Length; i++)
        {
            workspace.Bind(_parameterSources[i], _strided.RowMajor(slots[i].Value));
            foreach (Value state in slots[i].State)
            {
                workspace.Bind(source++, state);
            }
        }
    }

    /// <summary>After <see cref="Bind"/>: has the commit pass over a parameter that got no gradient.</summary>
    public void Skip(int parameter) => Rows[parameter].Skip = 1;

    /// <summary>Commits the workspace, which runs the updates, and counts each parameter's step.</summary>
    public void Commit(Workspace workspace, ParameterSlot[] slots)
    {
        _strided.Commit(workspace, slots);
        for (int i = 0; i < slots.Length; i++)
        {
            if (Rows[i].Skip == 0)
            {
                slots[i].CountStep();
            }
        }

        GC.KeepAlive(_settings);
    }

    private static void RecordUpdates(UpdateForm[] forms, UpdateInputs[] updates, Value? squareSum)
    {
        var scales = forms.DistinctBy(form => form.Maximize).ToDictionary(form => form.Maximize, form => form.GradientScale(squareSum));
        foreach (var (form, (settings, parameter, gradient, state)) in forms.Zip(updates))
        {
            Engine.Apply(form.Formula, new(("states", form.States)), [scales[form.Maximize], settings, parameter, gradient, .. state]);
        }
    }

    /// <summary>The range of each optimizer's parameters.</summary>
    private IEnumerable<Range> RangesOfOptimizers()
    {
        int start = 0;
        foreach (var (_, count) in _parameters.CountBy(parameter => parameter.Form.Optimizer))
        {
            yield return start..(start + count);
            start += count;
        }
    }

    private void FillSettings(ParameterSlot[] slots, double? rate)
    {
        Span<UpdateSettings> rows = Rows;
        for (int i = 0; i < slots.Length; i++)
        {
            TrainedGroup group = slots[i].Group;
            bool isAsBefore = i > 0 && slots[i - 1].Group == group && slots[i - 1].Steps == slots[i].Steps;
            rows[i] = isAsBefore
                ? rows[i - 1]
                : group.Optimizer.SettingsFor(group.Rule.Options, slots[i].Steps + 1, rate ?? group.CurrentLr);
        }

        GC.KeepAlive(_settings);
    }
}
