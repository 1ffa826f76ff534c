using NDNet.Autograd;
using NDNet.Cpu;
using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>
/// Updates parameters from their gradients, each in one fused pass, with PyTorch's formulas. Frozen ones are left alone.
/// </summary>
public abstract partial class Optimizer
{
    private readonly Updater _updater = new(CpuBackend.Instance, checksFinite: false);
    private string[] _stateNames = [];
    private double _lr;
    private long _steps;
    private long _epochs;
    private (long Time, double Factor) _scheduled = (-1, 1);

    /// <param name="parameters">A parameter that is listed twice is updated once.</param>
    /// <param name="lr">The learning rate.</param>
    /// <param name="start">What each element of the state starts as.</param>
    private protected Optimizer(IEnumerable<NDarray> parameters, double lr, double start = 0)
    {
        Lr = lr;
        Slots = [.. Arguments.Of(parameters).Arrays.DistinctBy(array => array.Value)
            .Select(array => new ParameterSlot(this, array, start))];
        Require(Slots.Length > 0, $"{Kind}: there are no parameters to optimize.");
    }

    /// <summary>The learning rate, before the schedule's factor. A new value counts from the next step.</summary>
    public double Lr
    {
        get => _lr;
        set
        {
            RequireNotNegative("lr", value);
            _lr = value;
        }
    }

    /// <summary>The rate of the next step: <see cref="Lr"/> times the schedule's factor.</summary>
    public double CurrentLr => RateAfter(_steps);

    internal ParameterSlot[] Slots { get; }

    /// <summary>How many arrays of state each parameter has.</summary>
    internal int States => _stateNames.Length;

    internal bool ClipsByNorm => Form.ClipNorm is not null;

    /// <summary>Set by each constructor, through <see cref="Adopt"/>.</summary>
    internal UpdateForm Form { get; private set; } = null!;

    /// <inheritdoc cref="Form"/>
    private protected OptimizerOptions CommonOptions { get; private set; } = null!;

    private protected string Kind => GetType().Name;

    /// <summary>Updates each parameter that has a <see cref="NDarray.Grad"/>.</summary>
    public void Step()
    {
        RequireEager();
        double rate = CurrentLr;
        _updater.Apply(Gradients.Of(Slots, parameter => parameter.RequiresGrad ? parameter.Grad : null), rate);
        CountStep();
    }

    /// <summary>
    /// Updates one of the optimizer's parameters from the given gradient. A schedule by steps goes by that parameter's own
    /// count, so that updating each parameter in turn is one step.
    /// </summary>
    public void Update(NDarray param, NDarray grad)
    {
        Value value = Promotion.Given(param).Value;
        ParameterSlot slot = Array.Find(Slots, slot => slot.Value == value)
            ?? throw Errors.Value($"{Kind}: the array of shape {param.Shape} is not one of this optimizer's parameters.");
        Require(Promotion.Given(grad).Shape == param.Shape, $"{Kind}: expected a gradient of shape {param.Shape}, got {grad.Shape}.");
        if (param.RequiresGrad)
        {
            RequireEager();
            var gradient = (Value)grad.Value.Bare().AsType(param.DType);
            if (gradient.Memory.Overlaps(value.Memory))
            {
                gradient = gradient.Clone();
            }

            _updater.Apply(new([slot], [gradient]), RateAfter(slot.Steps));
            _steps = Math.Max(_steps, slot.Steps);
        }
    }

    /// <summary>Forgets the parameters' gradients.</summary>
    public void ZeroGrad() => Array.ForEach(Slots, slot => slot.Parameter.Grad = null);

    /// <summary>Moves a schedule by epochs on. <see cref="Trainer.Fit(NDarray, NDarray, FitOptions)"/> does so itself.</summary>
    public void EndEpoch() => _epochs++;

    /// <summary>The kind, the schedule and each option as text, for a checkpoint to compare.</summary>
    internal IEnumerable<(string Name, string Text)> Settings() => CommonOptions.Describe().Prepend(("kind", Kind));

    internal static ParameterSlot[] SlotsOf(Optimizer[] optimizers) => [.. optimizers.SelectMany(optimizer => optimizer.Slots)];

    internal static IEnumerable<Value> Trained(Optimizer[] optimizers) => SlotsOf(optimizers).Select(slot => slot.Value);

    /// <summary>An update changes arrays and counts in ways that the trace of a model cannot hold.</summary>
    internal static void RequireEager()
    {
        if (Recorder.Current is { } recorder)
        {
            throw recorder.Refuse("it runs an optimizer itself");
        }
    }

    /// <summary>Moves a schedule by steps on.</summary>
    internal void CountStep() => _steps++;

    /// <summary>Records the updates of some of its parameters in the current trace.</summary>
    /// <param name="updates">The stand-ins for each parameter.</param>
    /// <param name="squareSum">Σg² over their gradients, which is needed if it <see cref="ClipsByNorm"/>.</param>
    internal void Record(ReadOnlySpan<UpdateInputs> updates, Value? squareSum)
    {
        Value scale = GradientScale(squareSum);
        var attributes = new Attributes(("states", States));
        foreach (var (settings, parameter, gradient, state) in updates)
        {
            Engine.Apply(Form.Formula, attributes, [scale, settings, parameter, gradient, .. state]);
        }
    }

    /// <summary>The formula's numbers for a parameter's step, counted from 1.</summary>
    internal UpdateSettings SettingsFor(long step, double rate)
    {
        var settings = new UpdateSettings
        {
            Clip = CommonOptions.ClipValue ?? double.PositiveInfinity,
            Decay = CommonOptions.WeightDecay,
            Shrink = 1,
            Rate = rate,
        };
        Configure(ref settings, step);
        return settings;
    }

    /// <summary>Takes these options. State that they still use is kept, and any more starts afresh.</summary>
    /// <param name="options">The settings.</param>
    /// <param name="formula">One of <see cref="OptimizerOps"/>.</param>
    /// <param name="stateNames">PyTorch's names for the state arrays that the formula uses.</param>
    private protected void Adopt(OptimizerOptions options, Op formula, string[] stateNames)
    {
        RequireNotNegative("weight_decay", options.WeightDecay);
        Require(options.ClipValue is null or > 0, $"{Kind}: clip_value must be positive, got {options.ClipValue}.");
        Require(options.ClipNorm is null or > 0, $"{Kind}: clip_norm must be positive, got {options.ClipNorm}.");
        CommonOptions = options;
        _stateNames = stateNames;
        _scheduled = (-1, 1);
        Array.ForEach(Slots, slot => slot.DropUnusedState());
        var form = new UpdateForm(this, formula, States, options.ClipNorm, options.ClipValue is not null, options.Maximize);
        if (form != Form)
        {
            Form = form;
            Inventory.Invalidate();
        }
    }

    /// <summary>Sets the formula's numbers for a parameter's step, counted from 1.</summary>
    private protected abstract void Configure(ref UpdateSettings settings, long step);

    private protected void RequireNotNegative(string name, double value) =>
        Require(value >= 0 && double.IsFinite(value), $"{Kind}: {name} must be finite and not negative, got {value}.");

    private protected void RequireShare(string name, double value) =>
        Require(value is >= 0 and <= 1, $"{Kind}: {name} must be from 0 to 1, got {value}.");

    private protected void RequireBetas((double First, double Second) betas) => Require(
        betas is ( >= 0 and < 1, >= 0 and < 1),
        $"{Kind}: each beta must be at least 0 and below 1, got {betas.First} and {betas.Second}.");

    /// <summary>The factor on all gradients, which clips their norm, and turns them round to maximize.</summary>
    private Value GradientScale(Value? squareSum)
    {
        double sign = Form.Maximize ? -1 : 1;
        return Form.ClipNorm is { } limit
            ? Engine.Apply(StepOps.ClipFactor, new(("limit", limit), ("sign", sign)), squareSum!)[0]
            : Value.Literal(DType.Float64, sign);
    }

    /// <summary>The schedule may be a user's function, so it is asked only when the time has changed.</summary>
    private double RateAfter(long steps)
    {
        if (CommonOptions.Schedule is not { } schedule)
        {
            return Lr;
        }

        long time = schedule.Per == Per.Step ? steps : _epochs;
        if (time != _scheduled.Time)
        {
            _scheduled = (time, schedule.Factor(time));
        }

        return Lr * _scheduled.Factor;
    }
}
