using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>A <see cref="Batch"/> that may lie on the stack, so that a warm step allocates nothing.</summary>
/// <param name="values">The inputs, then the targets.</param>
/// <param name="targets">How many targets there are.</param>
/// <param name="names">The inputs' names, if they go by name.</param>
internal readonly ref struct StepBatch(ReadOnlySpan<Value> values, int targets, string[]? names)
{
    public ReadOnlySpan<Value> Values { get; } = values;

    public int Targets { get; } = targets;

    public string[]? Names { get; } = names;

    /// <summary>Null for <see cref="Batch.None"/>.</summary>
    public int? Rows => Values.IsEmpty ? null : Values[0].Shape[0];

    public Batch ToBatch() => new([.. Values], Targets, Names);

    /// <summary>For a user's code, which may read the elements.</summary>
    public Batch OnHost() => new(Array.ConvertAll(Values.ToArray(), Placement.OnHost), Targets, Names);
}
