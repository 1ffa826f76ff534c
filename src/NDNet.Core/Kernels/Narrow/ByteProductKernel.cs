using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// A <see cref="Product"/> with a B of int8 or int4, on integer dot products. Each thread turns a block of A's rows into
/// <see cref="ByteRows"/>, which stay in its second-level cache while B passes by. C has no gaps, and is int32 if B has no scales.
/// </summary>
internal sealed unsafe class ByteProductKernel<TVector, TSimd, TDot>(Product p, NarrowMatrix matrix, FusedLoop? epilogue = null)
    : Kernel, ITakesEpilogue
    where TVector : unmanaged
    where TSimd : ISimd<float, TVector>
    where TDot : IByteDot<TVector>
{
    private const int MaxBlockRows = 72;
    private const long BlockBytes = 128 << 10;

    /// <summary>How many elements of C are made before the epilogue gets them.</summary>
    private const long PieceSize = 1 << 14;

    /// <summary>The multiply-adds that repay a second thread.</summary>
    private const long Grain = 1 << 17;

    /// <summary>With fewer rows each, threads share out the columns, although each must then round all the rows.</summary>
    private const long RowsOfPart = 24;

    private readonly ByteRows _rows = new(p.ADepth, matrix, TDot.CodeOffset);

    public long? ResultBytes => p.M * p.N * sizeof(float);

    public override int? Outputs => 1;

    public override long TableBytes => epilogue?.TableBytes ?? 0;

    private static int Lanes => sizeof(TVector) / sizeof(float);

    /// <summary>Columns are shared out in whole tiles and whole panels.</summary>
    private static int ColumnUnit => Math.Max(2 * Lanes, NarrowMatrix.PanelRows);

    public Kernel WithEpilogue(FusedLoop epilogue) => new ByteProductKernel<TVector, TSimd, TDot>(p, matrix, epilogue);

    public override int Parts(int threads)
    {
        // A product of few rows is bound by reading B.
        double work = (double)Math.Max(p.M, 4) * Math.Max(p.N, ColumnUnit) * p.K;
        long each = Math.Clamp(p.M / (MaxBlockRows * threads), 1, 8);
        return threads == 1 ? 1 : (int)Math.Clamp(work / Grain, 1, threads * each);
    }

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        int rowCuts = (int)Math.Clamp(p.M / RowsOfPart, 1, parts);
        while (parts % rowCuts != 0)
        {
            rowCuts--;
        }

        var (top, bottom) = Share(p.M, part % rowCuts, rowCuts);
        var (left, right) = Share(CeilDiv(p.N, ColumnUnit), part / rowCuts, parts / rowCuts);
        long most = Math.Clamp(BlockBytes / _rows.RowBytes, 1, MaxBlockRows), blocks = CeilDiv(bottom - top, most);
        long height = Math.Min(CeilDiv(CeilDiv(bottom - top, blocks), TDot.TileRows) * TDot.TileRows, MaxBlockRows);
        for (; top < bottom && left < right; top += height)
        {
            MultiplyBlock(operands, top, (int)Math.Min(height, bottom - top), left * ColumnUnit, Math.Min(right * ColumnUnit, p.N));
        }
    }

    [MethodImpl(Hot)]
    private void MultiplyBlock(byte** operands, long top, int rows, long left, long right)
    {
        byte* buffer = Scratch.Get<byte>(_rows.BufferBytes + rows * _rows.RowBytes), a = buffer + _rows.BufferBytes;
        long* offsets = stackalloc long[MaxBlockRows];
        p.ARows.Fill(offsets, top, rows);
        for (int row = 0; row < rows; row++)
        {
            _rows.Write(a + row * _rows.RowBytes, operands[1] + offsets[row], buffer);
        }

        long width = CeilDiv(PieceSize / rows, 8 * ColumnUnit) * 8 * ColumnUnit;
        for (; left < right; left += width)
        {
            long columns = Math.Min(width, right - left);
            MultiplyPiece(operands, a, top, rows, left, left + columns);
            var (length, spans) = columns == p.N ? (rows * columns, 1) : (columns, rows);
            epilogue?.RunSpans(operands + p.EpilogueOperand, top * p.N + left, length, spans, p.N);
        }
    }

    [MethodImpl(Hot)]
    private void MultiplyPiece(byte** operands, byte* a, long top, int rows, long left, long right)
    {
        byte* room = stackalloc byte[(2 * MaxBlockRows + 1) * sizeof(TVector)];
        var sums = (TVector*)(((nint)room + sizeof(TVector) - 1) & -sizeof(TVector));
        byte** parts = operands + p.NarrowOperand;

        // The strips of each tile share the fetching of the codes that come next.
        long unitBytes = matrix.PanelBytes * ColumnUnit / NarrowMatrix.PanelRows;
        long steps = CeilDiv(rows, TDot.TileRows) * _rows.Passes * matrix.PaddedDepth / NarrowMatrix.DepthUnit;
        var tile = new ByteTile
        {
            Depth = matrix.PaddedDepth,
            Block = _rows.Block,
            RowBytes = _rows.RowBytes,
            AheadStep = CeilDiv(unitBytes, steps),
        };
        for (long column = left; column < right; column += 2 * Lanes)
        {
            // Past the last vector, that one is read again.
            long second = column + Lanes < right ? column + Lanes : column, at = matrix.ScalesAt(column);
            tile.Codes = parts[0] + matrix.CodesAt(column);
            tile.Scales = matrix.HasScales ? (float*)parts[1] + at : null;
            tile.ZeroPoints = matrix.HasZeroPoints ? parts[matrix.Parts - 1] + at : null;
            tile.SecondCodes = matrix.CodesAt(second) - matrix.CodesAt(column);
            tile.SecondScales = matrix.ScalesAt(second) - at;
            tile.Ahead = tile.Codes + unitBytes;

            long bytes = Math.Min(2 * Lanes, right - column) * sizeof(float);
            Begin(sums, rows, p.Beta == 0 ? null : (float*)operands[3] + column, bytes);
            for (byte* pass = a; pass < a + tile.RowBytes; pass += _rows.PassBytes)
            {
                if (matrix.Form == NarrowForm.Int4)
                {
                    ByteMicroKernel<TVector, TSimd, TDot>.Run<Two>(&tile, pass, sums, rows);
                }
                else
                {
                    ByteMicroKernel<TVector, TSimd, TDot>.Run<One>(&tile, pass, sums, rows);
                }
            }

            Finish((float*)operands[0] + top * p.N + column, sums, rows, bytes);
        }
    }

    /// <summary>Starts each row's sums from the bias, unless that is null.</summary>
    [MethodImpl(Inline)]
    private static void Begin(TVector* sums, int rows, float* bias, long bytes)
    {
        sums[0] = sums[1] = default;
        if (bias is not null)
        {
            CopyTile(sums, bias, bytes);
        }

        TVector first = sums[0], second = sums[1];
        for (int row = 1; row < rows; row++)
        {
            sums[2 * row] = first;
            sums[2 * row + 1] = second;
        }
    }

    [MethodImpl(Inline)]
    private void Finish(float* c, TVector* sums, int rows, long bytes)
    {
        for (int i = 0; p.Relu && i < 2 * rows; i++)
        {
            sums[i] = TSimd.ZeroBelow(sums[i], default);
        }

        for (long row = 0, apart = p.N; row < rows; row++)
        {
            CopyTile(c + row * apart, sums + 2 * row, bytes);
        }
    }

    /// <summary>Copies one row of a tile, which is short at the edge of C.</summary>
    [MethodImpl(Inline)]
    private static void CopyTile(void* to, void* from, long bytes)
    {
        if (bytes == 2 * sizeof(TVector))
        {
            ((TVector*)to)[0] = ((TVector*)from)[0];
            ((TVector*)to)[1] = ((TVector*)from)[1];
        }
        else
        {
            Buffer.MemoryCopy(from, to, bytes, bytes);
        }
    }
}
