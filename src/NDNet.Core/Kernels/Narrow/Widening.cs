using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>How the codes of one <see cref="NarrowForm"/> become float32. Loops take them in pairs, which always share a word.</summary>
internal unsafe interface IWidening
{
    static abstract int Log2CodesInWord { get; }

    /// <summary>The values of element k, which is even, or of the next one, from the words that hold both.</summary>
    static abstract Vector<float> Widen(Vector<uint> words, int k, bool isNext, NarrowRows* rows);
}

/// <summary>Turns parts of a <see cref="NarrowMatrix"/> into float32.</summary>
internal static unsafe class Widening
{
    /// <summary>How many bytes ahead the codes are asked for.</summary>
    public const int Ahead = 1024;

    /// <summary>
    /// Writes elements <paramref name="start"/> to <paramref name="end"/> of some rows, transposed: the rows lie side by side, and
    /// each element <paramref name="step"/> floats after the last. The rows are whole vectors, and may end in the last panel's padding.
    /// </summary>
    public static void Transposed(NarrowMatrix matrix, byte** parts, float* to, long step, long top, long rows, long start, long end)
    {
        delegate*<NarrowMatrix, byte**, float*, long, long, long, long, void> widen = matrix.Form switch
        {
            NarrowForm.Float16 => &WidenRows<Float16>,
            NarrowForm.BFloat16 => &WidenRows<BFloat16>,
            NarrowForm.Int8 => &WidenRows<Int8>,
            _ => &WidenRows<Int4>,
        };
        for (long row = 0; row < rows; row += Vector<float>.Count)
        {
            widen(matrix, parts, to + row, step, top + row, start, end);
        }
    }

    /// <summary>How far the words that hold element k lie from a row's first.</summary>
    [MethodImpl(Kernel.Inline)]
    public static long OffsetOf<TForm>(long k)
        where TForm : IWidening => (k >> TForm.Log2CodesInWord) * NarrowMatrix.LineBytes;

    [MethodImpl(Kernel.Hot)]
    private static void WidenRows<TForm>(NarrowMatrix matrix, byte** parts, float* to, long step, long top, long start, long end)
        where TForm : IWidening
    {
        NarrowRows rows;
        for (long block = start / matrix.Block, stop; start < end; block++, to += (stop - start) * step, start = stop)
        {
            matrix.Locate(&rows, parts, top, block);
            stop = Math.Min(end, (block + 1) * matrix.Block);
            WidenBlock<TForm>(&rows, to, step, start, stop);
        }
    }

    [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
    private static void WidenBlock<TForm>(NarrowRows* rows, float* to, long step, long start, long end)
        where TForm : IWidening
    {
        byte* codes = rows->Words;
        to -= (start & 1) * step;
        for (long k = start & -2; k < end; k += 2, to += 2 * step)
        {
            Lanes.Prefetch(codes + OffsetOf<TForm>(k) + Ahead);
            Vector<uint> words = Vector.Load((uint*)(codes + OffsetOf<TForm>(k)));
            if (k >= start)
            {
                TForm.Widen(words, (int)k, isNext: false, rows).Store(to);
            }

            if (k + 1 < end)
            {
                TForm.Widen(words, (int)k, isNext: true, rows).Store(to + step);
            }
        }
    }

    /// <summary>One half of each word, as the upper half. The lower half is zero.</summary>
    [MethodImpl(Kernel.Inline)]
    private static Vector<uint> Half(Vector<uint> words, bool isNext) => isNext ? words & new Vector<uint>(0xFFFF_0000) : words << 16;

    /// <summary>The values of the codes in one byte of each word, or of those in the next byte.</summary>
    [MethodImpl(Kernel.Inline)]
    private static Vector<float> Scale(Vector<uint> words, int bit, bool isNext, uint mask, NarrowRows* rows)
    {
        Vector<uint> codes = (words >> (isNext ? bit + 8 : bit)) & new Vector<uint>(mask);
        return (Vector.ConvertToSingle(codes.As<uint, int>()) - rows->ZeroPoints) * rows->Scales;
    }

    /// <summary>.NET has no instruction for this. No step makes a subnormal float32, which some processors are slow with.</summary>
    public readonly struct Float16 : IWidening
    {
        private const float Rebias = 1.92592994e-34f;
        private const float SmallestNormal = 6.10351562e-5f;

        public static int Log2CodesInWord => 1;

        [MethodImpl(Kernel.Inline)]
        public static Vector<float> Widen(Vector<uint> words, int k, bool isNext, NarrowRows* rows)
        {
            // Three ones before the exponent keep infinity and NaN what they are, and make all else 2¹¹² times too large.
            Vector<uint> half = Half(words, isNext);
            Vector<float> large = ((half >> 3) | new Vector<uint>(0x7000_0000)).As<uint, float>();

            // A subnormal has been read with a leading one and half its exponent. Undoing that gives the smaller number only for those.
            Vector<float> subnormal = Lanes.MultiplyAdd(large, new(2 * Rebias), new(-SmallestNormal));
            Vector<float> size = Vector.MinNative(large * Rebias, subnormal);
            return size | (half & new Vector<uint>(0x8000_0000)).As<uint, float>();
        }
    }

    public readonly struct BFloat16 : IWidening
    {
        public static int Log2CodesInWord => 1;

        [MethodImpl(Kernel.Inline)]
        public static Vector<float> Widen(Vector<uint> words, int k, bool isNext, NarrowRows* rows) =>
            Half(words, isNext).As<uint, float>();
    }

    public readonly struct Int8 : IWidening
    {
        public static int Log2CodesInWord => 2;

        [MethodImpl(Kernel.Inline)]
        public static Vector<float> Widen(Vector<uint> words, int k, bool isNext, NarrowRows* rows) =>
            Scale(words, (k & 2) * 8, isNext, 0xFF, rows);
    }

    /// <summary>The low halves of a word's bytes hold four codes, and the high halves the next four.</summary>
    public readonly struct Int4 : IWidening
    {
        public static int Log2CodesInWord => 3;

        [MethodImpl(Kernel.Inline)]
        public static Vector<float> Widen(Vector<uint> words, int k, bool isNext, NarrowRows* rows) =>
            Scale(words, (k & 2) * 8 + (k & 4), isNext, 0xF, rows);
    }
}

/// <summary>A whole matrix as float32 of shape (depth, rows), with the rows padded to whole panels. Operands: result, parts.</summary>
internal sealed unsafe class DequantizeKernel(NarrowMatrix matrix) : Kernel
{
    /// <summary>This many rows of the result are finished together, so that their pages and lines stay in the caches.</summary>
    private const int Band = 32;

    public override int? Outputs => 1;

    public override int Parts(int threads) => PartsFor(matrix.Rows * matrix.Depth, matrix.Panels, threads);

    public override void Run(byte** operands, int part, int parts)
    {
        const int Height = NarrowMatrix.PanelRows;
        var (first, last) = Share(matrix.Panels, part, parts);
        long width = matrix.Panels * Height;
        for (long k = 0; k < matrix.Depth; k += Band)
        {
            float* to = (float*)operands[0] + k * width + first * Height;
            Widening.Transposed(
                matrix, operands + 1, to, width, first * Height, (last - first) * Height, k, Math.Min(k + Band, matrix.Depth));
        }
    }
}

/// <summary>Some rows of a matrix as float32. Operands: result, the rows' int64 indices, which have been checked, and parts.</summary>
internal sealed unsafe class NarrowLookupKernel(NarrowMatrix matrix, long count) : Kernel
{
    private const int Piece = 256;

    public override int? Outputs => 1;

    public override int Parts(int threads) => PartsFor(4 * count * matrix.Depth, count, threads);

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        int lanes = Vector<float>.Count;
        float* neighbours = stackalloc float[Piece * lanes];
        var (first, last) = Share(count, part, parts);
        for (long i = first; i < last; i++)
        {
            long row = ((long*)operands[1])[i];
            for (long k = 0; k < matrix.Depth; k += Piece)
            {
                long length = Math.Min(Piece, matrix.Depth - k);
                Widening.Transposed(matrix, operands + 2, neighbours, lanes, row & -lanes, lanes, k, k + length);
                float* to = (float*)operands[0] + i * matrix.Depth + k;
                Mover.Row(sizeof(float), (byte*)to, sizeof(float), (byte*)(neighbours + row % lanes), lanes * sizeof(float), length);
            }
        }
    }
}
