using System.Diagnostics;
using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// A sparse linear map along one axis: output o is the sum of Weights[t]·input[Sources[t]], for t from Starts[o] up to
/// Starts[o + 1].
/// </summary>
internal sealed record Blend(int Inputs, int[] Starts, int[] Sources, double[] Weights)
{
    /// <summary>The most terms, and the most inputs or outputs, that an axis may have.</summary>
    public const int Limit = 1 << 27;

    public int Outputs => Starts.Length - 1;

    /// <summary>The terms are counted first, so that <paramref name="checkFits"/> can refuse the table's bytes.</summary>
    public static Blend Of(int inputs, int outputs, Action<long> checkFits, Func<int, Terms> termsOf)
    {
        checkFits(Bytes(outputs, terms: 0));
        int[] starts = new int[outputs + 1];
        for (int output = 0; output < outputs; output++)
        {
            starts[output + 1] = starts[output] + termsOf(output).Count;
        }

        checkFits(Bytes(outputs, starts[outputs]));
        var blend = new Blend(inputs, starts, new int[starts[outputs]], new double[starts[outputs]]);
        for (int output = 0; output < outputs; output++)
        {
            Terms terms = termsOf(output);
            for (int i = 0; i < terms.Count; i++)
            {
                long source = terms.First + (long)i * terms.Step;
                blend.Sources[starts[output] + i] = (ulong)source < (ulong)inputs ? (int)source : throw new UnreachableException();
                blend.Weights[starts[output] + i] = i == 0 ? terms.FirstWeight : terms.OtherWeight;
            }
        }

        return blend;
    }

    /// <summary>The adjoint, with which a gradient is gathered and never scattered.</summary>
    public Blend Transposed(Action<long> checkFits)
    {
        checkFits(Bytes(2L * Inputs, Sources.Length));
        var result = new Blend(Outputs, new int[Inputs + 1], new int[Sources.Length], new double[Sources.Length]);
        Array.ForEach(Sources, source => result.Starts[source + 1]++);
        for (int input = 0; input < Inputs; input++)
        {
            result.Starts[input + 1] += result.Starts[input];
        }

        int[] next = [.. result.Starts];
        for (int output = 0; output < Outputs; output++)
        {
            for (int term = Starts[output]; term < Starts[output + 1]; term++)
            {
                int place = next[Sources[term]]++;
                (result.Sources[place], result.Weights[place]) = (output, Weights[term]);
            }
        }

        return result;
    }

    /// <summary>A kernel keeps the weights once more, in its own dtype.</summary>
    private static long Bytes(long starts, long terms) => starts * sizeof(int) + terms * (sizeof(int) + 2 * sizeof(double));

    /// <summary>Those of one output: so many inputs, a step apart. No weight is zero, which would turn an infinity into NaN.</summary>
    public readonly record struct Terms(long First, int Count, int Step, double FirstWeight, double OtherWeight)
    {
        public static Terms Copy(int input) => new(input, 1, 1, 1, 1);
    }
}

/// <summary>
/// Blends the rows of channels-last images, and then their columns, one output row at a time. Operands: result, input.
/// </summary>
internal sealed unsafe class ResampleKernel<T>(long images, int channels, Blend down, Blend across) : Kernel
    where T : unmanaged, IFloatingPointIeee754<T>
{
    /// <summary>The most terms that are added in order. A longer sum is taken by halves, which keeps it accurate.</summary>
    private const int PlainTerms = 128;

    private readonly T[] _down = Array.ConvertAll(down.Weights, T.CreateTruncating);
    private readonly T[] _across = Array.ConvertAll(across.Weights, T.CreateTruncating);

    public override int Parts(int threads) => PartsFor(
        images * channels * ((long)down.Outputs * across.Outputs + (long)down.Inputs * across.Inputs), images * down.Outputs, threads);

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        long width = (long)across.Inputs * channels;
        T* blended = Scratch.Get<T>(width);
        var (first, last) = Share(images * down.Outputs, part, parts);
        fixed (int* sources = down.Sources)
        fixed (T* weights = _down)
        {
            for (long line = first; line < last; line++)
            {
                var (image, row) = Math.DivRem(line, down.Outputs);
                int start = down.Starts[row], count = down.Starts[row + 1] - start;
                T* x = (T*)operands[1] + image * down.Inputs * width, y = (T*)operands[0] + line * across.Outputs * channels;
                if (count == 1 && weights[start] == T.One)
                {
                    Columns(y, x + sources[start] * width);
                }
                else
                {
                    Lanes.Each<T, Body>(width, new(blended, x, width, sources + start, weights + start, count));
                    Columns(y, blended);
                }
            }
        }
    }

    [MethodImpl(Hot)]
    private void Columns(T* y, T* x)
    {
        long n = channels, outputs = across.Outputs;
        fixed (int* starts = across.Starts, sources = across.Sources)
        fixed (T* weights = _across)
        {
            for (long column = 0; column < outputs; column++, y += n)
            {
                int start = starts[column], end = starts[column + 1];
                if (n > 1 || end - start > PlainTerms)
                {
                    Lanes.Each<T, Body>(n, new(y, x, n, sources + start, weights + start, end - start));
                    continue;
                }

                T sum = T.Zero;
                for (int term = start; term < end; term++)
                {
                    sum += weights[term] * x[sources[term]];
                }

                *y = sum;
            }
        }
    }

    [MethodImpl(Inline)]
    private static Vector<T> InOrder(T* x, long n, long step, int* sources, T* weights, int count)
    {
        Vector<T> sum = Vector<T>.Zero;
        for (int term = 0; term < count; term++)
        {
            sum = Lanes.MultiplyAdd(Lanes.Load(x + sources[term] * step, n), new(weights[term]), sum);
        }

        return sum;
    }

    [MethodImpl(Hot)]
    private static Vector<T> ByHalves(T* x, long n, long step, int* sources, T* weights, int count)
    {
        int half = count / 2;
        return count <= PlainTerms
            ? InOrder(x, n, step, sources, weights, count)
            : ByHalves(x, n, step, sources, weights, half) + ByHalves(x, n, step, sources + half, weights + half, count - half);
    }

    private readonly struct Body(T* y, T* x, long step, int* sources, T* weights, int count) : IVectorBody
    {
        [MethodImpl(Inline)]
        public void Step(long j, long n) => Lanes.Store(
            y + j,
            n,
            count <= PlainTerms ? InOrder(x + j, n, step, sources, weights, count) : ByHalves(x + j, n, step, sources, weights, count));
    }
}
