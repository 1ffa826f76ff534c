using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics;

namespace NDNet.Kernels;

/// <summary>The strides of a (batch, heads, rows, columns) array, in bytes.</summary>
internal readonly unsafe record struct HeadStrides(long Batch, long Head, long Row, long Column)
{
    [MethodImpl(Kernel.Inline)]
    public byte* At(byte* start, long batch, long head, long row = 0) => start + batch * Batch + head * Head + row * Row;
}

internal enum MaskKind
{
    None,
    Bool,
    Additive,
}

/// <summary>The operands that every attention kernel reads, in this order. One that the problem lacks may point anywhere.</summary>
internal unsafe struct AttentionInputs
{
#pragma warning disable CS0649 // Laid over a kernel's table of operands.
    public byte* Query;
    public byte* Key;
    public byte* Value;
    public byte* Mask;
    public long* KeyLengths;
    public long* QueryOffsets;
    public Draw* Draw;
#pragma warning restore CS0649
}

/// <summary>
/// The sizes, strides and settings of one use of attention. The rows of all arrays but the mask are contiguous. The statistics are
/// a dense (batch, heads, 2, queries) array: each query's largest score, and 1 / Σ exp(score − largest), or 0 if it sees no key.
/// </summary>
internal sealed unsafe record AttentionProblem(int Batch, int Heads, int KeyHeads, int Queries, int Keys, int Features, int ValueFeatures)
{
    public required HeadStrides Query { get; init; }

    public required HeadStrides Key { get; init; }

    public required HeadStrides Value { get; init; }

    public required HeadStrides Output { get; init; }

    public required HeadStrides Mask { get; init; }

    public required MaskKind MaskKind { get; init; }

    public required bool HasKeyLengths { get; init; }

    public required bool HasQueryOffsets { get; init; }

    public required bool IsCausal { get; init; }

    public required double Scale { get; init; }

    /// <summary>Null if nothing is dropped.</summary>
    public required AttentionDropout? Dropout { get; init; }

    /// <summary>How many query heads share a key head.</summary>
    public int Group => Heads / KeyHeads;

    /// <summary>In the units of <see cref="Kernel.PartsFor"/>.</summary>
    public long Work => (long)Math.Min((double)Batch * Heads * Queries * Keys * (Features + ValueFeatures + 16) / 8, 1L << 60);

    /// <summary>The position among the keys of a batch row's first query.</summary>
    [MethodImpl(Kernel.Inline)]
    public long OffsetOf(AttentionInputs* inputs, long batch) =>
        HasQueryOffsets ? Math.Clamp(inputs->QueryOffsets[batch], -Queries, Keys) : 0;

    /// <summary>How many keys, from the first on, any of a head's queries up to <paramref name="lastQuery"/> may see.</summary>
    [MethodImpl(Kernel.Hot)]
    public int KeysSeen(AttentionInputs* inputs, long batch, long head, long lastQuery)
    {
        long count = HasKeyLengths ? Math.Clamp(inputs->KeyLengths[batch], 0, Keys) : Keys;
        if (IsCausal)
        {
            count = Math.Clamp(OffsetOf(inputs, batch) + lastQuery + 1, 0, count);
        }

        if (MaskKind == MaskKind.Bool && Mask.Row == 0)
        {
            byte* keeps = Mask.At(inputs->Mask, batch, head);
            while (count > 0 && keeps[(count - 1) * Mask.Column] == 0)
            {
                count--;
            }
        }

        return (int)count;
    }

    /// <summary>Where a head's largest scores lie among the statistics. Its reciprocal sums follow them.</summary>
    public long StatisticsOf(long batch, long head) => (batch * Heads + head) * 2 * Queries;

    public Kernel ToKernel<T>()
        where T : unmanaged, IFloatingPointIeee754<T>, IMinMaxValue<T> => Product.VectorBits switch
        {
            512 => ToKernel<T, Vector512<T>, Simd512<T>>(),
            256 => ToKernel<T, Vector256<T>, Simd256<T>>(),
            _ => ToKernel<T, Vector128<T>, Simd128<T>>(),
        };

    public Kernel ToBackwardKernel<T>(AttentionGradients gradients)
        where T : unmanaged, IFloatingPointIeee754<T>, IMinMaxValue<T> => Product.VectorBits switch
        {
            512 => new AttentionBackwardKernel<T, Vector512<T>, Simd512<T>>(this, gradients),
            256 => new AttentionBackwardKernel<T, Vector256<T>, Simd256<T>>(this, gradients),
            _ => new AttentionBackwardKernel<T, Vector128<T>, Simd128<T>>(this, gradients),
        };

    private Kernel ToKernel<T, TVector, TSimd>()
        where T : unmanaged, IFloatingPointIeee754<T>, IMinMaxValue<T>
        where TVector : unmanaged
        where TSimd : ISoftmaxSimd<T, TVector> => FewQueriesKernel<T, TVector, TSimd>.Suits(this)
            ? new FewQueriesKernel<T, TVector, TSimd>(this)
            : new AttentionKernel<T, TVector, TSimd>(this);
}
