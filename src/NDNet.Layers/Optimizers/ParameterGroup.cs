namespace NDNet.Layers;

/// <summary>
/// Some of an optimizer's parameters, with settings of their own. What is left null follows the optimizer, and a new value counts from
/// the next step. <see cref="OptimizerOptions.ClipNorm"/> is always the optimizer's, and is over all its groups together.
/// </summary>
/// <example>
/// <code>new AdamW([new ParameterGroup(body.Parameters()) { Lr = 1e-5 }, new ParameterGroup(head.Parameters())], lr: 1e-3)</code>
/// </example>
public sealed class ParameterGroup
{
    private double? _lr;
    private double? _weightDecay;
    private OptimizerOptions? _options;

    /// <param name="parameters">There may be none. One that is listed twice is updated once.</param>
    public ParameterGroup(IEnumerable<NDarray> parameters) =>
        Parameters = Array.AsReadOnly([.. Arguments.Of(parameters).Arrays.DistinctBy(array => array.Value)]);

    /// <summary>What it holds.</summary>
    public IReadOnlyList<NDarray> Parameters { get; }

    /// <summary>The learning rate, before the schedule's factor.</summary>
    public double? Lr
    {
        get => _lr;
        set
        {
            Require(value is null or (>= 0 and < double.PositiveInfinity), $"A group's lr must be finite and not negative, got {value}.");
            _lr = value;
        }
    }

    /// <summary>Takes the place of <see cref="OptimizerOptions.WeightDecay"/>.</summary>
    public double? WeightDecay
    {
        get => _weightDecay;
        set
        {
            Trained?.Adopt(Trained.Optimizer.RuleFor(_options, value));
            _weightDecay = value;
        }
    }

    /// <summary>
    /// Takes the place of all the optimizer's options, its schedule too, and is of their type. To change a few, start from the
    /// optimizer's: <c>options with { Betas = (0.9, 0.98) }</c>.
    /// </summary>
    public OptimizerOptions? Options
    {
        get => _options;
        set
        {
            Trained?.Optimizer.RequireSharedClip(value);
            Trained?.Adopt(Trained.Optimizer.RuleFor(value, _weightDecay));
            _options = value;
        }
    }

    /// <summary>Set once an optimizer has taken it.</summary>
    internal TrainedGroup? Trained { get; set; }
}
