using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// Σx² of each chunk of a contiguous array, in float64, where no finite float32 overflows. So a sum that is not finite
/// means an element that is not. Operands: one float64 for each chunk, x.
/// </summary>
internal sealed unsafe class SquareSumKernel<T>(long count) : Kernel
    where T : unmanaged
{
    private const int Chunk = 1 << 13;

    public override int? Outputs => 1;

    public static long Chunks(long count) => CeilDiv(count, Chunk);

    public override int Parts(int threads) => PartsFor(2 * count, Chunks(count), threads);

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        var (first, last) = Share(Chunks(count), part, parts);
        for (long chunk = first; chunk < last; chunk++)
        {
            T* x = (T*)operands[1];
            Vector<double> even = default, odd = default;
            for (long i = chunk * Chunk, end = Math.Min(i + Chunk, count); i < end; i += Vector<T>.Count)
            {
                Vector<T> value = Lanes.Load(x + i, end - i);
                Vector<double> lower = value.As<T, double>(), upper = default;
                if (typeof(T) == typeof(float))
                {
                    lower = Vector.WidenLower(value.As<T, float>());
                    upper = Vector.WidenUpper(value.As<T, float>());
                }

                // Two sums take turns, so that an addition need not wait for the one before it.
                Vector<double> sum = even + Lanes.MultiplyAdd(lower, lower, upper * upper);
                even = odd;
                odd = sum;
            }

            ((double*)operands[0])[chunk] = Vector.Sum(even + odd);
        }
    }
}

/// <summary>Adds up each group of float64 in order, and then the groups' sums. Operands: the total, the groups end to end.</summary>
internal sealed unsafe class GroupedSumKernel(long[] lengths) : Kernel
{
    public override int? Outputs => 1;

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        double* group = (double*)operands[1];
        double total = 0;
        foreach (long length in lengths)
        {
            double sum = 0;
            for (long i = 0; i < length; i++)
            {
                sum += group[i];
            }

            total += sum;
            group += length;
        }

        *(double*)operands[0] = total;
    }
}
