using System.Globalization;
using NDNet.Autograd;
using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// Updates parameters from their gradients, each in one fused pass, with PyTorch's formulas. Frozen ones are left alone.
/// </summary>
public abstract class Optimizer
{
    private const long MaxCount = 1L << 62;

    private readonly OptimizerOptions _options;
    private readonly string[] _stateNames;
    private double _lr;
    private long _steps;
    private long _epochs;
    private (long Time, double Factor) _scheduled = (-1, 1);

    /// <param name="parameters">A parameter that is listed twice is updated once.</param>
    /// <param name="lr">The learning rate.</param>
    /// <param name="options">The settings.</param>
    /// <param name="formula">The kernel.</param>
    /// <param name="stateNames">PyTorch's names for the state arrays that the formula uses.</param>
    /// <param name="start">What each element of the state starts as.</param>
    private protected Optimizer(
        IEnumerable<NDarray> parameters, double lr, OptimizerOptions options, UpdateFormula formula, string[] stateNames,
        double start = 0)
    {
        (Lr, _options, _stateNames) = (lr, options, stateNames);
        RequireNotNegative("weight_decay", options.WeightDecay);
        Require(options.ClipValue is null or > 0, $"{Kind}: clip_value must be positive, got {options.ClipValue}.");
        Require(options.ClipNorm is null or > 0, $"{Kind}: clip_norm must be positive, got {options.ClipNorm}.");
        Slots = [.. Arguments.Of(parameters).Arrays.DistinctBy(array => array.Value)
            .Select(array => new ParameterSlot(array, formula, stateNames.Length, start))];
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

    private protected string Kind => GetType().Name;

    /// <summary>Updates each parameter that has a <see cref="NDarray.Grad"/>.</summary>
    public void Step() => Apply([.. Slots.Where(slot => slot.Parameter.RequiresGrad && slot.Parameter.Grad is not null)
        .Select(slot => (slot, slot.Parameter.Value.Grad!.Contiguous()))]);

    /// <summary>
    /// Updates one of the optimizer's parameters from the given gradient. A schedule by steps goes by that parameter's own
    /// count, so that updating each parameter in turn is one step.
    /// </summary>
    public void Update(NDarray param, NDarray grad)
    {
        Value value = Promotion.Given(param).Value;
        ParameterSlot slot = Array.Find(Slots, slot => slot.Parameter.Value == value)
            ?? throw Errors.Value($"{Kind}: the array of shape {param.Shape} is not one of this optimizer's parameters.");
        Require(Promotion.Given(grad).Shape == param.Shape, $"{Kind}: expected a gradient of shape {param.Shape}, got {grad.Shape}.");
        if (param.RequiresGrad)
        {
            RequireEager();
            Apply([(slot, ((Value)grad.Value.Bare().AsType(param.DType)).Clone())], null, RateAfter(slot.Steps));
            _steps = Math.Max(_steps, slot.Steps);
        }
    }

    /// <summary>Forgets the parameters' gradients.</summary>
    public void ZeroGrad() => Array.ForEach(Slots, slot => slot.Parameter.Grad = null);

    /// <summary>Moves a schedule by epochs on. <see cref="Trainer.Fit(NDarray, NDarray, FitOptions)"/> does so itself.</summary>
    public void EndEpoch() => _epochs++;

    /// <summary>
    /// Copies of all that changes in training: "lr", the "steps" and "epochs" done, and each parameter's count of steps and
    /// state, as "0.step", "0.exp_avg" and so on. The options are not among them.
    /// </summary>
    public IReadOnlyDictionary<string, NDarray> StateDict() =>
        new OrderedDictionary<string, NDarray>(
            State().Select(entry => KeyValuePair.Create(entry.Name, NDarray.Of(entry.Value.Clone()))));

    /// <summary>Restores what <see cref="StateDict"/> gave: all of it, or on any error none.</summary>
    public void LoadStateDict(IReadOnlyDictionary<string, NDarray> state)
    {
        Dictionary<string, Value> values = StateLoading.Match(
            [.. State().Select(entry => (entry.Name, entry.Value.Spec))], state, strict: true);
        long[] steps = [.. Slots.Select((_, index) => Count(Key(index, "step")))];
        (long Steps, long Epochs) done = (Count("steps"), Count("epochs"));
        Lr = values["lr"].Item().Real;
        (_steps, _epochs) = done;
        foreach (var (index, slot) in Slots.Index())
        {
            slot.Restore(steps[index], Array.ConvertAll(_stateNames, name => values[Key(index, name)]));
        }

        long Count(string key)
        {
            long count = (long)values[key].Item().Whole;
            Require(
                count is >= 0 and <= MaxCount,
                $"load_state_dict: nothing was loaded. '{key}' must be from 0 to 2^62, got {count}.");
            return count;
        }
    }

    /// <summary>The kind, the schedule and each option as text, for a checkpoint to compare.</summary>
    internal IEnumerable<(string Name, string Text)> Settings() => _options.Describe().Prepend(("kind", Kind));

    internal static IEnumerable<Value> Trained(Optimizer[] optimizers) =>
        optimizers.SelectMany(optimizer => optimizer.Slots).Select(slot => slot.Parameter.Value);

    /// <summary>Σg² over contiguous gradients.</summary>
    internal static double SquareSum(ReadOnlySpan<(ParameterSlot Slot, Value Gradient)> gradients)
    {
        double sum = 0;
        foreach (var (slot, gradient) in gradients)
        {
            sum += slot.SquareSum(gradient);
        }

        return sum;
    }

    /// <summary>One step from contiguous gradients, of their parameters' shapes and dtypes, whose Σg² may be known already.</summary>
    internal void Apply(ReadOnlySpan<(ParameterSlot Slot, Value Gradient)> gradients, double? squareSum = null)
    {
        RequireEager();
        Apply(gradients, squareSum, CurrentLr);
        _steps++;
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

    private static void RequireEager()
    {
        if (Recorder.Current is { } recorder)
        {
            throw recorder.Refuse("it runs an optimizer itself");
        }
    }

    private static string Key(int index, string name) => $"{index.ToString(CultureInfo.InvariantCulture)}.{name}";

    /// <summary>The schedule may be a user's function, so it is asked only when the time has changed.</summary>
    private double RateAfter(long steps)
    {
        if (_options.Schedule is { } schedule && (schedule.Per == Per.Step ? steps : _epochs) is var time && time != _scheduled.Time)
        {
            _scheduled = (time, schedule.Factor(time));
        }

        return Lr * _scheduled.Factor;
    }

    private void Apply(ReadOnlySpan<(ParameterSlot Slot, Value Gradient)> gradients, double? squareSum, double rate)
    {
        double scale = _options.ClipNorm is { } limit ? Math.Min(1, limit / (Math.Sqrt(squareSum ?? SquareSum(gradients)) + 1e-6)) : 1;
        foreach (var (slot, gradient) in gradients)
        {
            var settings = new UpdateSettings
            {
                GradientScale = _options.Maximize ? -scale : scale,
                Clip = _options.ClipValue ?? double.PositiveInfinity,
                Decay = _options.WeightDecay,
                Shrink = 1,
                Rate = rate,
            };
            Configure(ref settings, slot.Steps + 1);
            slot.Update(settings, gradient);
        }
    }

    private IEnumerable<(string Name, Value Value)> State() =>
    [
        ("lr", Value.Literal(DType.Float64, Lr)),
        ("steps", Value.Literal(DType.Int64, (Scalar)_steps)),
        ("epochs", Value.Literal(DType.Int64, (Scalar)_epochs)),
        .. Slots.SelectMany((slot, index) => _stateNames.Zip(slot.State, (name, value) => (Key(index, name), value))
            .Prepend((Key(index, "step"), Value.Literal(DType.Int64, (Scalar)slot.Steps)))),
    ];
}
