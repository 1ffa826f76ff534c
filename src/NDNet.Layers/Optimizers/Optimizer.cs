using NDNet.Autograd;
using NDNet.Cpu;
using NDNet.Kernels;
using static System.FormattableString;

namespace NDNet.Layers;

/// <summary>
/// Updates parameters from their gradients, each in one fused pass, with PyTorch's formulas. Frozen ones are left alone.
/// </summary>
public abstract partial class Optimizer
{
    private readonly Updater _updater = new(CpuBackend.Instance, checksFinite: false);
    private readonly TrainedGroup[] _groups;
    private double _lr;

    /// <param name="parameters">A parameter that is listed twice is updated once.</param>
    /// <param name="lr">The learning rate.</param>
    /// <param name="options">The settings.</param>
    private protected Optimizer(IEnumerable<NDarray> parameters, double lr, OptimizerOptions options)
        : this([new ParameterGroup(parameters)], lr, options) => IsGrouped = false;

    /// <param name="groups">No other optimizer has taken them.</param>
    /// <param name="lr">The learning rate of those that have none of their own.</param>
    /// <param name="options">The same for the settings.</param>
    private protected Optimizer(IEnumerable<ParameterGroup> groups, double lr, OptimizerOptions options)
    {
        ArgumentNullException.ThrowIfNull(groups);
        Lr = lr;
        CommonOptions = CheckedRule(options).Options;
        Groups = Array.AsReadOnly([.. groups]);
        foreach (ParameterGroup? group in Groups)
        {
            Require(group is { Trained: null }, $"{Kind}: a group is null, or belongs to another optimizer.");
            RequireSharedClip(group!.Options);
        }

        _groups = [.. Groups.Select(group => new TrainedGroup(this, group, RuleFor(group.Options, group.WeightDecay)))];
        Slots = [.. _groups.SelectMany(group => group.Slots)];
        Require(Slots.Length > 0, $"{Kind}: there are no parameters to optimize.");
        Require(
            Slots.DistinctBy(slot => slot.Value).Count() == Slots.Length,
            $"{Kind}: a parameter is in more than one group, so it would be updated twice.");
        Array.ForEach(_groups, group => group.Given.Trained = group);
    }

    /// <summary>The groups that it was given, or else one that has all its parameters.</summary>
    public IReadOnlyList<ParameterGroup> Groups { get; }

    /// <summary>The learning rate, before the schedule's factor. A new value counts from the next step.</summary>
    /// <remarks>A group that has a rate of its own does not follow it.</remarks>
    public double Lr
    {
        get => _lr;
        set
        {
            RequireNotNegative("lr", value);
            _lr = value;
        }
    }

    /// <summary>The first group's rate in the next step: its learning rate times the schedule's factor.</summary>
    public double CurrentLr => _groups[0].CurrentLr;

    internal ParameterSlot[] Slots { get; }

    /// <summary>Whether it was given groups.</summary>
    internal bool IsGrouped { get; } = true;

    internal long Steps { get; private set; }

    internal long Epochs { get; private set; }

    internal string Kind => GetType().Name;

    private protected OptimizerOptions CommonOptions { get; private set; }

    /// <summary>Updates each parameter that has a <see cref="NDarray.Grad"/>.</summary>
    public void Step()
    {
        RequireEager();
        AskSchedules();
        _updater.Apply(Gradients.Of(Slots, parameter => parameter.RequiresGrad ? parameter.Grad : null));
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

            _updater.Apply(new([slot], [gradient]), slot.Group.RateAfter(slot.Steps));
            Steps = Math.Max(Steps, slot.Steps);
        }
    }

    /// <summary>Forgets the parameters' gradients.</summary>
    public void ZeroGrad() => Array.ForEach(Slots, slot => slot.Parameter.Grad = null);

    /// <summary>Moves a schedule by epochs on. <see cref="Trainer.Fit(NDarray, NDarray, FitOptions)"/> does so itself.</summary>
    public void EndEpoch() => Epochs++;

    /// <summary>The kind, the schedule and each option as text, for a checkpoint to compare.</summary>
    internal IEnumerable<(string Name, string Text)> Settings() => IsGrouped
        ? _groups.SelectMany((group, index) => group.Rule.Options.Describe().Prepend(("size", Invariant($"{group.Slots.Length}")))
                .Select(field => (GroupKey(index, field.Item1), field.Item2)))
            .Prepend(("kind", Invariant($"{Kind} with {_groups.Length} groups")))
        : _groups[0].Rule.Options.Describe().Prepend(("kind", Kind));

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
    internal void CountStep() => Steps++;

    /// <summary>Has each group's schedule give the factor of the next step, which the group remembers.</summary>
    internal void AskSchedules()
    {
        foreach (TrainedGroup group in _groups)
        {
            _ = group.CurrentLr;
        }
    }

    /// <summary>The formula's numbers for a parameter's step, counted from 1.</summary>
    internal UpdateSettings SettingsFor(OptimizerOptions options, long step, double rate)
    {
        var settings = new UpdateSettings
        {
            Clip = options.ClipValue ?? double.PositiveInfinity,
            Decay = options.WeightDecay,
            Shrink = 1,
            Rate = rate,
        };
        Configure(ref settings, options, step);
        return settings;
    }

    /// <summary>The rule for a group that has these settings of its own.</summary>
    internal UpdateRule RuleFor(OptimizerOptions? own, double? weightDecay) => RuleFor(own, weightDecay, CommonOptions);

    internal void RequireSharedClip(OptimizerOptions? own) => Require(
        own?.ClipNorm is null || own.ClipNorm == CommonOptions.ClipNorm,
        $"{Kind}: clip_norm is over all groups together, so a group cannot have its own.");

    /// <summary>Takes these options, for each group as far as it follows them. On an error nothing has changed.</summary>
    private protected void Adopt(OptimizerOptions options)
    {
        ArgumentNullException.ThrowIfNull(options);
        options = CheckedRule(options).Options;
        var changes = Array.ConvertAll(
            _groups, group => (Group: group, Rule: RuleFor(group.Given.Options, group.Given.WeightDecay, options)));
        Array.ForEach(changes, change => change.Group.RequireAdoptable(change.Rule));
        CommonOptions = options;
        Array.ForEach(changes, change => change.Group.Adopt(change.Rule));
    }

    /// <summary>Checks the options that are its own. The constructor calls it, so it may read no field.</summary>
    private protected abstract UpdateRule RuleOf(OptimizerOptions options);

    /// <summary>Sets the formula's numbers for a parameter's step, counted from 1.</summary>
    private protected abstract void Configure(ref UpdateSettings settings, OptimizerOptions options, long step);

    private protected T As<T>(OptimizerOptions options)
        where T : OptimizerOptions =>
        options as T ?? throw Errors.Value($"{Kind}: a group's options must be {typeof(T).Name}, got {options.GetType().Name}.");

    private protected void RequireNotNegative(string name, double value) =>
        Require(value >= 0 && double.IsFinite(value), $"{Kind}: {name} must be finite and not negative, got {value}.");

    private protected void RequireShare(string name, double value) =>
        Require(value is >= 0 and <= 1, $"{Kind}: {name} must be from 0 to 1, got {value}.");

    private protected void RequireBetas((double First, double Second) betas) => Require(
        betas is ( >= 0 and < 1, >= 0 and < 1),
        $"{Kind}: each beta must be at least 0 and below 1, got {betas.First} and {betas.Second}.");

    private UpdateRule RuleFor(OptimizerOptions? own, double? weightDecay, OptimizerOptions common)
    {
        OptimizerOptions options = own ?? common;
        return CheckedRule(options with { WeightDecay = weightDecay ?? options.WeightDecay, ClipNorm = common.ClipNorm });
    }

    private UpdateRule CheckedRule(OptimizerOptions options)
    {
        UpdateRule rule = RuleOf(options);
        RequireNotNegative("weight_decay", options.WeightDecay);
        Require(options.ClipValue is null or > 0, $"{Kind}: clip_value must be positive, got {options.ClipValue}.");
        Require(options.ClipNorm is null or > 0, $"{Kind}: clip_norm must be positive, got {options.ClipNorm}.");
        return rule;
    }
}
