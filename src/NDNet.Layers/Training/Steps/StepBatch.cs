using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>A <see cref="Batch"/> that may lie on the stack, so that a warm step allocates nothing.</summary>
/// <param name="values">The inputs, then the targets.</param>
/// <param name="targets">How many targets there are.</param>
/// <param name="names">The inputs' names, if they go by name.</param>
/// <param name="isWeighted">Whether the last of the targets holds sample weights.</param>
internal readonly ref struct StepBatch(ReadOnlySpan<Value> values, int targets, string[]? names, bool isWeighted = false)
{
    public StepBatch(Batch batch)
        : this(batch.Values, batch.Targets, batch.Names, batch.IsWeighted)
    {
    }

    /// <summary>Set in place of all else if the step accumulates gradients: its batches, each good until the next.</summary>
    public IEnumerable<Batch>? Parts { get; init; }

    public ReadOnlySpan<Value> Values { get; } = values;

    public int Targets { get; } = targets;

    public string[]? Names { get; } = names;

    public bool IsWeighted { get; } = isWeighted;

    /// <summary>Null for <see cref="Batch.None"/>.</summary>
    public int? Rows => Values.IsEmpty ? null : Values[0].Shape[0];

    public Batch ToBatch() => new([.. Values], Targets, Names, IsWeighted);

    /// <summary>For a user's code, which may read the elements.</summary>
    public Batch OnHost() => new(Array.ConvertAll(Values.ToArray(), Placement.OnHost), Targets, Names, IsWeighted);
}
