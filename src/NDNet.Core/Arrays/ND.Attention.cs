using System.Numerics;
using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet;

/// <summary>The settings of <see cref="ND.ScaledDotProductAttention(NDarray, NDarray, NDarray, AttentionOptions?)"/>.</summary>
public sealed record AttentionOptions
{
    /// <summary>
    /// Broadcasts to the scores, (…, heads, queries, keys). A bool mask keeps the keys where it is true, and a float one is added.
    /// </summary>
    public NDarray? AttnMask { get; init; }

    /// <summary>The share of the weights to drop, whatever a layer's mode.</summary>
    public double DropoutP { get; init; }

    /// <summary>Whether query i sees only the keys up to i. A mask may hide more of them.</summary>
    public bool IsCausal { get; init; }

    /// <summary>The factor of the scores; by default 1 / √features.</summary>
    public double? Scale { get; init; }

    /// <summary>Whether the keys and values may have fewer heads, each shared by consecutive query heads.</summary>
    public bool EnableGqa { get; init; }

    /// <summary>
    /// Integers for the axes before the heads, usually (batch,), or one for all: how many keys of each batch row exist. The rest of
    /// the keys and values are never read, so a KV cache costs only what it holds. Any number is safe, and none is refused.
    /// </summary>
    internal NDarray? KeyLengths { get; init; }

    /// <summary>
    /// Integers shaped as <see cref="KeyLengths"/>: the position among the keys of each batch row's first query. Under
    /// <see cref="IsCausal"/> query i sees the keys up to offset + i, and no key past the last query's is read.
    /// </summary>
    internal NDarray? QueryOffsets { get; init; }

    /// <summary>A layer passes its mode, and always its <see cref="DropoutP"/>, so that one saved graph serves both modes.</summary>
    internal bool Training { get; init; } = true;
}

public static partial class ND
{
    /// <summary>
    /// softmax(query·keyᵀ·scale + mask)·value. Memory grows in line with the lengths, in the backward pass too. A query that sees no
    /// key gives zeros.
    /// </summary>
    /// <param name="query">(…, heads, queries, features). The axes before the last two are optional, and broadcast.</param>
    /// <param name="key">(…, heads, keys, features).</param>
    /// <param name="value">(…, heads, keys, value features).</param>
    /// <param name="options">Masks, dropout, the scale and grouped heads.</param>
    /// <returns>(…, heads, queries, value features).</returns>
    public static NDarray ScaledDotProductAttention(NDarray query, NDarray key, NDarray value, AttentionOptions? options = null)
    {
        options ??= new();
        DType dtype = Promotion.Float(Promotion.Common(query, key, value));
        List<Value> inputs = [.. Promotion.To(dtype, query, key, Promotion.Given(value))];
        if (options.AttnMask is { } mask)
        {
            inputs.Add(Promotion.To(mask.DType.IsFloat() ? dtype : mask.DType, mask));
        }

        foreach (NDarray? counts in (ReadOnlySpan<NDarray?>)[options.KeyLengths, options.QueryOffsets])
        {
            if (counts is not null)
            {
                inputs.Add(Promotion.To(counts.DType.IsInteger() ? DType.Int64 : counts.DType, counts));
            }
        }

        // Without dropout the mode is left out, so that both modes record one graph.
        bool hasDropout = options.DropoutP != 0;
        var attributes = new Attributes(
            ("causal", options.IsCausal), ("scale", options.Scale), ("grouped", options.EnableGqa),
            ("p", hasDropout ? options.DropoutP : null), ("training", hasDropout ? options.Training : null),
            ("has_mask", options.AttnMask is not null), ("has_key_lengths", options.KeyLengths is not null),
            ("has_query_offsets", options.QueryOffsets is not null));
        return NDarray.Apply(AttentionOps.Attention, attributes, [.. inputs]);
    }

    /// <inheritdoc cref="ScaledDotProductAttention(NDarray, NDarray, NDarray, AttentionOptions?)"/>
    public static NDarray<T> ScaledDotProductAttention<T>(
        NDarray<T> query, NDarray<T> key, NDarray<T> value, AttentionOptions? options = null)
        where T : unmanaged, IFloatingPoint<T> => ScaledDotProductAttention((NDarray)query, key, value, options).As<T>();
}
