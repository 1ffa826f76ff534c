using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>How an optimizer updates under some options, which it has found valid.</summary>
/// <param name="Options">The options.</param>
/// <param name="Formula">One of <see cref="OptimizerOps"/>.</param>
/// <param name="StateNames">PyTorch's names for the state arrays that the formula uses.</param>
/// <param name="Start">What each element of the state starts as.</param>
internal sealed record UpdateRule(OptimizerOptions Options, Op Formula, string[] StateNames, double Start = 0);

/// <summary>A <see cref="ParameterGroup"/> inside its optimizer: the settings that hold for it, and its parameters' state.</summary>
internal sealed class TrainedGroup
{
    private (long Time, double Factor) _scheduled = (-1, 1);

    public TrainedGroup(Optimizer optimizer, ParameterGroup given, UpdateRule rule)
    {
        Optimizer = optimizer;
        Given = given;
        Rule = rule;
        Form = FormOf(rule);

        // A narrow weight never trains, and its state would be many times its own size.
        Slots = [.. from parameter in given.Parameters where parameter.Value.Narrow is null select new ParameterSlot(this, parameter)];
    }

    public Optimizer Optimizer { get; }

    public ParameterGroup Given { get; }

    public ParameterSlot[] Slots { get; }

    public UpdateRule Rule { get; private set; }

    public UpdateForm Form { get; private set; }

    public double Lr => Given.Lr ?? Optimizer.Lr;

    public double CurrentLr => RateAfter(Optimizer.Steps);

    /// <summary>Refuses a rule that would need other state than the parameters started with.</summary>
    public void RequireAdoptable(UpdateRule rule) => FixedSetting.Keep(Optimizer.Kind, "initial_accumulator_value", Rule.Start, rule.Start);

    /// <summary>State that the rule still uses is kept, and any more starts afresh.</summary>
    public void Adopt(UpdateRule rule)
    {
        RequireAdoptable(rule);
        Rule = rule;
        _scheduled = (-1, 1);
        Array.ForEach(Slots, slot => slot.DropUnusedState());
        UpdateForm form = FormOf(rule);
        if (form != Form)
        {
            Form = form;
            Inventory.Invalidate();
        }
    }

    /// <summary>The schedule may be a user's function, so it is asked only when the time has changed.</summary>
    public double RateAfter(long steps)
    {
        if (Rule.Options.Schedule is not { } schedule)
        {
            return Lr;
        }

        long time = schedule.Per == Per.Step ? steps : Optimizer.Epochs;
        if (time != _scheduled.Time)
        {
            _scheduled = (time, schedule.Factor(time));
        }

        return Lr * _scheduled.Factor;
    }

    private UpdateForm FormOf(UpdateRule rule) => new(
        Optimizer, rule.Formula, rule.StateNames.Length, rule.Options.ClipNorm, rule.Options.ClipValue is not null, rule.Options.Maximize);
}
