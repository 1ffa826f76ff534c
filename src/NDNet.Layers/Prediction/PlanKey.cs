using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>The dtypes and shapes of a call's inputs, and their names if they go by name.</summary>
internal sealed class PlanKey
{
    public PlanKey(Spec[] inputs, string[]? names)
    {
        Inputs = inputs;
        Names = names;
        foreach (Spec input in inputs)
        {
            Hash = Mix(Hash, input.Shape);
        }
    }

    public Spec[] Inputs { get; }

    public string[]? Names { get; }

    /// <summary>Each input's shape, mixed in turn into zero.</summary>
    public int Hash { get; }

    public static int Mix(int hash, ReadOnlySpan<int> shape)
    {
        foreach (int length in shape)
        {
            hash = 31 * hash + length;
        }

        return hash ^ (hash >>> 6);
    }

    /// <summary>The same inputs for another number of tokens. Those that start with the first one's (batch, time) follow it.</summary>
    public PlanKey WithSteps(int steps) => new(
        Array.ConvertAll(Inputs, input => input.Rank >= 2 && input.Shape[..2] == Inputs[0].Shape[..2]
            ? input with { Shape = input.Shape.With(1, steps) }
            : input),
        Names);

    public bool Matches(PlanKey other) => other == this || (HasNames(other.Names) && Inputs.AsSpan().SequenceEqual(other.Inputs));

    public bool Matches(ReadOnlySpan<NDarray> inputs, string[]? names)
    {
        bool same = inputs.Length == Inputs.Length && HasNames(names);
        for (int i = 0; same && i < inputs.Length; i++)
        {
            same = inputs[i].Value.Spec == Inputs[i];
        }

        return same;
    }

    private bool HasNames(string[]? names) => names.AsSpan().SequenceEqual(Names);
}
