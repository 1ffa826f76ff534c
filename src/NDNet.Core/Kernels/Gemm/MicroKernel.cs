using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// One tile of C = α·A·B + β·addend, up to six rows by four vectors. A's element (i, k) lies at A + Rows[i] + Offsets[k], which
/// describes a packed block, a matrix of any strides and the patches of an image alike.
/// </summary>
internal unsafe struct Tile<T>
    where T : unmanaged
{
    public const int MaxRows = 6;

    /// <summary>Row offsets and step offsets are in bytes, as are the row offsets of C and of the addend.</summary>
    public byte* A;
    public long* Rows;
    public long* Offsets;
    public int Depth;

    /// <summary>Rows of whole vectors, <see cref="BStep"/> bytes apart.</summary>
    public byte* B;
    public long BStep;

    /// <summary>Unless null: memory that a full tile asks for as it goes, <see cref="AheadStep"/> bytes further at each step.</summary>
    public byte* Ahead;
    public long AheadStep;

    public byte* C;
    public long* CRows;
    public byte* Addend;
    public long* AddendRows;

    public T Alpha;
    public T Beta;

    /// <summary>Results below this become zero: 0 for a ReLU, else −∞.</summary>
    public T Floor;

    /// <summary>Whether α is 1, and there is no addend and no floor.</summary>
    public bool IsPlain;
}

/// <summary>
/// The one loop in which the time of a product goes. The JIT makes a version for each instruction set and tile size, with
/// every accumulator in a register. Each element is one chain of multiply-adds in the order of k, whatever tile it is in.
/// </summary>
internal static unsafe class MicroKernel<T, TVector, TSimd>
    where T : unmanaged
    where TVector : unmanaged
    where TSimd : ISimd<T, TVector>
{
    [MethodImpl(Kernel.Inline)]
    public static void Run(Tile<T>* tile, int rows, int vectors)
    {
        switch (vectors)
        {
            case 4: Run<Four>(tile, rows); break;
            case 3: Run<Three>(tile, rows); break;
            case 2: Run<Two>(tile, rows); break;
            default: Run<One>(tile, rows); break;
        }
    }

    [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
    private static void Run<TWidth>(Tile<T>* tile, int rows)
        where TWidth : ICount
    {
        switch (rows)
        {
            case 6 when tile->Ahead is not null: Multiply<Six, TWidth, One>(tile); break;
            case 6: Multiply<Six, TWidth, Zero>(tile); break;
            case 5: Multiply<Five, TWidth, Zero>(tile); break;
            case 4: Multiply<Four, TWidth, Zero>(tile); break;
            case 3: Multiply<Three, TWidth, Zero>(tile); break;
            case 2: Multiply<Two, TWidth, Zero>(tile); break;
            default: Multiply<One, TWidth, Zero>(tile); break;
        }
    }

    [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
    private static void Multiply<TRows, TWidth, TPrefetches>(Tile<T>* tile)
        where TRows : ICount
        where TWidth : ICount
        where TPrefetches : ICount
    {
        TVector c00 = default, c01 = default, c02 = default, c03 = default;
        TVector c10 = default, c11 = default, c12 = default, c13 = default;
        TVector c20 = default, c21 = default, c22 = default, c23 = default;
        TVector c30 = default, c31 = default, c32 = default, c33 = default;
        TVector c40 = default, c41 = default, c42 = default, c43 = default;
        TVector c50 = default, c51 = default, c52 = default, c53 = default;
        byte* a0 = RowOfA<TRows>(tile, 0), a1 = RowOfA<TRows>(tile, 1), a2 = RowOfA<TRows>(tile, 2);
        byte* a3 = RowOfA<TRows>(tile, 3), a4 = RowOfA<TRows>(tile, 4), a5 = RowOfA<TRows>(tile, 5);
        byte* b = tile->B, ahead = tile->Ahead;
        long step = tile->BStep, aheadStep = tile->AheadStep;
        for (long* offset = tile->Offsets, end = offset + tile->Depth; offset < end; offset++, b += step)
        {
            if (TPrefetches.Value > 0)
            {
                Lanes.PrefetchFar(ahead);
                ahead += aheadStep;
            }

            long at = *offset;
            TVector b0 = Load<TWidth>(b, 0), b1 = Load<TWidth>(b, 1), b2 = Load<TWidth>(b, 2), b3 = Load<TWidth>(b, 3);
            Accumulate<TRows, TWidth>(0, a0 + at, b0, b1, b2, b3, ref c00, ref c01, ref c02, ref c03);
            Accumulate<TRows, TWidth>(1, a1 + at, b0, b1, b2, b3, ref c10, ref c11, ref c12, ref c13);
            Accumulate<TRows, TWidth>(2, a2 + at, b0, b1, b2, b3, ref c20, ref c21, ref c22, ref c23);
            Accumulate<TRows, TWidth>(3, a3 + at, b0, b1, b2, b3, ref c30, ref c31, ref c32, ref c33);
            Accumulate<TRows, TWidth>(4, a4 + at, b0, b1, b2, b3, ref c40, ref c41, ref c42, ref c43);
            Accumulate<TRows, TWidth>(5, a5 + at, b0, b1, b2, b3, ref c50, ref c51, ref c52, ref c53);
        }

        if (tile->IsPlain)
        {
            Store<TRows, TWidth>(0, tile, c00, c01, c02, c03);
            Store<TRows, TWidth>(1, tile, c10, c11, c12, c13);
            Store<TRows, TWidth>(2, tile, c20, c21, c22, c23);
            Store<TRows, TWidth>(3, tile, c30, c31, c32, c33);
            Store<TRows, TWidth>(4, tile, c40, c41, c42, c43);
            Store<TRows, TWidth>(5, tile, c50, c51, c52, c53);
            return;
        }

        TVector alpha = TSimd.Broadcast(tile->Alpha), beta = TSimd.Broadcast(tile->Beta), floor = TSimd.Broadcast(tile->Floor);
        Finish<TRows, TWidth>(0, tile, alpha, beta, floor, c00, c01, c02, c03);
        Finish<TRows, TWidth>(1, tile, alpha, beta, floor, c10, c11, c12, c13);
        Finish<TRows, TWidth>(2, tile, alpha, beta, floor, c20, c21, c22, c23);
        Finish<TRows, TWidth>(3, tile, alpha, beta, floor, c30, c31, c32, c33);
        Finish<TRows, TWidth>(4, tile, alpha, beta, floor, c40, c41, c42, c43);
        Finish<TRows, TWidth>(5, tile, alpha, beta, floor, c50, c51, c52, c53);
    }

    [MethodImpl(Kernel.Inline)]
    private static byte* RowOfA<TRows>(Tile<T>* tile, int row)
        where TRows : ICount => row < TRows.Value ? tile->A + tile->Rows[row] : null;

    [MethodImpl(Kernel.Inline)]
    private static TVector Load<TWidth>(byte* row, int vector)
        where TWidth : ICount => vector < TWidth.Value ? ((TVector*)row)[vector] : default;

    [MethodImpl(Kernel.Inline)]
    private static void Accumulate<TRows, TWidth>(
        int row, byte* a, TVector b0, TVector b1, TVector b2, TVector b3, ref TVector c0, ref TVector c1, ref TVector c2, ref TVector c3)
        where TRows : ICount
        where TWidth : ICount
    {
        if (row < TRows.Value)
        {
            TVector x = TSimd.Broadcast(*(T*)a);
            c0 = TSimd.MultiplyAdd(x, b0, c0);
            if (TWidth.Value > 1) { c1 = TSimd.MultiplyAdd(x, b1, c1); }
            if (TWidth.Value > 2) { c2 = TSimd.MultiplyAdd(x, b2, c2); }
            if (TWidth.Value > 3) { c3 = TSimd.MultiplyAdd(x, b3, c3); }
        }
    }

    [MethodImpl(Kernel.Inline)]
    private static void Store<TRows, TWidth>(int row, Tile<T>* tile, TVector c0, TVector c1, TVector c2, TVector c3)
        where TRows : ICount
        where TWidth : ICount
    {
        if (row < TRows.Value)
        {
            TVector* c = (TVector*)(tile->C + tile->CRows[row]);
            c[0] = c0;
            if (TWidth.Value > 1) { c[1] = c1; }
            if (TWidth.Value > 2) { c[2] = c2; }
            if (TWidth.Value > 3) { c[3] = c3; }
        }
    }

    [MethodImpl(Kernel.Inline)]
    private static void Finish<TRows, TWidth>(
        int row, Tile<T>* tile, TVector alpha, TVector beta, TVector floor, TVector c0, TVector c1, TVector c2, TVector c3)
        where TRows : ICount
        where TWidth : ICount
    {
        if (row < TRows.Value)
        {
            TVector* c = (TVector*)(tile->C + tile->CRows[row]), addend = (TVector*)(tile->Addend + tile->AddendRows[row]);
            c[0] = TSimd.ZeroBelow(TSimd.MultiplyAdd(c0, alpha, TSimd.Multiply(beta, addend[0])), floor);
            if (TWidth.Value > 1) { c[1] = TSimd.ZeroBelow(TSimd.MultiplyAdd(c1, alpha, TSimd.Multiply(beta, addend[1])), floor); }
            if (TWidth.Value > 2) { c[2] = TSimd.ZeroBelow(TSimd.MultiplyAdd(c2, alpha, TSimd.Multiply(beta, addend[2])), floor); }
            if (TWidth.Value > 3) { c[3] = TSimd.ZeroBelow(TSimd.MultiplyAdd(c3, alpha, TSimd.Multiply(beta, addend[3])), floor); }
        }
    }
}
