using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// Blocks a <see cref="Product"/> for the caches. A block of B is packed into the thread's second-level cache, and strips of
/// A pass along it. Threads share out C, so they never wait for each other; and since only K decides where the sum over k
/// is cut, the bits are the same with any number of them.
/// </summary>
internal sealed unsafe class GemmKernel<T, TVector, TSimd>(Product product, FusedLoop? epilogue = null) : RowKernel, ITakesEpilogue
    where T : unmanaged, IFloatingPointIeee754<T>
    where TVector : unmanaged
    where TSimd : ISimd<T, TVector>
{
    private const int Height = Tile<T>.MaxRows;
    private const int MaxDepth = Product.MaxDepth;
    private const int BlockRows = 16 * Height;
    private const int MaxPanels = 64;
    private const long LargeBytes = 4 << 20;
    private const long CacheLine = 64;

    /// <summary>A model's packed weights of this size are seldom still in the cache from their last use.</summary>
    private const long ColdBytes = 256 << 10;

    /// <summary>The multiply-adds that repay a second thread.</summary>
    private const long Grain = 1 << 17;

    /// <summary>The fewest columns with which an epilogue is worth starting for each row.</summary>
    private const int LongSpan = 64;

    /// <summary>How many multiply-adds of a tile take as long as one simple operation of an epilogue.</summary>
    private const int EpilogueWeight = 8;

    private readonly Product _p = product;

    public long? ResultBytes => _p is { Pieces: 1, CRows.IsLinear: true } && (_p.N >= LongSpan || _p.CRows.Outer == _p.N * sizeof(T))
        ? _p.Batch.Length * _p.M * _p.N * sizeof(T)
        : null;

    public override long TableBytes => (long)_p.Batch.Length * sizeof(BatchItem) + (epilogue?.TableBytes ?? 0);

    private static int Lanes => sizeof(TVector) / sizeof(T);

    private long Items => (long)_p.Batch.Length * _p.Pieces;

    private long Vectors => CeilDiv(_p.N, Lanes);

    private long StripCount => CeilDiv(_p.M, Height);

    /// <summary>Packing B is wasted if it is read only once or twice, or if its rows are already close together.</summary>
    private bool PacksB => !_p.IsPacked
        && (_p.BColumn != sizeof(T) || (_p.M > 2 * Height && Math.Abs(_p.BDepth) > 2 * TSimd.TileVectors * sizeof(TVector)));

    /// <summary>
    /// A transposed A would take a cache line, and often a page, for each step of a strip. Lines 512 bytes apart still crowd into
    /// a few of the cache's sets, which matters once many panels read them.
    /// </summary>
    private bool PacksA => _p.ARows is { IsLinear: true } && _p.ARows.Outer == sizeof(T) && _p.ADepth.IsLinear
        && _p.M > Height && Math.Abs(_p.ADepth.Outer) switch { > 512 => true, 512 => Vectors >= 8 * TSimd.TileVectors, _ => false };

    public Kernel WithEpilogue(FusedLoop epilogue) => new GemmKernel<T, TVector, TSimd>(_p, epilogue);

    public override int Parts(int threads)
    {
        // A product of few rows is bound by reading B, and costs about as much as one of a full strip. Storing a
        // tile costs as much as a dozen of its steps.
        double work = (double)Math.Max(_p.M, Height) * Vectors * Lanes * (_p.K + 12) * _p.Batch.Length;
        work += (double)EpilogueWeight * (epilogue?.Work ?? 0);
        if (threads == 1 || work < 2 * Grain)
        {
            return 1;
        }

        // More parts than threads even out their speeds, but each part of a tall product packs B for itself.
        long each = Math.Clamp(Items > 1 ? Items / threads : _p.M / (1024L * threads), 1, 8);
        return (int)Math.Min(work / Grain, threads * each);
    }

    public override void Run(byte** operands, int part, int parts)
    {
        var (rowCuts, columnCuts) = Cut(Items >= 4L * parts || Items % parts == 0 ? 1 : parts);
        var (first, last) = Share(Items * rowCuts * columnCuts, part, parts);
        for (long unit = first; unit < last; unit++)
        {
            var (item, cell) = Math.DivRem(unit, rowCuts * columnCuts);
            var (top, bottom) = Share(StripCount, cell / columnCuts, rowCuts);
            var (left, right) = ShareVectors(Vectors, cell % columnCuts, columnCuts);
            Multiply(operands, item, top * Height, Math.Min(bottom * Height, _p.M), left, right);
        }
    }

    public override void RunRows(byte** operands, long top, long bottom) => Multiply(operands, 0, top, bottom, 0, Vectors);

    /// <summary>Columns are shared out as evenly as can be, but a B that is packed already is cut only between its panels.</summary>
    [MethodImpl(Inline)]
    private (long Start, long End) ShareVectors(long vectors, long part, long parts)
    {
        long unit = _p.IsPacked ? TSimd.TileVectors : 1;
        var (start, end) = Share(CeilDiv(vectors, unit), part, parts);
        return (start * unit, Math.Min(end * unit, vectors));
    }

    /// <summary>The grid of cells whose largest costs least, counting the packing that cells repeat.</summary>
    private (long Rows, long Columns) Cut(int cells)
    {
        (long Rows, long Columns, double Cost) best = (1, 1, double.MaxValue);
        for (int columns = 1; columns <= cells && cells > 1; columns++)
        {
            if (cells % columns == 0)
            {
                double rows = CeilDiv(StripCount, cells / columns) * Height, vectors = CeilDiv(Vectors, columns);
                double cost = (rows + (PacksB ? 16 : 2)) * (vectors + (PacksA ? 1 : 0.5));
                best = cost < best.Cost ? (cells / columns, columns, cost) : best;
            }
        }

        return (best.Rows, best.Columns);
    }

    [MethodImpl(Hot)]
    private void Multiply(byte** operands, long item, long top, long bottom, long left, long right)
    {
        if (top >= bottom || left >= right)
        {
            return;
        }

        var (index, piece) = Math.DivRem(item, _p.Pieces);
        var (kStart, kEnd) = Share(_p.K, piece, _p.Pieces);
        BatchItem at = _p.Batch[index];
        long steps = CeilDiv(kEnd - kStart, MaxDepth), deepest = CeilDiv(kEnd - kStart, steps);
        long widest = Math.Clamp(TSimd.BlockBytes / (deepest * sizeof(TVector) * TSimd.TileVectors), 1, MaxPanels) * TSimd.TileVectors;
        long blocks = CeilDiv(right - left, widest);

        var block = default(Block);
        block.PackedB = Scratch.Get<TVector>(deepest * (widest + BlockRows / Lanes));
        block.PackedA = (T*)(block.PackedB + deepest * widest);
        block.C = operands[0] + at.C + piece * _p.PieceBytes;
        block.Operands = operands;
        block.A = operands[1] + at.A;
        block.B = operands[2] + at.B;
        block.Addend = _p.Beta == 0 ? null : operands[3] + at.Addend;
        (block.Top, block.Bottom) = (top, bottom);

        // Each block of columns reads all of A, and each step all of C. If A is too large to keep, it is taken step by step.
        bool byStep = (bottom - top) * (kEnd - kStart) * sizeof(T) > LargeBytes;
        for (long outer = 0; outer < (byStep ? steps : blocks); outer++)
        {
            for (long inner = 0; inner < (byStep ? blocks : steps); inner++)
            {
                var (column, step) = byStep ? (inner, outer) : (outer, inner);
                var (first, last) = ShareVectors(right - left, column, blocks);
                var (from, to) = Share(kEnd - kStart, step, steps);
                (block.Left, block.Right) = (left + first, left + last);
                (block.Start, block.Depth, block.First, block.Last) = (kStart + from, (int)(to - from), step == 0, step == steps - 1);
                block.Following = !_p.IsPacked || byStep ? null
                    : !block.Last ? PackedAt(block.B, block.Left, kStart + to)
                    : block.Right < right ? PackedAt(block.B, block.Right, kStart)
                    : null;
                Multiply(block);
            }
        }
    }

    [MethodImpl(Hot)]
    private void Multiply(in Block block)
    {
        Panel* panels = stackalloc Panel[MaxPanels];
        long* offsets = stackalloc long[MaxDepth];
        long* aRows = stackalloc long[BlockRows], cRows = stackalloc long[BlockRows], addendRows = stackalloc long[BlockRows];
        TVector* zeros = stackalloc TVector[4];
        zeros[0] = zeros[1] = zeros[2] = zeros[3] = default;
        int count = PackB(block, panels);
        bool packsA = PacksA;
        (packsA ? new Offsets(Height * sizeof(T)) : _p.ADepth).Fill(offsets, packsA ? 0 : block.Start, block.Depth);

        Span<long> streams = stackalloc long[block.Last ? epilogue?.Streams.Length ?? 0 : 0];
        for (int i = 0; i < streams.Length; i++)
        {
            streams[i] = EpilogueOperands(block)[epilogue!.Streams[i]] - block.Operands[0];
        }

        // Later blocks of k add to C; the first adds the addend, or zeros if there is none.
        byte* addend = block.First ? block.Addend : block.C;
        var tile = new Tile<T>
        {
            A = packsA ? (byte*)block.PackedA : block.A,
            Offsets = offsets,
            Depth = block.Depth,
            Alpha = T.CreateTruncating(_p.Alpha),
            Beta = block.First ? T.CreateTruncating(_p.Beta) : T.One,
            Floor = block.Last && _p.Relu ? T.Zero : T.NegativeInfinity,
            IsPlain = addend is null && _p.Alpha == 1 && !(block.Last && _p.Relu),
        };
        for (long top = block.Top; top < block.Bottom; top += BlockRows)
        {
            int rows = (int)Math.Min(BlockRows, block.Bottom - top);
            _p.CRows.Fill(cRows, top, rows);
            (block.First ? new Offsets(addend is null ? 0 : _p.AddendRow) : _p.CRows).Fill(addendRows, top, rows);
            if (packsA)
            {
                byte* corner = block.A + top * sizeof(T) + block.Start * _p.ADepth.Outer;
                Packing<T, TVector>.StripsOfA(block.PackedA, aRows, corner, _p.ADepth.Outer, block.Depth, rows);
            }
            else
            {
                _p.ARows.Fill(aRows, top, rows);
            }

            tile.Rows = aRows;
            tile.CRows = cRows;
            tile.AddendRows = addendRows;
            var strips = new Strips(tile, rows, block.C, addend, (byte*)zeros) { Streams = streams };
            if (top == block.Top && _p.IsPacked && _p.K * _p.N * sizeof(T) >= ColdBytes)
            {
                RunPanelByPanel(strips, panels, count, block.Following);
            }
            else
            {
                RunStripByStrip(strips, panels, count);
            }

            if (block.Last && epilogue is not null)
            {
                RunEpilogue(block, top, rows);
            }
        }
    }

    [MethodImpl(Hot)]
    private static void RunStripByStrip(Strips strips, Panel* panels, int count)
    {
        for (int row = 0, height; row < strips.Rows; row += height)
        {
            height = strips.HeightAt(row);
            for (Panel* panel = panels; panel < panels + count; panel++)
            {
                strips.Run(row, height, panel);
            }
        }
    }

    /// <summary>
    /// For weights that come from main memory. Strip by strip, the first would wait for all of them and the others for none; this
    /// way the strips of each panel share the fetching of the next.
    /// </summary>
    [MethodImpl(Hot)]
    private static void RunPanelByPanel(Strips strips, Panel* panels, int count, byte* following)
    {
        strips.Tile.AheadStep = Math.Min(CacheLine, CeilDiv(panels->Step, Math.Max(strips.Rows / Height, 1)));
        for (Panel* panel = panels; panel < panels + count; panel++)
        {
            strips.Tile.Ahead = panel + 1 < panels + count ? panel[1].B : following;
            for (int row = 0, height; row < strips.Rows; row += height)
            {
                height = strips.HeightAt(row);
                strips.Run(row, height, panel);
                strips.Tile.Ahead += strips.Tile.Ahead is null ? 0 : strips.Tile.AheadStep * strips.Tile.Depth;
            }
        }
    }

    private void RunEpilogue(in Block block, long top, long rows)
    {
        long apart = _p.CRows.Outer / sizeof(T), left = block.Left * Lanes, columns = Math.Min(block.Right * Lanes, _p.N) - left;
        long start = (T*)block.C - (T*)block.Operands[0] + top * apart + left;
        var (length, spans) = columns == apart ? (rows * columns, 1) : (columns, rows);
        epilogue!.RunSpans(EpilogueOperands(block), start, length, spans, apart);
    }

    [MethodImpl(Inline)]
    private byte** EpilogueOperands(in Block block) => block.Operands + _p.EpilogueOperand;

    /// <summary>Where the panel that starts at a vector has its row k, in a B that was packed in advance.</summary>
    [MethodImpl(Inline)]
    private byte* PackedAt(byte* b, long vector, long k) => b + (vector * _p.K + k * TSimd.TileVectors) * sizeof(TVector);

    [MethodImpl(Hot)]
    private int PackB(in Block block, Panel* panels)
    {
        int count = (int)CeilDiv(block.Right - block.Left, TSimd.TileVectors), firstPacked = count;
        for (int i = 0; i < count; i++)
        {
            var (from, to) = _p.IsPacked || block.Right - block.Left == count * TSimd.TileVectors
                ? (i * TSimd.TileVectors, Math.Min((i + 1) * TSimd.TileVectors, block.Right - block.Left))
                : Share(block.Right - block.Left, i, count);
            long column = (block.Left + from) * Lanes;
            Panel* panel = panels + i;
            panel->Offset = column * sizeof(T);
            panel->Vectors = (int)(to - from);
            panel->Columns = (int)Math.Min(panel->Vectors * Lanes, _p.N - column);
            panel->B = block.B + block.Start * _p.BDepth + column * _p.BColumn;
            panel->Step = _p.BDepth;
            if (_p.IsPacked)
            {
                panel->Step = TSimd.TileVectors * sizeof(TVector);
                panel->B = PackedAt(block.B, block.Left + from, block.Start);
            }
            else if (_p.Narrow is { } narrow)
            {
                panel->B = (byte*)(block.PackedB + from * block.Depth);
                panel->Step = panel->Vectors * sizeof(TVector);
                long width = panel->Vectors * Lanes, end = block.Start + block.Depth;
                Widening.Transposed(narrow, block.Operands + _p.NarrowOperand, (float*)panel->B, width, column, width, block.Start, end);
            }
            else if (PacksB || panel->Columns != panel->Vectors * Lanes)
            {
                panel->Source = panel->B;
                panel->B = (byte*)(block.PackedB + from * block.Depth);
                panel->Step = panel->Vectors * sizeof(TVector);
                firstPacked = Math.Min(firstPacked, i);
            }
        }

        // A few rows at a time go into all the panels, so that each page of B is visited once.
        for (int k = 0, rows = _p.BColumn == sizeof(T) ? 16 : MaxDepth; k < block.Depth && firstPacked < count; k += rows)
        {
            for (Panel* panel = panels + firstPacked; panel < panels + count; panel++)
            {
                Packing<T, TVector>.PanelOfB(
                    (TVector*)(panel->B + k * panel->Step), panel->Vectors, panel->Source + k * _p.BDepth, _p.BDepth, _p.BColumn,
                    Math.Min(rows, block.Depth - k), panel->Columns);
            }
        }

        return count;
    }

    /// <summary>A tile that ends inside a vector is computed in a buffer, so that nothing past the row is touched.</summary>
    [MethodImpl(Hot)]
    private static void RunAtEdge(Tile<T> tile, int rows, Panel* panel)
    {
        TVector* buffer = stackalloc TVector[Height * 4];
        long* bufferRows = stackalloc long[Height];
        byte* c = tile.C;
        long* cRows = tile.CRows;
        int bytes = panel->Columns * sizeof(T);
        for (int row = 0; row < rows; row++)
        {
            bufferRows[row] = row * 4 * sizeof(TVector);
            buffer[row * 4 + panel->Vectors - 1] = default;
            Buffer.MemoryCopy(tile.Addend + tile.AddendRows[row], buffer + row * 4, bytes, bytes);
        }

        tile.C = tile.Addend = (byte*)buffer;
        tile.CRows = tile.AddendRows = bufferRows;
        MicroKernel<T, TVector, TSimd>.Run(&tile, rows, panel->Vectors);
        for (int row = 0; row < rows; row++)
        {
            Buffer.MemoryCopy(buffer + row * 4, c + cRows[row], bytes, bytes);
        }
    }

    /// <summary>Rows Top…Bottom and vectors Left…Right of C, over Depth values of k from Start.</summary>
    private struct Block
    {
        public byte* C, A, B, Addend;
        public byte** Operands;

        /// <summary>The first panel of the next block of a packed B, if there is one.</summary>
        public byte* Following;
        public TVector* PackedB;
        public T* PackedA;
        public long Top, Bottom, Left, Right, Start;
        public int Depth;
        public bool First, Last;
    }

    /// <summary>Some rows of a block, with the tile that is set up for the first of them. The addend is null if there is none.</summary>
    private ref struct Strips(Tile<T> first, int rows, byte* c, byte* addend, byte* zeros)
    {
        public Tile<T> Tile = first;
        private readonly long* _aRows = first.Rows, _cRows = first.CRows, _addendRows = first.AddendRows;

        public readonly int Rows => rows;

        /// <summary>How far from C each of the epilogue's <see cref="FusedLoop.Streams"/> lies.</summary>
        public ReadOnlySpan<long> Streams { get; init; }

        /// <summary>Seven or eight rows go as two even strips: one or two rows alone have too few sums to hide the latency.</summary>
        [MethodImpl(Inline)]
        public readonly int HeightAt(int row) => rows - row is Height + 1 or Height + 2 ? 4 : Math.Min(Height, rows - row);

        [MethodImpl(Inline)]
        public void Run(int row, int height, Panel* panel)
        {
            Tile.Rows = _aRows + row;
            Tile.CRows = _cRows + row;
            Tile.AddendRows = _addendRows + row;
            Tile.B = panel->B;
            Tile.BStep = panel->Step;
            Tile.C = c + panel->Offset;
            Tile.Addend = addend is null ? zeros : addend + panel->Offset;
            PrefetchStreams(height, panel->Columns * sizeof(T));
            if (panel->Columns == panel->Vectors * Lanes)
            {
                MicroKernel<T, TVector, TSimd>.Run((Tile<T>*)Unsafe.AsPointer(ref Tile), height, panel->Vectors);
            }
            else
            {
                RunAtEdge(Tile, height, panel);
            }
        }

        /// <summary>Memory is idle while a tile is multiplied, so what the epilogue will need for that tile arrives for free.</summary>
        [MethodImpl(Inline)]
        private readonly void PrefetchStreams(int height, int bytes)
        {
            foreach (long distance in Streams)
            {
                for (int row = 0; row < height; row++)
                {
                    for (long at = 0; at < bytes; at += CacheLine)
                    {
                        Kernels.Lanes.PrefetchFar(Tile.C + Tile.CRows[row] + distance + at);
                    }
                }
            }
        }
    }

    /// <summary>The columns of B that one tile spans, and their byte offset in a row of C.</summary>
    private struct Panel
    {
        public byte* B, Source;
        public long Step, Offset;
        public int Vectors, Columns;
    }
}
