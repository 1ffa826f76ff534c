using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics;
using System.Runtime.Intrinsics.X86;

namespace NDNet.Kernels;

/// <summary>Moves elements without looking at them, so only their size matters. Strides are in bytes.</summary>
internal static unsafe class Mover
{
    [MethodImpl(Kernel.Inline)]
    public static void One(int size, byte* to, byte* from)
    {
        switch (size)
        {
            case 1: *to = *from; break;
            case 2: *(ushort*)to = *(ushort*)from; break;
            case 4: *(uint*)to = *(uint*)from; break;
            default: *(ulong*)to = *(ulong*)from; break;
        }
    }

    [MethodImpl(Kernel.Hot)]
    public static void Row(int size, byte* to, long toStride, byte* from, long fromStride, long count)
    {
        if (toStride == size && fromStride == size)
        {
            Buffer.MemoryCopy(from, to, count * size, count * size);
            return;
        }

        switch (size)
        {
            case 1: Row<byte>(to, toStride, from, fromStride, count); break;
            case 2: Row<ushort>(to, toStride, from, fromStride, count); break;
            case 4: Row<uint>(to, toStride, from, fromStride, count); break;
            default: Row<ulong>(to, toStride, from, fromStride, count); break;
        }
    }

    /// <summary>to[j][i] = from[i][j], where each side's rows are contiguous and lie the given stride apart.</summary>
    [MethodImpl(Kernel.Hot)]
    public static void Transpose(int size, byte* to, long toStride, byte* from, long fromStride, long rows, long columns)
    {
        int tile = Avx.IsSupported && size >= 4 ? 32 / size : 0;
        long tiledRows = tile == 0 ? 0 : rows / tile * tile, tiledColumns = tiledRows == 0 ? 0 : columns / tile * tile;
        for (long i = 0; i < tiledRows; i += tile)
        {
            for (long j = 0; j < tiledColumns; j += tile)
            {
                byte* target = to + j * toStride + i * size, source = from + i * fromStride + j * size;
                if (size == 4)
                {
                    Transpose8By4(target, toStride, source, fromStride);
                    Transpose8By4(target + 4 * toStride, toStride, source + 16, fromStride);
                }
                else
                {
                    Transpose4By2(target, toStride, source, fromStride);
                    Transpose4By2(target + 2 * toStride, toStride, source + 16, fromStride);
                }
            }
        }

        for (long i = tiledRows; i < rows && tiledColumns > 0; i++)
        {
            Row(size, to + i * size, toStride, from + i * fromStride, size, tiledColumns);
        }

        for (long j = tiledColumns; j < columns; j++)
        {
            Row(size, to + j * toStride, size, from + j * size, fromStride, rows);
        }
    }

    [MethodImpl(Kernel.Inline)]
    private static void Row<T>(byte* to, long toStride, byte* from, long fromStride, long count)
        where T : unmanaged
    {
        if (fromStride == 0 && toStride == sizeof(T))
        {
            var fill = new Vector<T>(*(T*)from);
            for (; count >= Vector<T>.Count; count -= Vector<T>.Count, to += sizeof(Vector<T>))
            {
                fill.Store((T*)to);
            }
        }

        for (; count > 0; count--, to += toStride, from += fromStride)
        {
            *(T*)to = *(T*)from;
        }
    }

    [MethodImpl(Kernel.Inline)]
    private static Vector256<float> Halves(byte* low, long apart) =>
        Avx.InsertVector128(Vector128.Load((float*)low).ToVector256Unsafe(), Vector128.Load((float*)(low + apart)), 1);

    [MethodImpl(Kernel.Inline)]
    private static void Transpose8By4(byte* to, long toStride, byte* from, long fromStride)
    {
        Vector256<float> r0 = Halves(from, 4 * fromStride), r1 = Halves(from + fromStride, 4 * fromStride);
        Vector256<float> r2 = Halves(from + 2 * fromStride, 4 * fromStride), r3 = Halves(from + 3 * fromStride, 4 * fromStride);
        Vector256<float> low01 = Avx.UnpackLow(r0, r1), high01 = Avx.UnpackHigh(r0, r1);
        Vector256<float> low23 = Avx.UnpackLow(r2, r3), high23 = Avx.UnpackHigh(r2, r3);
        Avx.Store((float*)to, Avx.Shuffle(low01, low23, 0x44));
        Avx.Store((float*)(to + toStride), Avx.Shuffle(low01, low23, 0xEE));
        Avx.Store((float*)(to + 2 * toStride), Avx.Shuffle(high01, high23, 0x44));
        Avx.Store((float*)(to + 3 * toStride), Avx.Shuffle(high01, high23, 0xEE));
    }

    [MethodImpl(Kernel.Inline)]
    private static void Transpose4By2(byte* to, long toStride, byte* from, long fromStride)
    {
        Vector256<double> r0 = Halves(from, 2 * fromStride).AsDouble(), r1 = Halves(from + fromStride, 2 * fromStride).AsDouble();
        Avx.Store((double*)to, Avx.UnpackLow(r0, r1));
        Avx.Store((double*)(to + toStride), Avx.UnpackHigh(r0, r1));
    }
}

/// <summary>Copies each row of a walk over two operands: to, from.</summary>
internal readonly unsafe struct RowMover(int size, long toStride, long fromStride) : IRowBody
{
    public void Row(byte** at, long count) => Mover.Row(size, at[0], toStride, at[1], fromStride, count);
}
