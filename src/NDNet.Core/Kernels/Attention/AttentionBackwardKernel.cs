using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>Where the gradients of attention lie. The rows of the keys' and the values' are padded to whole vectors.</summary>
/// <param name="Output">That of the result, which is given.</param>
/// <param name="Query">The queries'.</param>
/// <param name="Key">The keys'. Each batch row has <paramref name="Pieces"/> consecutive ones, which are summed afterwards.</param>
/// <param name="Value">The values', likewise.</param>
/// <param name="Mask">An additive mask's, if it is wanted. It must hold zeros, and a stride of 0 sums along its axis.</param>
/// <param name="Pieces">Into how many tasks the queries of a key head are cut.</param>
internal sealed record AttentionGradients(
    HeadStrides Output, HeadStrides Query, HeadStrides Key, HeadStrides Value, HeadStrides? Mask, int Pieces);

/// <summary>
/// Makes each tile of weights again from the statistics, and takes all gradients from it. A task owns the gradients of one key head,
/// so no two threads add to one number. Operands: the gradients of the queries, keys, values and mask; the result's gradient, the
/// result and the statistics; then <see cref="AttentionInputs"/>.
/// </summary>
internal sealed unsafe class AttentionBackwardKernel<T, TVector, TSimd> : Kernel
    where T : unmanaged, IFloatingPointIeee754<T>
    where TVector : unmanaged
    where TSimd : ISoftmaxSimd<T, TVector>
{
    private const int RowBytes = ScoreTiles<T, TVector, TSimd>.RowBytes, MaxKeys = ScoreTiles<T, TVector, TSimd>.MaxKeys;

    private readonly AttentionProblem _problem;
    private readonly AttentionGradients _gradients;
    private readonly ScoreTiles<T, TVector, TSimd> _tiles;

    /// <summary>The vectors in a padded row of queries or keys, and in one of values.</summary>
    private readonly int _keyVectors, _valueVectors;

    /// <summary>The products that give each gradient.</summary>
    private readonly TileProduct<T, TVector, TSimd> _toWeights, _toQueries, _toKeys, _toValues;

    public AttentionBackwardKernel(AttentionProblem problem, AttentionGradients gradients)
    {
        _problem = problem;
        _gradients = gradients;
        _tiles = new(problem);
        _keyVectors = (int)CeilDiv(problem.Features, LaneCount);
        _valueVectors = (int)CeilDiv(problem.ValueFeatures, LaneCount);
        _toWeights = new(RowBytes, problem.Value.Row, sizeof(T), RowBytes, problem.ValueFeatures);
        _toQueries = new(RowBytes, sizeof(T), problem.Key.Row, RowBytes, MaxKeys);
        _toKeys = new(gradients.Key.Row, RowBytes, sizeof(T), (long)_keyVectors * sizeof(TVector), MaxQueries);
        _toValues = new(gradients.Value.Row, RowBytes, sizeof(T), (long)_valueVectors * sizeof(TVector), MaxQueries);
    }

    public override int? Outputs => 4;

    private static int Width => ScoreTiles<T, TVector, TSimd>.Width;

    private static int LaneCount => ScoreTiles<T, TVector, TSimd>.LaneCount;

    private static int MaxQueries => ScoreTiles<T, TVector, TSimd>.MaxQueries;

    private long Tasks => (long)_problem.Batch * _gradients.Pieces * _problem.KeyHeads;

    public override int Parts(int threads) => PartsFor(2 * _problem.Work, Tasks, threads);

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        Buffers buffers = Allocate();
        var (first, last) = Share(Tasks, part, parts);
        for (long task = first; task < last; task++)
        {
            var (item, keyHead) = Math.DivRem(task, _problem.KeyHeads);
            var (batch, piece) = Math.DivRem(item, _gradients.Pieces);
            buffers.KeyGradients = _gradients.Key.At(operands[1], item, keyHead);
            buffers.ValueGradients = _gradients.Value.At(operands[2], item, keyHead);
            Clear(buffers.KeyGradients, _gradients.Key.Row, _keyVectors);
            Clear(buffers.ValueGradients, _gradients.Value.Row, _valueVectors);
            for (long turn = piece; turn < (long)_problem.Group * _tiles.QueryBlocks; turn += _gradients.Pieces)
            {
                var (member, index) = Math.DivRem(turn, _tiles.QueryBlocks);
                RunBlock(operands, batch, keyHead * _problem.Group + member, (int)index, buffers);
            }
        }
    }

    /// <summary>Copies rows, times a factor, into rows of whole vectors.</summary>
    [MethodImpl(Hot)]
    private static void PadRows(TVector* to, byte* from, long stride, int rows, int columns, T factor)
    {
        TVector factors = TSimd.Broadcast(factor);
        int whole = columns / LaneCount;
        for (int row = 0; row < rows; row++, from += stride)
        {
            for (int vector = 0; vector < whole; vector++)
            {
                *to++ = TSimd.Multiply(((TVector*)from)[vector], factors);
            }

            if (whole * LaneCount < columns)
            {
                *to = default;
                for (int column = whole * LaneCount; column < columns; column++)
                {
                    ((T*)to)[column % LaneCount] = ((T*)from)[column] * factor;
                }

                to++;
            }
        }
    }

    /// <summary>Turns the scores into the weights after dropout, and the gradients of those into the scores' gradients.</summary>
    [MethodImpl(Hot | MethodImplOptions.NoInlining)]
    private static void ThroughSoftmax<TDrops>(in QueryBlock block, in Buffers buffers)
        where TDrops : ICount
    {
        for (int vector = block.FirstVector; vector < block.LastVector; vector++)
        {
            TVector largest = buffers.Largest[vector], reciprocal = buffers.Reciprocals[vector], mean = buffers.Means[vector];
            TVector* scores = buffers.Weights + vector, slopes = buffers.Slopes + vector, factors = buffers.Factors + vector;
            for (nint at = 0, end = block.Keys * Width; at < end; at += Width)
            {
                TVector weight = TSimd.Multiply(SoftmaxMath<T, TVector, TSimd>.Exp(TSimd.Subtract(scores[at], largest)), reciprocal);
                TVector slope = TDrops.Value > 0 ? TSimd.Multiply(slopes[at], factors[at]) : slopes[at];
                scores[at] = TDrops.Value > 0 ? TSimd.Multiply(weight, factors[at]) : weight;
                slopes[at] = TSimd.Multiply(weight, TSimd.Subtract(slope, mean));
            }
        }
    }

    [MethodImpl(Hot)]
    private void Clear(byte* rows, long stride, int vectors)
    {
        for (int row = 0; row < _problem.Keys; row++, rows += stride)
        {
            for (int vector = 0; vector < vectors; vector++)
            {
                ((TVector*)rows)[vector] = default;
            }
        }
    }

    [MethodImpl(Hot | MethodImplOptions.NoInlining)]
    private void RunBlock(byte** operands, long batch, long head, int index, in Buffers buffers)
    {
        QueryBlock block = _tiles.Start((AttentionInputs*)(operands + 7), batch, head, index, buffers.Queries);
        Stage(operands, block, buffers);
        while (_tiles.Next(ref block, buffers.Queries, buffers.Weights, buffers.Slopes))
        {
            RunTile(block, buffers);
            if (_gradients.Mask is { } strides)
            {
                AddToMask(strides.At(operands[3], batch, head, block.FirstQuery), strides, block, (T*)buffers.Slopes);
            }
        }

        ScoreTiles<T, TVector, TSimd>.Scale(buffers.QueryGradients, _problem.Features, block.LastVector, _problem.Scale);
        byte* result = _gradients.Query.At(operands[0], batch, head, block.FirstQuery);
        Mover.Transpose(sizeof(T), result, _gradients.Query.Row, (byte*)buffers.QueryGradients, RowBytes, _problem.Features, block.Queries);
    }

    /// <summary>Brings what stays the same for all of a block's tiles into the buffers.</summary>
    [MethodImpl(Hot | MethodImplOptions.NoInlining)]
    private void Stage(byte** operands, in QueryBlock block, in Buffers buffers)
    {
        var (batch, head, first, count) = (block.Batch, block.Head, block.FirstQuery, block.Queries);
        byte* queries = _problem.Query.At(block.Inputs->Query, batch, head, first);
        byte* given = _gradients.Output.At(operands[4], batch, head, first), results = _problem.Output.At(operands[5], batch, head, first);
        PadRows(buffers.QueryRows, queries, _problem.Query.Row, count, _problem.Features, T.CreateTruncating(_problem.Scale));
        PadRows(buffers.GivenRows, given, _gradients.Output.Row, count, _problem.ValueFeatures, T.One);
        ScoreTiles<T, TVector, TSimd>.ToLanes(buffers.Given, given, _gradients.Output.Row, count, _problem.ValueFeatures);
        new Span<TVector>(buffers.QueryGradients, _problem.Features * Width).Clear();
        new Span<TVector>(buffers.Largest, 3 * Width).Clear();
        T* statistics = (T*)operands[6] + _problem.StatisticsOf(batch, head) + first;
        new Span<T>(statistics, count).CopyTo(new(buffers.Largest, count));
        new Span<T>(statistics + _problem.Queries, count).CopyTo(new(buffers.Reciprocals, count));
        for (int query = 0; query < count; query++, given += _gradients.Output.Row, results += _problem.Output.Row)
        {
            ((T*)buffers.Means)[query] = SoftmaxMath<T, TVector, TSimd>.Dot((T*)given, (T*)results, _problem.ValueFeatures);
        }
    }

    [MethodImpl(Hot | MethodImplOptions.NoInlining)]
    private void RunTile(in QueryBlock block, in Buffers buffers)
    {
        long keyHead = block.Head / _problem.Group;
        byte* keys = _problem.Key.At(block.Inputs->Key, block.Batch, keyHead, block.FirstKey);
        byte* values = _problem.Value.At(block.Inputs->Value, block.Batch, keyHead, block.FirstKey);
        int first = block.FirstVector, skipped = first * LaneCount, queries = block.Queries - skipped;
        TVector* slopes = buffers.Slopes + first;
        _toWeights.Run(slopes, values, buffers.Given + first, block.Keys, block.Vectors, _problem.ValueFeatures, adds: false);
        if (_problem.Dropout is null)
        {
            ThroughSoftmax<Zero>(block, buffers);
        }
        else
        {
            _tiles.DrawFactors(block, buffers.Factors);
            ThroughSoftmax<One>(block, buffers);
        }

        _toValues.Run(
            buffers.ValueGradients + block.FirstKey * _gradients.Value.Row, buffers.Weights + first,
            buffers.GivenRows + skipped * _valueVectors, block.Keys, _valueVectors, queries, adds: true);
        _toKeys.Run(
            buffers.KeyGradients + block.FirstKey * _gradients.Key.Row, slopes,
            buffers.QueryRows + skipped * _keyVectors, block.Keys, _keyVectors, queries, adds: true);
        _toQueries.Run(buffers.QueryGradients + first, keys, slopes, _problem.Features, block.Vectors, block.Keys, adds: true);
    }

    [MethodImpl(Hot | MethodImplOptions.NoInlining)]
    private static void AddToMask(byte* rows, HeadStrides strides, in QueryBlock block, T* slopes)
    {
        for (int query = block.FirstVector * LaneCount; query < block.Queries; query++)
        {
            byte* sum = rows + query * strides.Row + block.FirstKey * strides.Column;
            for (int key = 0; key < block.Keys; key++, sum += strides.Column)
            {
                *(T*)sum += slopes[key * MaxQueries + query];
            }
        }
    }

    private Buffers Allocate()
    {
        long tile = MaxKeys * Width, queries = (long)_problem.Features * Width, given = (long)_problem.ValueFeatures * Width;
        long queryRows = (long)MaxQueries * _keyVectors, givenRows = (long)MaxQueries * _valueVectors;
        Buffers buffers = default;
        buffers.Weights = Scratch.Get<TVector>(3 * tile + 3 * Width + 2 * queries + given + queryRows + givenRows);
        buffers.Slopes = buffers.Weights + tile;
        buffers.Largest = buffers.Slopes + tile;
        buffers.Reciprocals = buffers.Largest + Width;
        buffers.Means = buffers.Reciprocals + Width;
        buffers.Queries = buffers.Means + Width;
        buffers.QueryGradients = buffers.Queries + queries;
        buffers.Given = buffers.QueryGradients + queries;
        buffers.QueryRows = buffers.Given + given;
        buffers.GivenRows = buffers.QueryRows + queryRows;
        buffers.Factors = buffers.GivenRows + givenRows;
        return buffers;
    }

    private struct Buffers
    {
        /// <summary>Tiles: the weights, their gradients, and dropout's factors.</summary>
        public TVector* Weights, Slopes, Factors;

        /// <summary>For each query: its statistics, and the mean of its slopes under its weights.</summary>
        public TVector* Largest, Reciprocals, Means;

        /// <summary>With a row for each feature: the scaled queries, their gradients, and the result's gradient.</summary>
        public TVector* Queries, QueryGradients, Given;

        /// <summary>With a row for each query: the scaled queries, and the result's gradient.</summary>
        public TVector* QueryRows, GivenRows;

        /// <summary>The task's part of the outputs.</summary>
        public byte* KeyGradients, ValueGradients;
    }
}
