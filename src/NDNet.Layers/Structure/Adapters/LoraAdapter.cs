namespace NDNet.Layers;

/// <summary>
/// The low-rank update of one weight: W + scale·B·A, with B of shape (W's first axis, rank) and A of shape (rank, its other axes as one).
/// It is a child of the layer that holds W, and <see cref="AdaptedWeights"/> calls it wherever an op reads W. Each of its calls adds
/// something to its first input, so a loaded model whose adapter has been merged passes that input on.
/// </summary>
internal sealed class LoraAdapter : Layer
{
    /// <summary>Marks an adapter in a model file. No class of a user's has a space in its name.</summary>
    public const string StoredKind = "LoRA adapter";

    private const string UsualName = "lora", Suffix = "_lora", UsualWeight = "weight";

    internal override string Kind => StoredKind;

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings => $"rank={State("A").Shape[0]}";

    /// <summary>An adapter that changes nothing yet, since B is zero.</summary>
    public static LoraAdapter For(NDarray weight, int rank, double scale)
    {
        int columns = Shape.Length(weight.Shape[1..].Size);
        var adapter = new LoraAdapter();
        adapter.Set("A", new StateArray(DefaultInit.Uniform([rank, columns], columns).AsType(weight.DType), isParameter: true));
        adapter.Set("B", new StateArray(ND.Zeros([weight.Shape[0], rank], weight.DType), isParameter: true));
        adapter.Set("scale", new StateArray(ND.Full([], scale, weight.DType), isParameter: false));
        return adapter;
    }

    /// <summary>What the adapter of a weight is called, beside it.</summary>
    public static string NameFor(string weight) => weight == UsualWeight ? UsualName : weight + Suffix;

    /// <summary>The weight that a child of a layer adapts; null unless the child is an adapter, made here or loaded.</summary>
    public static StateArray? WeightOf(Members holder, string name, Layer child) => child.Kind != StoredKind ? null
        : name == UsualName ? holder.State(UsualWeight)
        : name.EndsWith(Suffix, StringComparison.Ordinal) ? holder.State(name.AsSpan(..^Suffix.Length))
        : null;

    /// <summary>W + scale·B·A, for an adapter made here or loaded.</summary>
    public static NDarray Merged(Layer adapter, NDarray weight)
    {
        var (a, b, scale) = Factors(adapter);
        Require(
            weight.Rank >= 2 && a.Rank == 2 && scale.Rank == 0
                && a.Shape[1] == weight.Shape[1..].Size && b.Shape == [weight.Shape[0], a.Shape[0]],
            $"A LoRA adapter with A of shape {a.Shape} and B of shape {b.Shape} does not fit its weight, of shape {weight.Shape}.");
        return weight + ND.MatMul(b * scale, a).Reshape(weight.Shape);
    }

    /// <summary>Completes y = x·Wᵀ, or y = x·W, through the two thin factors, so that the update of W is never formed.</summary>
    public NDarray Complete(NDarray y, NDarray x, bool isTransposed) => LayerCall.Run(this, new([y, x]), given =>
    {
        var (a, b, scale) = Factors(this);
        NDarray update = isTransposed
            ? ND.Linear(ND.Linear(given.Arrays[1], a) * scale, b)
            : ND.MatMul(ND.MatMul(given.Arrays[1], b) * scale, a);
        return [given.Arrays[0] + update];
    })[0];

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x) => Merged(this, x);

    private static (NDarray A, NDarray B, NDarray Scale) Factors(Layer adapter)
    {
        return (Member("A"), Member("B"), Member("scale"));

        NDarray Member(string name) => adapter.Members.State(name) ?? throw Errors.Value($"A LoRA adapter has lost its '{name}'.");
    }
}
