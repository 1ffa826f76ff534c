using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// Which keys an attention layer's queries must not see. A key is hidden if any of these hides it. As in PyTorch's layers, a bool
/// mask hides where it is true, and a float mask is added to the scores.
/// </summary>
public sealed record AttentionMasks
{
    internal static readonly AttentionMasks None = new();

    /// <summary>Of shape (queries, keys), or (batch·heads, queries, keys).</summary>
    public NDarray? AttnMask { get; init; }

    /// <summary>Of shape (batch, keys).</summary>
    public NDarray? KeyPaddingMask { get; init; }

    /// <summary>Each row's number of keys, from 1 to the length of their axis. Unlike a mask, it saves the work on the padding.</summary>
    public NDarray? Lengths { get; init; }

    /// <summary>Whether query i sees only the keys up to i. It needs no <see cref="AttnMask"/>, and saves half the work.</summary>
    public bool IsCausal { get; init; }

    /// <summary>The same for the attention op, whose bool masks keep where they are true.</summary>
    /// <param name="layer">For messages.</param>
    /// <param name="scores">(batch, heads, queries, keys).</param>
    /// <param name="key">Of shape (batch, keys, features).</param>
    /// <param name="extraKeys">How many keys the layer appends, which every query sees.</param>
    internal AttentionOptions ToOptions(string layer, Shape scores, NDarray key, int extraKeys)
    {
        List<NDarray> masks = [.. Broadcastable(layer, scores).Select(mask => mask.Beside(key))];
        (NDarray Lengths, NDarray Mask)? valid = Lengths is null ? null : Layers.Lengths.Of(key, Lengths);
        if (extraKeys == 0)
        {
            return new() { AttnMask = Join(masks), IsCausal = IsCausal, KeyLengths = valid?.Lengths.Flatten() };
        }

        // The op's lengths and causality would hide the appended keys too, so they become masks.
        if (valid is var (_, isValid))
        {
            masks.Add(ND.LogicalNot(isValid).Reshape(scores[0], 1, 1, scores[3]));
        }

        if (IsCausal)
        {
            masks.Add(ND.Greater(ND.Arange(scores[3]).Beside(key), ND.Arange(scores[2]).Beside(key).ExpandDims(1)));
        }

        return new() { AttnMask = Join([.. masks.Select(mask => mask.Pad([.. mask.Shape[1..].Select(_ => (0, 0)), (0, extraKeys)]))]) };
    }

    private static NDarray? Join(List<NDarray> masks)
    {
        NDarray? hidden = null, added = null;
        foreach (NDarray mask in masks)
        {
            if (mask.DType == DType.Bool)
            {
                hidden = hidden is null ? mask : ND.LogicalOr(hidden, mask);
            }
            else
            {
                added = added is null ? mask : added + mask;
            }
        }

        return hidden is null ? added
            : added is null ? ND.LogicalNot(hidden)
            : ND.Where(hidden, double.NegativeInfinity, added);
    }

    private static void CheckType(string layer, string name, NDarray mask)
    {
        if (mask.DType.IsInteger())
        {
            const string Advice = "For one that has 1 at each token to keep, pass mask == 0.";
            throw Errors.Type(
                $"{layer}: the {name} must be bool (True hides a key) or float (added to the scores), got {mask.DType.Name()}. {Advice}");
        }
    }

    /// <summary>The two masks, checked, with axes that broadcast to the scores.</summary>
    private IEnumerable<NDarray> Broadcastable(string layer, Shape scores)
    {
        var (batch, heads, queries, keys) = (scores[0], scores[1], scores[2], scores[3]);
        if (AttnMask is { } mask)
        {
            CheckType(layer, "attention mask", mask);
            Require(
                mask.Rank is 2 or 3 && mask.Shape[^2..] == scores[2..] && (mask.Rank == 2 || mask.Shape[0] == (long)batch * heads),
                $"{layer}: the attention mask must have the shape (queries, keys) = ({queries}, {keys}), or "
                + $"(batch * heads, queries, keys) = ({(long)batch * heads}, {queries}, {keys}), got {mask.Shape}.");
            yield return mask.Rank == 2 ? mask : mask.Reshape(scores);
        }

        if (KeyPaddingMask is { } padding)
        {
            CheckType(layer, "key padding mask", padding);
            Require(
                padding.Shape == [batch, keys],
                $"{layer}: the key padding mask must have the shape (batch, keys) = ({batch}, {keys}), got {padding.Shape}.");
            yield return padding.ExpandDims(new[] { 1, 2 });
        }
    }
}
