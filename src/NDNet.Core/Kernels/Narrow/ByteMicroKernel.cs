using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>Two vectors of a <see cref="NarrowMatrix"/>'s rows, and how the <see cref="ByteRows"/> that they multiply lie.</summary>
internal unsafe struct ByteTile
{
    /// <summary>The first vector's. Scales and zero points are null if there are none.</summary>
    public byte* Codes, ZeroPoints;
    public float* Scales;

    /// <summary>How much further the second vector's codes lie, and its scales and zero points.</summary>
    public long SecondCodes, SecondScales;

    public long Depth, Block, RowBytes;

    /// <summary>Memory that is asked for on the way, <see cref="AheadStep"/> bytes further for each eight inputs.</summary>
    public byte* Ahead;
    public long AheadStep;
}

/// <summary>
/// The loop in which the time of an integer product goes, for every processor. A block's sums are exact integers, and are added to
/// the result in the order of k, whatever tile they are in.
/// </summary>
internal static unsafe class ByteMicroKernel<TVector, TSimd, TDot>
    where TVector : unmanaged
    where TSimd : ISimd<float, TVector>
    where TDot : IByteDot<TVector>
{
    /// <summary>How many bytes ahead a single row asks for the codes. It does little else than wait for them.</summary>
    private const int RowAhead = 1024;

    /// <summary>Adds the products of some rows to their two vectors each of <paramref name="sums"/>.</summary>
    [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
    public static void Run<TCodesInByte>(ByteTile* tile, byte* a, TVector* sums, long rows)
        where TCodesInByte : ICount
    {
        for (long height; rows > 0; rows -= height, a += height * tile->RowBytes, sums += 2 * height)
        {
            // One row alone is the slowest strip, so none is left over.
            height = rows == TDot.TileRows + 1 ? 2 : Math.Min(rows, TDot.TileRows);
            switch (height)
            {
                case 4: Multiply<Four, TCodesInByte>(tile, a, sums); break;
                case 3: Multiply<Three, TCodesInByte>(tile, a, sums); break;
                case 2: Multiply<Two, TCodesInByte>(tile, a, sums); break;
                default: Multiply<One, TCodesInByte>(tile, a, sums); break;
            }
        }
    }

    [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
    private static void Multiply<TRows, TCodesInByte>(ByteTile* tile, byte* a, TVector* sums)
        where TRows : ICount
        where TCodesInByte : ICount
    {
        const int Line = NarrowMatrix.LineBytes;
        byte* codes = tile->Codes, ahead = tile->Ahead;
        long second = tile->SecondCodes, apart = tile->RowBytes, aheadStep = tile->AheadStep;
        for (long left = tile->Depth; left > 0; left -= tile->Block)
        {
            byte* header = a;
            TVector c00 = Start<TRows>(0, a), c01 = c00, c10 = Start<TRows>(1, a + apart), c11 = c10;
            TVector c20 = Start<TRows>(2, a + 2 * apart), c21 = c20, c30 = Start<TRows>(3, a + 3 * apart), c31 = c30;
            a += sizeof(BlockHeader);
            byte* end = a + Math.Min(left, tile->Block);
            do
            {
                if (TRows.Value > 1)
                {
                    Lanes.Prefetch(ahead);
                    ahead += aheadStep;
                }
                else
                {
                    Lanes.Prefetch(codes + RowAhead);
                    if (TCodesInByte.Value == 1) { Lanes.Prefetch(codes + second + RowAhead + Line); }
                }

                TVector w00 = *(TVector*)codes, w10 = *(TVector*)(codes + second), w01, w11;
                if (TCodesInByte.Value == 1)
                {
                    w01 = *(TVector*)(codes + Line);
                    w11 = *(TVector*)(codes + second + Line);
                }
                else
                {
                    w01 = TDot.Nibbles(w00, 4);
                    w11 = TDot.Nibbles(w10, 4);
                    w00 = TDot.Nibbles(w00, 0);
                    w10 = TDot.Nibbles(w10, 0);
                }

                Accumulate<TRows>(0, a, w00, w01, w10, w11, ref c00, ref c01);
                Accumulate<TRows>(1, a + apart, w00, w01, w10, w11, ref c10, ref c11);
                Accumulate<TRows>(2, a + 2 * apart, w00, w01, w10, w11, ref c20, ref c21);
                Accumulate<TRows>(3, a + 3 * apart, w00, w01, w10, w11, ref c30, ref c31);
                codes += 2 * Line / TCodesInByte.Value;
                a += NarrowMatrix.DepthUnit;
            }
            while (a < end);

            long at = ((BlockHeader*)header)->ScaleIndex;
            if (tile->ZeroPoints is not null)
            {
                TVector z0 = TDot.LoadBytes(tile->ZeroPoints + at), z1 = TDot.LoadBytes(tile->ZeroPoints + at + tile->SecondScales);
                Center<TRows>(0, header, z0, z1, ref c00, ref c01);
                Center<TRows>(1, header + apart, z0, z1, ref c10, ref c11);
                Center<TRows>(2, header + 2 * apart, z0, z1, ref c20, ref c21);
                Center<TRows>(3, header + 3 * apart, z0, z1, ref c30, ref c31);
            }

            if (tile->Scales is not null)
            {
                TVector s0 = *(TVector*)(tile->Scales + at), s1 = *(TVector*)(tile->Scales + at + tile->SecondScales);
                AddScaled<TRows>(0, header, sums, s0, s1, c00, c01);
                AddScaled<TRows>(1, header + apart, sums, s0, s1, c10, c11);
                AddScaled<TRows>(2, header + 2 * apart, sums, s0, s1, c20, c21);
                AddScaled<TRows>(3, header + 3 * apart, sums, s0, s1, c30, c31);
            }
            else
            {
                AddExactly<TRows>(0, header, sums, c00, c01);
                AddExactly<TRows>(1, header + apart, sums, c10, c11);
                AddExactly<TRows>(2, header + 2 * apart, sums, c20, c21);
                AddExactly<TRows>(3, header + 3 * apart, sums, c30, c31);
            }
        }

        tile->Ahead = ahead;
    }

    /// <summary>Four bytes in every lane.</summary>
    [MethodImpl(Kernel.Inline)]
    private static TVector Broadcast(void* word) => TSimd.Broadcast(*(float*)word);

    [MethodImpl(Kernel.Inline)]
    private static TVector Start<TRows>(int row, byte* header)
        where TRows : ICount => row < TRows.Value ? Broadcast(&((BlockHeader*)header)->Start) : default;

    [MethodImpl(Kernel.Inline)]
    private static void Accumulate<TRows>(
        int row, byte* a, TVector w00, TVector w01, TVector w10, TVector w11, ref TVector c0, ref TVector c1)
        where TRows : ICount
    {
        if (row < TRows.Value)
        {
            TVector x0 = Broadcast(a), x1 = Broadcast(a + sizeof(uint));
            c0 = TDot.Dot(c0, w00, x0, w01, x1);
            c1 = TDot.Dot(c1, w10, x0, w11, x1);
        }
    }

    [MethodImpl(Kernel.Inline)]
    private static void Center<TRows>(int row, byte* header, TVector z0, TVector z1, ref TVector c0, ref TVector c1)
        where TRows : ICount
    {
        if (row < TRows.Value)
        {
            TVector negatedSum = Broadcast(&((BlockHeader*)header)->NegatedSum);
            c0 = TDot.MultiplyAddIntegers(z0, negatedSum, c0);
            c1 = TDot.MultiplyAddIntegers(z1, negatedSum, c1);
        }
    }

    [MethodImpl(Kernel.Inline)]
    private static void AddScaled<TRows>(int row, byte* header, TVector* sums, TVector s0, TVector s1, TVector c0, TVector c1)
        where TRows : ICount
    {
        if (row < TRows.Value)
        {
            TVector scale = Broadcast(&((BlockHeader*)header)->Scale);
            sums[2 * row] = TSimd.MultiplyAdd(TDot.ToFloats(c0), TSimd.Multiply(scale, s0), sums[2 * row]);
            sums[2 * row + 1] = TSimd.MultiplyAdd(TDot.ToFloats(c1), TSimd.Multiply(scale, s1), sums[2 * row + 1]);
        }
    }

    [MethodImpl(Kernel.Inline)]
    private static void AddExactly<TRows>(int row, byte* header, TVector* sums, TVector c0, TVector c1)
        where TRows : ICount
    {
        if (row < TRows.Value)
        {
            TVector factor = Broadcast(&((BlockHeader*)header)->Scale);
            sums[2 * row] = TDot.MultiplyAddIntegers(c0, factor, sums[2 * row]);
            sums[2 * row + 1] = TDot.MultiplyAddIntegers(c1, factor, sums[2 * row + 1]);
        }
    }
}
