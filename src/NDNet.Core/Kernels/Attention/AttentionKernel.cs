using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// Attention with an online softmax (Milakov and Gimelshein, 2018; Dao et al., 2022): a block of queries passes along the keys, and
/// rescales its sums whenever its largest scores grow. Operands: result, statistics, then <see cref="AttentionInputs"/>.
/// </summary>
internal sealed unsafe class AttentionKernel<T, TVector, TSimd>(AttentionProblem problem) : Kernel
    where T : unmanaged, IFloatingPointIeee754<T>, IMinMaxValue<T>
    where TVector : unmanaged
    where TSimd : ISoftmaxSimd<T, TVector>
{
    private const int RowBytes = ScoreTiles<T, TVector, TSimd>.RowBytes, MaxKeys = ScoreTiles<T, TVector, TSimd>.MaxKeys;

    private readonly ScoreTiles<T, TVector, TSimd> _tiles = new(problem);
    private readonly TileProduct<T, TVector, TSimd> _weightedValues = new(RowBytes, sizeof(T), problem.Value.Row, RowBytes, MaxKeys);

    public override int? Outputs => 2;

    private static int Width => ScoreTiles<T, TVector, TSimd>.Width;

    private long Blocks => (long)problem.Batch * problem.Heads * _tiles.QueryBlocks;

    public override int Parts(int threads) => PartsFor(problem.Work, Blocks, threads);

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        TVector* memory = Scratch.Get<TVector>((2L * MaxKeys + 2 + problem.Features + problem.ValueFeatures) * Width);
        var (first, last) = Share(Blocks, part, parts);
        for (long task = first; task < last; task++)
        {
            // Early and late blocks take turns, so that parts cost the same under a causal mask.
            var (head, turn) = Math.DivRem(task, _tiles.QueryBlocks);
            long index = turn % 2 == 0 ? turn / 2 : _tiles.QueryBlocks - 1 - turn / 2;
            RunBlock(operands, head / problem.Heads, head % problem.Heads, (int)index, memory);
        }
    }

    [MethodImpl(Hot | MethodImplOptions.NoInlining)]
    private static TVector Largest(TVector* column, int keys, TVector before)
    {
        TVector a = before, b = before, c = before, d = before;
        for (; keys >= 4; keys -= 4, column += 4 * Width)
        {
            a = TSimd.Max(a, column[0]);
            b = TSimd.Max(b, column[Width]);
            c = TSimd.Max(c, column[2 * Width]);
            d = TSimd.Max(d, column[3 * Width]);
        }

        for (; keys > 0; keys--, column += Width)
        {
            a = TSimd.Max(a, *column);
        }

        return TSimd.Max(TSimd.Max(a, b), TSimd.Max(c, d));
    }

    /// <summary>Replaces each score with exp(score − largest), and gives their sum.</summary>
    [MethodImpl(Hot | MethodImplOptions.NoInlining)]
    private static TVector Exponentiate(TVector* column, int keys, TVector largest)
    {
        TVector sum = default;
        for (TVector* end = column + keys * Width; column < end; column += Width)
        {
            TVector weight = SoftmaxMath<T, TVector, TSimd>.Exp(TSimd.Subtract(*column, largest));
            *column = weight;
            sum = TSimd.Add(sum, weight);
        }

        return sum;
    }

    [MethodImpl(Hot | MethodImplOptions.NoInlining)]
    private void RunBlock(byte** operands, long batch, long head, int index, TVector* memory)
    {
        TVector* scores = memory, spare = scores + MaxKeys * Width, largest = spare + MaxKeys * Width, sums = largest + Width;
        TVector* queries = sums + Width, results = queries + (long)problem.Features * Width;
        var inputs = (AttentionInputs*)(operands + 2);
        QueryBlock block = _tiles.Start(inputs, batch, head, index, queries);

        // The lowest finite number stands for −∞, whose difference with a hidden score would be NaN.
        new Span<TVector>(largest, Width).Fill(TSimd.Broadcast(T.MinValue));
        new Span<TVector>(sums, Width).Clear();
        new Span<TVector>(results, problem.ValueFeatures * Width).Clear();
        for (bool isFirst = true; _tiles.Next(ref block, queries, scores, spare); isFirst = false)
        {
            for (int vector = block.FirstVector; vector < block.LastVector; vector++)
            {
                TVector next = Largest(scores + vector, block.Keys, largest[vector]);
                TVector decay = SoftmaxMath<T, TVector, TSimd>.Exp(TSimd.Subtract(largest[vector], next));
                largest[vector] = next;
                sums[vector] = TSimd.MultiplyAdd(sums[vector], decay, Exponentiate(scores + vector, block.Keys, next));
                ScoreTiles<T, TVector, TSimd>.ScaleLanes(results + vector, isFirst ? 0 : problem.ValueFeatures, decay);
            }

            if (problem.Dropout is not null)
            {
                Drop(block, scores, spare);
            }

            byte* values = problem.Value.At(inputs->Value, batch, head / problem.Group, block.FirstKey);
            _weightedValues.Run(
                results + block.FirstVector, values, scores + block.FirstVector, problem.ValueFeatures, block.Vectors, block.Keys,
                adds: !isFirst);
        }

        Finish(operands, block, results, largest, sums);
    }

    [MethodImpl(Hot | MethodImplOptions.NoInlining)]
    private void Drop(in QueryBlock block, TVector* weights, TVector* factors)
    {
        _tiles.DrawFactors(block, factors);
        for (int row = 0; row < block.Keys * Width; row += Width)
        {
            for (int at = row + block.FirstVector; at < row + block.LastVector; at++)
            {
                weights[at] = TSimd.Multiply(weights[at], factors[at]);
            }
        }
    }

    [MethodImpl(Hot | MethodImplOptions.NoInlining)]
    private void Finish(byte** operands, in QueryBlock block, TVector* results, TVector* largest, TVector* sums)
    {
        TVector one = TSimd.Broadcast(T.One);
        for (int vector = 0; vector < block.LastVector; vector++)
        {
            // The largest score adds 1, so a smaller sum means that the query saw no key.
            sums[vector] = TSimd.IfBelow(sums[vector], one, default, TSimd.Divide(one, sums[vector]));
            ScoreTiles<T, TVector, TSimd>.ScaleLanes(results + vector, problem.ValueFeatures, sums[vector]);
        }

        byte* output = problem.Output.At(operands[0], block.Batch, block.Head, block.FirstQuery);
        Mover.Transpose(sizeof(T), output, problem.Output.Row, (byte*)results, RowBytes, problem.ValueFeatures, block.Queries);
        T* statistics = (T*)operands[1] + problem.StatisticsOf(block.Batch, block.Head) + block.FirstQuery;
        new Span<T>(largest, block.Queries).CopyTo(new(statistics, block.Queries));
        new Span<T>(sums, block.Queries).CopyTo(new(statistics + problem.Queries, block.Queries));
    }
}
