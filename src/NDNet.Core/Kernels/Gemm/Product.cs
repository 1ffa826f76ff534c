using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics;
using System.Runtime.Intrinsics.X86;

namespace NDNet.Kernels;

/// <summary>
/// Where the elements along one axis of a matrix lie, in bytes. The index may stand for up to three nested ones, such as
/// (image, row, column), which lets a product read an image's patches where they are.
/// </summary>
internal readonly unsafe record struct Offsets(long Outer, int MiddleCount = 1, long Middle = 0, int InnerCount = 1, long Inner = 0)
{
    public bool IsLinear => MiddleCount == 1 && InnerCount == 1;

    [MethodImpl(Kernel.Hot)]
    public void Fill(long* table, long start, int count)
    {
        if (IsLinear)
        {
            for (long i = 0, stride = Outer; i < count; i++)
            {
                table[i] = (start + i) * stride;
            }

            return;
        }

        var (line, inner) = Math.DivRem(start, InnerCount);
        var (outer, middle) = Math.DivRem(line, MiddleCount);
        for (int i = 0; i < count; inner = 0)
        {
            for (long offset = outer * Outer + middle * Middle + inner * Inner; inner < InnerCount && i < count; inner++, offset += Inner)
            {
                table[i++] = offset;
            }

            if (++middle == MiddleCount)
            {
                (middle, outer) = (0, outer + 1);
            }
        }
    }
}

/// <summary>The byte offsets of one product's operands within a batch of them.</summary>
internal readonly record struct BatchItem(long C, long A, long B, long Addend = 0);

/// <summary>
/// C = α·A·B + β·addend, then optionally a ReLU, for A of M×K and B of K×N, with none of the three sizes zero. The rows of C
/// and of the addend are contiguous. Operands: C, A, B and, if β is not zero, the addend. Strides are in bytes.
/// </summary>
internal sealed record Product(long M, long N, long K, Offsets ARows, Offsets ADepth, long BDepth, long BColumn, Offsets CRows)
{
    /// <summary>Sums over k are cut evenly into steps of at most this length.</summary>
    public const int MaxDepth = 384;

    /// <summary>The width of the vectors that products use. Some processors with AVX-512 do not report it as accelerated.</summary>
    public static int VectorBits => Avx512F.IsSupported ? 512 : Avx2.IsSupported && Fma.IsSupported ? 256 : 128;

    public double Alpha { get; init; } = 1;

    public double Beta { get; init; }

    /// <summary>Zero for a bias row.</summary>
    public long AddendRow { get; init; }

    public bool Relu { get; init; }

    /// <summary>Whether B is what <see cref="PackKernel{T}"/> made of it, for a matrix that is used many times.</summary>
    public bool IsPacked { get; init; }

    /// <summary>Set if B is the transpose of a narrow matrix. Its parts then follow the other operands, and there is no batch.</summary>
    public NarrowMatrix? Narrow { get; init; }

    public int NarrowOperand => Beta == 0 ? 3 : 4;

    /// <summary>Where an epilogue's operands begin.</summary>
    public int EpilogueOperand => NarrowOperand + (Narrow?.Parts ?? 0);

    public BatchItem[] Batch { get; init; } = [default];

    /// <summary>Cuts K into pieces, each with a result of its own, <see cref="PieceBytes"/> after the one before.</summary>
    public int Pieces { get; init; } = 1;

    public long PieceBytes { get; init; }

    /// <summary>The width of a panel of B.</summary>
    public static readonly int PanelBytes = VectorBits / 8 * VectorBits switch
    {
        512 => Simd512<float>.TileVectors,
        256 => Simd256<float>.TileVectors,
        _ => Simd128<float>.TileVectors,
    };

    public Kernel ToKernel<T>()
        where T : unmanaged, System.Numerics.IFloatingPointIeee754<T> =>
        DepthwiseKernel<T>.Suits(this) ? new DepthwiseKernel<T>(this)
        : DotKernel<T>.Suits(this) ? new DotKernel<T>(this)
        : ToRowKernel<T>();

    public RowKernel ToRowKernel<T>()
        where T : unmanaged, System.Numerics.IFloatingPointIeee754<T> => VectorBits switch
        {
            _ when OneRowKernel<T>.Suits(this) => new OneRowKernel<T>(this),
            512 => new GemmKernel<T, Vector512<T>, Simd512<T>>(this),
            256 => new GemmKernel<T, Vector256<T>, Simd256<T>>(this),
            _ => new GemmKernel<T, Vector128<T>, Simd128<T>>(this),
        };
}

/// <summary>A product that another kernel can run on some of its rows, on the calling thread.</summary>
internal abstract unsafe class RowKernel : Kernel
{
    public sealed override int? Outputs => 1;

    public abstract void RunRows(byte** operands, long top, long bottom);
}
