using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>A block of one head's queries, and the block of keys that it has reached.</summary>
internal unsafe struct QueryBlock
{
    public AttentionInputs* Inputs;
    public long Batch;
    public long Head;
    public int FirstQuery;
    public int Queries;

    /// <summary>The position among the keys of the block's first query.</summary>
    public long Position;

    /// <summary>No query of the block sees a key from this one on.</summary>
    public int KeysSeen;

    public int FirstKey;
    public int Keys;

    /// <summary>The vectors of queries that see any of these keys: from the first up to, but not including, the last.</summary>
    public int FirstVector;
    public int LastVector;

    public readonly int Vectors => LastVector - FirstVector;
}

/// <summary>
/// Makes attention's scores, a tile at a time. A tile has a row for each key, with the queries along the vectors' lanes. So keys and
/// values are read where they lie, and a softmax never reduces across lanes.
/// </summary>
internal sealed unsafe class ScoreTiles<T, TVector, TSimd>(AttentionProblem problem)
    where T : unmanaged, IFloatingPointIeee754<T>
    where TVector : unmanaged
    where TSimd : ISoftmaxSimd<T, TVector>
{
    /// <summary>The width of a tile.</summary>
    public const int RowBytes = 256;

    public const int MaxKeys = 64;

    private readonly TileProduct<T, TVector, TSimd> _product = new(RowBytes, problem.Key.Row, sizeof(T), RowBytes, problem.Features);

    public static int MaxQueries => RowBytes / sizeof(T);

    public static int LaneCount => sizeof(TVector) / sizeof(T);

    /// <summary>The number of vectors in a tile's row.</summary>
    public static int Width => RowBytes / sizeof(TVector);

    public int QueryBlocks { get; } = (int)Kernel.CeilDiv(problem.Queries, MaxQueries);

    /// <summary>Under a causal mask, tiles on the diagonal have fewer keys, so that less of them is wasted.</summary>
    private static int DiagonalKeys => sizeof(TVector) == 64 ? 32 : 16;

    /// <summary>Turns rows into the lanes of a tile, with zeros in the rest of the last vector.</summary>
    [MethodImpl(Kernel.Hot)]
    public static void ToLanes(TVector* tile, byte* rows, long stride, int count, int columns)
    {
        for (int column = 0; count % LaneCount != 0 && column < columns; column++)
        {
            tile[column * Width + count / LaneCount] = default;
        }

        Mover.Transpose(sizeof(T), (byte*)tile, RowBytes, rows, stride, count, columns);
    }

    /// <summary>Multiplies the first vectors of each of a tile's rows by a number.</summary>
    [MethodImpl(Kernel.Hot)]
    public static void Scale(TVector* tile, int rows, int vectors, double factor)
    {
        for (int vector = 0; vector < vectors; vector++)
        {
            ScaleLanes(tile + vector, rows, TSimd.Broadcast(T.CreateTruncating(factor)));
        }
    }

    /// <summary>Multiplies one vector of each of a tile's rows.</summary>
    [MethodImpl(Kernel.Inline)]
    public static void ScaleLanes(TVector* column, int rows, TVector factors)
    {
        for (TVector* end = column + (long)rows * Width; column < end; column += Width)
        {
            *column = TSimd.Multiply(*column, factors);
        }
    }

    /// <summary>Starts a block before its first keys, and leaves its scaled queries in a tile with a row for each feature.</summary>
    [MethodImpl(Kernel.Hot)]
    public QueryBlock Start(AttentionInputs* inputs, long batch, long head, int index, TVector* queries)
    {
        int first = index * MaxQueries, count = Math.Min(MaxQueries, problem.Queries - first);
        var block = new QueryBlock
        {
            Inputs = inputs,
            Batch = batch,
            Head = head,
            FirstQuery = first,
            Queries = count,
            Position = problem.OffsetOf(inputs, batch) + first,
            KeysSeen = problem.KeysSeen(inputs, batch, head, first + count - 1),
            LastVector = (count + LaneCount - 1) / LaneCount,
        };
        ToLanes(queries, problem.Query.At(inputs->Query, batch, head, first), problem.Query.Row, count, problem.Features);
        Scale(queries, problem.Features, block.LastVector, problem.Scale);
        return block;
    }

    /// <summary>Moves on to the next keys of which the block sees any, and makes their masked scores. False if there are none.</summary>
    /// <param name="block">The block.</param>
    /// <param name="queries">What <see cref="Start"/> left.</param>
    /// <param name="scores">The tile to fill.</param>
    /// <param name="spare">A tile to work in.</param>
    [MethodImpl(Kernel.Hot)]
    public bool Next(ref QueryBlock block, TVector* queries, TVector* scores, TVector* spare)
    {
        bool hasMaskRows = problem.MaskKind != MaskKind.None && problem.Mask.Row != 0;
        do
        {
            Advance(ref block);
            if (block.Keys == 0)
            {
                return false;
            }
        }
        while (hasMaskRows && !StageMask(block, spare, (T*)scores));

        byte* keys = problem.Key.At(block.Inputs->Key, block.Batch, block.Head / problem.Group, block.FirstKey);
        _product.Run(
            scores + block.FirstVector, keys, queries + block.FirstVector, block.Keys, block.Vectors, problem.Features, adds: false);
        if (hasMaskRows)
        {
            AddTile(block, scores, spare);
        }
        else if (problem.MaskKind != MaskKind.None)
        {
            MaskKeys(block, scores);
        }

        if (problem.IsCausal)
        {
            HideFuture(block, scores);
        }

        return true;
    }

    /// <summary>Fills a tile with dropout's factors.</summary>
    [MethodImpl(Kernel.Hot)]
    public void DrawFactors(in QueryBlock block, TVector* factors)
    {
        long row = (block.Batch * problem.Heads + block.Head) * problem.Queries + block.FirstQuery + block.FirstVector * LaneCount;
        for (int key = 0; key < block.Keys; key += 4)
        {
            problem.Dropout!.Factors(
                (T*)(factors + key * Width + block.FirstVector), MaxQueries, *block.Inputs->Draw, row, block.Vectors * LaneCount,
                block.FirstKey + key);
        }
    }

    [MethodImpl(Kernel.Hot)]
    private static void AddTile(in QueryBlock block, TVector* scores, TVector* addend)
    {
        for (int row = 0; row < block.Keys * Width; row += Width)
        {
            for (int at = row + block.FirstVector; at < row + block.LastVector; at++)
            {
                scores[at] = TSimd.Add(scores[at], addend[at]);
            }
        }
    }

    [MethodImpl(Kernel.Hot)]
    private static void HideFuture(in QueryBlock block, TVector* scores)
    {
        TVector hidden = TSimd.Broadcast(T.NegativeInfinity);
        for (int vector = block.FirstVector; vector < block.LastVector; vector++)
        {
            // The first lane sees the tile's keys up to this one, and each later lane one more.
            int lastSeen = (int)Math.Min(block.Position + vector * LaneCount - block.FirstKey, MaxKeys);
            int key = Math.Max(lastSeen + 1, 0);
            TVector blindLanes = TSimd.Broadcast(T.CreateTruncating(key - lastSeen));
            for (TVector* score = scores + key * Width + vector; key < block.Keys; key++, score += Width)
            {
                *score = TSimd.IfBelow(TSimd.Indices, blindLanes, hidden, *score);
                blindLanes = TSimd.Add(blindLanes, TSimd.Broadcast(T.One));
            }
        }
    }

    [MethodImpl(Kernel.Inline)]
    private void Advance(ref QueryBlock block)
    {
        block.FirstKey += block.Keys;
        block.Keys = Math.Min(MaxKeys, block.KeysSeen - block.FirstKey);
        if (problem.IsCausal && block.FirstKey + block.Keys - 1 > block.Position)
        {
            block.Keys = Math.Min(block.Keys, DiagonalKeys);
            block.FirstVector = (int)(Math.Max(block.FirstKey - block.Position, 0) / LaneCount);
        }
    }

    /// <summary>For a mask that is the same for all queries.</summary>
    [MethodImpl(Kernel.Hot)]
    private void MaskKeys(in QueryBlock block, TVector* scores)
    {
        byte* mask = problem.Mask.At(block.Inputs->Mask, block.Batch, block.Head) + block.FirstKey * problem.Mask.Column;
        for (int key = 0; key < block.Keys; key++, mask += problem.Mask.Column)
        {
            T addend = AttentionMask.Addend<T>(problem.MaskKind, mask);
            for (int at = key * Width + block.FirstVector; addend != T.Zero && at < key * Width + block.LastVector; at++)
            {
                scores[at] = TSimd.Add(scores[at], TSimd.Broadcast(addend));
            }
        }
    }

    /// <summary>Fills a tile with what the mask adds to the scores. False if it hides them all.</summary>
    [MethodImpl(Kernel.Hot)]
    private bool StageMask(in QueryBlock block, TVector* addends, T* rows)
    {
        byte* mask = problem.Mask.At(block.Inputs->Mask, block.Batch, block.Head, block.FirstQuery) + block.FirstKey * problem.Mask.Column;
        bool showsAny = false;
        for (int query = 0; query < block.Queries; query++, mask += problem.Mask.Row)
        {
            showsAny |= AttentionMask.Addends(problem.MaskKind, rows + query * MaxKeys, mask, problem.Mask.Column, block.Keys);
        }

        if (showsAny)
        {
            ToLanes(addends, (byte*)rows, MaxKeys * sizeof(T), block.Queries, block.Keys);
        }

        return showsAny;
    }
}
