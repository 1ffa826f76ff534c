namespace NDNet.Layers;

/// <summary>A layer that reduces the time axis of (batch, time, …). After x, it takes integer lengths if wanted.</summary>
public abstract class TimeReduction : Layer
{
    private protected TimeReduction()
    {
    }

    internal override bool IsBuiltIn => true;

    internal override IReadOnlyList<string> InputNames(string method) => ["x", Lengths.Name];

    /// <inheritdoc/>
    protected sealed override IReadOnlyList<NDarray> Compute(IReadOnlyList<NDarray> inputs)
    {
        Require(inputs.Count is 1 or 2, $"{Kind}: expected x and perhaps lengths, got {inputs.Count} inputs.");
        Require(
            inputs[0].Shape is [_, > 0, ..],
            $"{Kind}: expected input of shape (batch, time, ...) with at least one step, got {inputs[0].Shape}.");
        return [Reduce(inputs[0], inputs.Count == 2 ? Lengths.Of(inputs[0], inputs[1]) : null)];
    }

    private protected abstract NDarray Reduce(NDarray x, (NDarray Lengths, NDarray Mask)? rows);
}

/// <summary>Each row's last step.</summary>
public sealed class RecurrentLast : TimeReduction
{
    /// <param name="every">
    /// If set to k, keeps steps k−1, 2k−1, … instead. Later layers of a <see cref="Sequential"/> then get the lengths divided by k.
    /// </param>
    /// <param name="bidirectional">Takes the second half of the features from step 0, where a backward direction ends.</param>
    public RecurrentLast(int? every = null, bool bidirectional = false)
    {
        Bidirectional = bidirectional;
        Every = every;
    }

    /// <summary>If set to k, steps k−1, 2k−1, … are kept.</summary>
    public int? Every
    {
        get => Configuration<int?>();
        set
        {
            Require(value is null or > 0, $"RecurrentLast: every must be positive, got {value}.");
            Require(value is null || !Bidirectional, $"RecurrentLast: every and bidirectional cannot be combined.");
            Configure(value);
        }
    }

    /// <summary>Whether the second half of the features is taken from step 0.</summary>
    public bool Bidirectional { get; }

    internal override FormattableString Settings =>
        $"{(Every is null ? "" : $"every={Every}")}{(Bidirectional ? "bidirectional=True" : "")}";

    private protected override NDarray Reduce(NDarray x, (NDarray Lengths, NDarray Mask)? rows)
    {
        if (Every is { } k)
        {
            return (rows is { Mask: var mask } ? ND.Where(mask, x, false) : x).At(.., Subscript.Slice(k - 1, null, k));
        }

        NDarray last = rows is { Lengths: var lengths } ? x.TakeAlongAxis(lengths - 1, 1).Squeeze(1) : x.At(.., ^1);
        if (!Bidirectional)
        {
            return last;
        }

        Require(x.Rank > 2 && x.Shape[^1] % 2 == 0, $"RecurrentLast: two directions need an even last axis, got shape {x.Shape}.");
        int half = x.Shape[^1] / 2;
        return ND.Concat([last.At(Subscript.Ellipsis, ..half), x.At(.., 0, Subscript.Ellipsis, half..)], -1);
    }
}

/// <summary>The sum of each row's steps.</summary>
public sealed class RecurrentSum : TimeReduction
{
    private protected override NDarray Reduce(NDarray x, (NDarray Lengths, NDarray Mask)? rows) =>
        (rows is { Mask: var mask } ? ND.Where(mask, x, false) : x).Sum(1);
}

/// <summary>The mean of each row's steps.</summary>
public sealed class RecurrentMean : TimeReduction
{
    private protected override NDarray Reduce(NDarray x, (NDarray Lengths, NDarray Mask)? rows) => rows is var (lengths, mask)
        ? ND.Where(mask, x, false).Sum(1) / lengths.Squeeze(1).AsType(Promotion.Mean(x.DType))
        : x.Mean(1);
}
