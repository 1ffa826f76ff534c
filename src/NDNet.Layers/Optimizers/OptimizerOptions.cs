namespace NDNet.Layers;

/// <summary>The settings that all optimizers have.</summary>
public abstract record OptimizerOptions
{
    /// <summary>Adds this multiple of each parameter to its gradient.</summary>
    public double WeightDecay { get; init; }

    /// <summary>Clamps each element of a gradient to plus or minus this, after <see cref="ClipNorm"/>.</summary>
    public double? ClipValue { get; init; }

    /// <summary>Scales a step's gradients down together, so that their norm is at most this.</summary>
    public double? ClipNorm { get; init; }

    /// <summary>Whether to go up the gradient, and not down.</summary>
    public bool Maximize { get; init; }

    /// <summary>Multiplies the learning rate by a factor that changes as training goes.</summary>
    public Schedule? Schedule { get; init; }

    /// <summary>The options that a derived record adds.</summary>
    private protected virtual (string Name, object? Value)[] OwnFields => [];

    /// <summary>Every option as text. Checkpoints store and compare these names and texts, so both stay for good.</summary>
    internal IEnumerable<(string Name, string Text)> Describe()
    {
        (string Name, object? Value)[] fields =
        [
            ("weight_decay", WeightDecay), ("clip_value", ClipValue), ("clip_norm", ClipNorm), ("maximize", Maximize),
            .. OwnFields,
            ("schedule", Schedule?.Description),
        ];
        return fields.Select(field => (field.Name, Text(field.Value)));
    }

    private static string Text(object? value) => value switch
    {
        null => "none",
        ValueTuple<double, double> pair => FormattableString.Invariant($"({pair.Item1}, {pair.Item2})"),
        _ => FormattableString.Invariant($"{value}"),
    };
}
