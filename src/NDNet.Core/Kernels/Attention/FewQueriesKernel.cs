using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// Attention for too few queries to fill a vector, as in generation: one query at a time, with the lanes along the features. It
/// holds one row of scores. Operands: as for <see cref="AttentionKernel{T, TVector, TSimd}"/>.
/// </summary>
internal sealed unsafe class FewQueriesKernel<T, TVector, TSimd>(AttentionProblem problem) : Kernel
    where T : unmanaged, IFloatingPointIeee754<T>, IMinMaxValue<T>
    where TVector : unmanaged
    where TSimd : ISoftmaxSimd<T, TVector>
{
    /// <summary>Beyond this a row of scores would be too much for a thread to keep.</summary>
    private const int MaxKeys = 1 << 20;

    public override int? Outputs => 2;

    private static int LaneCount => sizeof(TVector) / sizeof(T);

    private long Rows => (long)problem.Batch * problem.Heads * problem.Queries;

    public static bool Suits(AttentionProblem problem) =>
        problem.Queries <= Math.Max(LaneCount / 4, 1) && problem.Keys <= MaxKeys && problem.Dropout is null;

    public override int Parts(int threads) => PartsFor(problem.Work, Rows, threads);

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        var inputs = (AttentionInputs*)(operands + 2);
        var (first, last) = Share(Rows, part, parts);
        for (long row = first; row < last; row++)
        {
            var (item, query) = Math.DivRem(row, problem.Queries);
            var (batch, head) = Math.DivRem(item, problem.Heads);
            int keys = problem.KeysSeen(inputs, batch, head, query);
            T* scores = Scratch.Get<T>(problem.Keys + LaneCount);
            T largest = Score(scores, inputs, batch, head, query, keys);
            T sum = Exponentiate(scores, keys, largest), reciprocal = sum == T.Zero ? T.Zero : T.One / sum;
            byte* values = problem.Value.At(inputs->Value, batch, head / problem.Group);
            WeighValues((T*)problem.Output.At(operands[0], batch, head, query), scores, values, keys, reciprocal);
            T* statistics = (T*)operands[1] + problem.StatisticsOf(batch, head) + query;
            statistics[0] = largest;
            statistics[problem.Queries] = reciprocal;
        }
    }

    /// <summary>Replaces each score with exp(score − largest), and gives their sum.</summary>
    [MethodImpl(Hot | MethodImplOptions.NoInlining)]
    private static T Exponentiate(T* scores, int keys, T largest)
    {
        *(TVector*)(scores + keys) = TSimd.Broadcast(T.NegativeInfinity);
        TVector sums = default, shift = TSimd.Broadcast(largest);
        for (var at = (TVector*)scores; at < scores + keys; at++)
        {
            *at = SoftmaxMath<T, TVector, TSimd>.Exp(TSimd.Subtract(*at, shift));
            sums = TSimd.Add(sums, *at);
        }

        return TSimd.Sum(sums);
    }

    /// <summary>Writes a query's masked scores, and gives the largest, or the lowest finite number if that is larger.</summary>
    [MethodImpl(Hot | MethodImplOptions.NoInlining)]
    private T Score(T* scores, AttentionInputs* inputs, long batch, long head, long row, int keys)
    {
        T* query = (T*)problem.Query.At(inputs->Query, batch, head, row);
        byte* key = problem.Key.At(inputs->Key, batch, head / problem.Group), mask = problem.Mask.At(inputs->Mask, batch, head, row);
        T scale = T.CreateTruncating(problem.Scale), largest = T.MinValue;
        var (features, keyStride, maskKind) = (problem.Features, problem.Key.Row, problem.MaskKind);
        for (int at = 0; at < keys; at++, key += keyStride)
        {
            T score = SoftmaxMath<T, TVector, TSimd>.Dot(query, (T*)key, features) * scale;
            if (maskKind != MaskKind.None)
            {
                score += AttentionMask.Addend<T>(maskKind, mask + at * problem.Mask.Column);
            }

            scores[at] = score;
            largest = T.MaxNative(largest, score);
        }

        return largest;
    }

    [MethodImpl(Hot | MethodImplOptions.NoInlining)]
    private void WeighValues(T* result, T* weights, byte* values, int keys, T reciprocal)
    {
        int feature = 0;
        for (; feature <= problem.ValueFeatures - 4 * LaneCount; feature += 4 * LaneCount)
        {
            Weigh<Four>((TVector*)(result + feature), weights, values + feature * sizeof(T), keys, reciprocal);
        }

        for (; feature <= problem.ValueFeatures - LaneCount; feature += LaneCount)
        {
            Weigh<One>((TVector*)(result + feature), weights, values + feature * sizeof(T), keys, reciprocal);
        }

        for (; feature < problem.ValueFeatures; feature++)
        {
            T sum = T.Zero;
            for (int key = 0; key < keys; key++)
            {
                sum += weights[key] * ((T*)(values + key * problem.Value.Row))[feature];
            }

            result[feature] = sum * reciprocal;
        }
    }

    [MethodImpl(Hot | MethodImplOptions.NoInlining)]
    private void Weigh<TWidth>(TVector* result, T* weights, byte* values, int keys, T reciprocal)
        where TWidth : ICount
    {
        TVector a = default, b = default, c = default, d = default;
        long stride = problem.Value.Row;
        for (int key = 0; key < keys; key++, values += stride)
        {
            TVector weight = TSimd.Broadcast(weights[key]);
            a = TSimd.MultiplyAdd(weight, ((TVector*)values)[0], a);
            if (TWidth.Value == 4)
            {
                b = TSimd.MultiplyAdd(weight, ((TVector*)values)[1], b);
                c = TSimd.MultiplyAdd(weight, ((TVector*)values)[2], c);
                d = TSimd.MultiplyAdd(weight, ((TVector*)values)[3], d);
            }
        }

        TVector factor = TSimd.Broadcast(reciprocal);
        result[0] = TSimd.Multiply(a, factor);
        if (TWidth.Value == 4)
        {
            result[1] = TSimd.Multiply(b, factor);
            result[2] = TSimd.Multiply(c, factor);
            result[3] = TSimd.Multiply(d, factor);
        }
    }
}
