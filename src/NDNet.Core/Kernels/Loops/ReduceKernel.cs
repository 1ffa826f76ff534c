using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>An associative function that can fold an axis.</summary>
internal interface IReduction : IBinary
{
    static abstract T Identity<T>()
        where T : unmanaged, INumber<T>, IMinMaxValue<T>;
}

/// <summary>
/// Folds the middle axis of a contiguous (outer, length, inner) block, pairwise, so that rounding error grows with the
/// logarithm of the length. That axis is cut into pieces of a length that the caller chooses from the sizes alone.
/// Operands: the result of shape (outer, pieces, inner), the input.
/// </summary>
internal sealed unsafe class ReduceKernel<T, TFold>(long outer, long length, long inner, long pieceLength) : Kernel, IRowwise
    where T : unmanaged, INumber<T>, IMinMaxValue<T>
    where TFold : IReduction
{
    private const int LeafRows = 32;
    private const int LeafVectors = 128;
    private const int BandWidth = 2048;

    private readonly long _pieces = CeilDiv(length, pieceLength);

    public override int? Outputs => 1;

    /// <summary>Each piece is a row, unless a short one lies between others.</summary>
    public long Rows => outer == 1 || length % pieceLength == 0 ? outer * _pieces : 0;

    public long Work => outer * length * inner;

    private long Bands => CeilDiv(inner, BandWidth);

    public long RowBytes(int operand) => (operand == 0 ? 1 : pieceLength) * inner * sizeof(T);

    public long Bytes(int operand) => outer * (operand == 0 ? _pieces : length) * inner * sizeof(T);

    public override int Parts(int threads) => PartsFor(Work, outer * _pieces * Bands, threads);

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        var (first, last) = Share(outer * _pieces * Bands, part, parts);
        RunBands(operands, first, last);
    }

    [MethodImpl(Hot)]
    public void RunRows(byte** operands, long first, long last) => RunBands(operands, first * Bands, last * Bands);

    /// <summary>Each band of each piece is a unit of work.</summary>
    [MethodImpl(Hot)]
    private void RunBands(byte** operands, long first, long last)
    {
        long pieces = _pieces;
        T* result = (T*)operands[0], input = (T*)operands[1];
        if (inner == 1 && pieces == 1)
        {
            for (long row = first; row < last; row++)
            {
                result[row] = Fold(input + row * length, length);
            }

            return;
        }

        // One band of partial results for each level of the pairwise tree.
        T* levels = Scratch.Get<T>(BandWidth * (BitOperations.Log2((ulong)length) + 1));
        for (long unit = first; unit < last; unit++)
        {
            var (row, band) = Math.DivRem(unit, Bands);
            long start = row % pieces * pieceLength, end = Math.Min(start + pieceLength, length);
            T* from = input + (row / pieces * length + start) * inner + band * BandWidth;
            T* to = result + row * inner + band * BandWidth;
            if (inner == 1)
            {
                *to = Fold(from, end - start);
                continue;
            }

            int width = (int)Math.Min(BandWidth, inner - band * BandWidth);
            FoldRows(levels, from, end - start, width);
            Buffer.MemoryCopy(levels, to, width * sizeof(T), width * sizeof(T));
        }
    }

    /// <summary>Folds <paramref name="count"/> contiguous elements.</summary>
    [MethodImpl(Hot)]
    public static T Fold(T* x, long count)
    {
        Vector<T> lanes = FoldToLanes(x, count), total = lanes;
        for (int lane = 1; lane < Math.Min(Vector<T>.Count, count); lane++)
        {
            total = TFold.Apply(total, new Vector<T>(lanes[lane]));
        }

        return total.ToScalar();
    }

    [MethodImpl(Hot)]
    private static Vector<T> FoldToLanes(T* x, long count)
    {
        int width = Vector<T>.Count;
        if (count > LeafVectors * width)
        {
            long half = count / 2 & -(4 * width);
            return TFold.Apply(FoldToLanes(x, half), FoldToLanes(x + half, count - half));
        }

        Vector<T> identity = new(TFold.Identity<T>()), a = identity, b = identity, c = identity, d = identity;
        for (; count >= 4 * width; count -= 4 * width, x += 4 * width)
        {
            a = TFold.Apply(a, Vector.Load(x));
            b = TFold.Apply(b, Vector.Load(x + width));
            c = TFold.Apply(c, Vector.Load(x + 2 * width));
            d = TFold.Apply(d, Vector.Load(x + 3 * width));
        }

        for (; count > 0; count -= width, x += width)
        {
            a = TFold.Apply(a, count >= width ? Vector.Load(x) : Lanes.Load(x, count, identity));
        }

        return TFold.Apply(TFold.Apply(a, b), TFold.Apply(c, d));
    }

    /// <summary>Leaves the result in the first band of <paramref name="sum"/>, and may overwrite the bands after it.</summary>
    [MethodImpl(Hot)]
    private void FoldRows(T* sum, T* x, long rows, int width)
    {
        if (rows > LeafRows)
        {
            FoldRows(sum, x, rows / 2, width);
            FoldRows(sum + BandWidth, x + rows / 2 * inner, rows - rows / 2, width);
            for (int j = 0; j < width; j += Vector<T>.Count)
            {
                TFold.Apply(Vector.Load(sum + j), Vector.Load(sum + BandWidth + j)).Store(sum + j);
            }

            return;
        }

        Vector<T> identity = new(TFold.Identity<T>());
        long step = inner, row = 0;
        for (int j = 0; j < width; j += Vector<T>.Count)
        {
            identity.Store(sum + j);
        }

        for (; row + 4 <= rows; row += 4, x += 4 * step)
        {
            Lanes.Each<T, FourRows>(width, new(sum, x, step));
        }

        for (; row < rows; row++, x += step)
        {
            for (int j = 0; j < width; j += Vector<T>.Count)
            {
                TFold.Apply(Vector.Load(sum + j), Lanes.Load(x + j, width - j)).Store(sum + j);
            }
        }
    }

    private readonly struct FourRows(T* sum, T* x, long step) : IVectorBody
    {
        [MethodImpl(Inline)]
        public void Step(long at, long n)
        {
            Vector<T> upper = TFold.Apply(Lanes.Load(x + at, n), Lanes.Load(x + step + at, n));
            Vector<T> lower = TFold.Apply(Lanes.Load(x + 2 * step + at, n), Lanes.Load(x + 3 * step + at, n));
            TFold.Apply(Vector.Load(sum + at), TFold.Apply(upper, lower)).Store(sum + at);
        }
    }
}

/// <summary>The first position of each row's largest or smallest element; a NaN wins. Operands: int64 result, input.</summary>
internal sealed unsafe class ArgExtremeKernel<T, TFold>(long rows, long length) : Kernel
    where T : unmanaged, INumber<T>, IMinMaxValue<T>
    where TFold : IReduction
{
    public override int Parts(int threads) => PartsFor(2 * rows * length, rows, threads);

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        var (first, last) = Share(rows, part, parts);
        for (long row = first; row < last; row++)
        {
            T* x = (T*)operands[1] + row * length;
            T best = ReduceKernel<T, TFold>.Fold(x, length);
            long at = 0;
            while (at < length - 1 && x[at] != best && !T.IsNaN(x[at]))
            {
                at++;
            }

            ((long*)operands[0])[row] = at;
        }
    }
}
