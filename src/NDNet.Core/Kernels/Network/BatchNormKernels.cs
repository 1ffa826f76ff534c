using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace NDNet.Kernels;

/// <summary>
/// Batch normalization of a (rows, channels) matrix. Its kernels share the coefficients, of shape (5, channels): the mean,
/// the scale γ/σ, the bias, 1/σ, and what rounding took from the mean. Then y = (x − mean)·scale + bias. The bias and the
/// gradients make up for that rounding, which matters when the mean is far larger than σ.
/// </summary>
internal static unsafe class BatchNormKernels<T>
    where T : unmanaged, IFloatingPointIeee754<T>
{
    /// <summary>
    /// Each chunk's mean and sum of squared deviations. The chunk's first row is subtracted first, so that a large mean
    /// does not cancel the variance. Operands: float64 moments of shape (chunks, 2, channels), x.
    /// </summary>
    public sealed class Moments(ChannelGrid grid) : ChannelKernel<T>(grid)
    {
        [MethodImpl(Hot)]
        public override void Run(byte** operands, int part, int parts)
        {
            long period = Grid.Period, channels = Grid.Channels;
            T* shift = Scratch.Get<T>(3 * period), sums = shift + period, squares = sums + period;
            var (first, last) = Share(Grid.Chunks, part, parts);
            for (long chunk = first; chunk < last; chunk++)
            {
                T* x = (T*)operands[1] + chunk * Grid.ChunkRows * channels;
                long rows = Grid.RowsIn(chunk);
                Spread(shift, x, 1);
                NativeMemory.Clear(sums, (nuint)(2 * period * sizeof(T)));
                for (long left = rows * channels; left > 0; left -= period, x += period)
                {
                    Lanes.Each<T, Body>(Math.Min(period, left), new(x, shift, sums, squares));
                }

                double* mean = (double*)operands[0] + chunk * 2 * channels, deviations = mean + channels;
                Gather(mean, sums, 2);
                for (long channel = 0; channel < channels; channel++)
                {
                    double offset = mean[channel] / rows;
                    deviations[channel] = Math.Max(0, deviations[channel] - mean[channel] * offset);
                    mean[channel] = double.CreateTruncating(shift[channel]) + offset;
                }
            }
        }

        private readonly struct Body(T* x, T* shift, T* sums, T* squares) : IVectorBody
        {
            [MethodImpl(Inline)]
            public void Step(long j, long n)
            {
                Vector<T> origin = Vector.Load(shift + j);
                Vector<T> d = (n == Vector<T>.Count ? Vector.Load(x + j) : Lanes.Load(x + j, n, origin)) - origin;
                (Vector.Load(sums + j) + d).Store(sums + j);
                Lanes.MultiplyAdd(d, d, Vector.Load(squares + j)).Store(squares + j);
            }
        }
    }

    /// <summary>
    /// Makes the coefficients. Operands: coefficients, weight, bias, running mean, running variance; and in training also the
    /// moments, the next running mean and the next running variance. A batch that would make any of those infinite or NaN, which no
    /// later batch could undo, leaves them all as they were.
    /// </summary>
    public sealed class Coefficients(ChannelGrid grid, double eps, double momentum, bool training) : Kernel
    {
        [MethodImpl(Hot)]
        public override void Run(byte** operands, int part, int parts)
        {
            T* result = (T*)operands[0], weight = (T*)operands[1], bias = (T*)operands[2];
            bool isSpoiled = false;
            for (long channel = 0, channels = grid.Channels; channel < channels; channel++)
            {
                double mean = double.CreateTruncating(((T*)operands[3])[channel]);
                double variance = double.CreateTruncating(((T*)operands[4])[channel]);
                if (training)
                {
                    var (batchMean, deviations) = Combine((double*)operands[5] + channel);
                    ((T*)operands[6])[channel] = T.CreateTruncating((1 - momentum) * mean + momentum * batchMean);
                    ((T*)operands[7])[channel] = T.CreateTruncating((1 - momentum) * variance + momentum * deviations / (grid.Rows - 1));
                    (mean, variance) = (batchMean, deviations / grid.Rows);
                    isSpoiled |= !T.IsFinite(T.CreateTruncating(deviations / (grid.Rows - 1)));
                }

                double inverse = 1 / Math.Sqrt(variance + eps);
                result[channel] = T.CreateTruncating(mean);
                double scale = inverse * double.CreateTruncating(weight[channel]);
                double lost = mean - double.CreateTruncating(result[channel]);
                result[channels + channel] = T.CreateTruncating(scale);
                result[2 * channels + channel] = bias[channel] - T.CreateTruncating(lost * scale);
                result[3 * channels + channel] = T.CreateTruncating(inverse);
                result[4 * channels + channel] = T.CreateTruncating(lost);
            }

            if (isSpoiled)
            {
                long bytes = grid.Channels * sizeof(T);
                Buffer.MemoryCopy(operands[3], operands[6], bytes, bytes);
                Buffer.MemoryCopy(operands[4], operands[7], bytes, bytes);
            }
        }

        [MethodImpl(Hot)]
        private (double Mean, double Deviations) Combine(double* moments)
        {
            long channels = grid.Channels, chunks = grid.Chunks, full = grid.ChunkRows, rest = grid.RowsIn(chunks - 1);
            double mean = 0, deviations = 0;
            for (long chunk = 0; chunk < chunks; chunk++)
            {
                mean += moments[chunk * 2 * channels] * (chunk < chunks - 1 ? full : rest);
            }

            mean /= grid.Rows;
            for (long chunk = 0; chunk < chunks; chunk++)
            {
                double apart = moments[chunk * 2 * channels] - mean;
                deviations += moments[(chunk * 2 + 1) * channels] + apart * apart * (chunk < chunks - 1 ? full : rest);
            }

            return (mean, deviations);
        }
    }

    /// <summary>Operands: y, x, coefficients.</summary>
    public sealed class Normalize(ChannelGrid grid, bool relu) : ChannelKernel<T>(grid)
    {
        [MethodImpl(Hot)]
        public override void Run(byte** operands, int part, int parts)
        {
            long period = Grid.Period, chunk = Grid.ChunkRows * Grid.Channels;
            T* table = Scratch.Get<T>(3 * period);
            Spread(table, (T*)operands[2], 3);
            var floor = new Vector<T>(relu ? T.Zero : T.NegativeInfinity);
            var (first, last) = Share(Grid.Chunks, part, parts);
            for (long at = first * chunk, stop = Math.Min(last * chunk, Grid.Count); at < stop; at += period)
            {
                Lanes.Each<T, Body>(Math.Min(period, stop - at), new((T*)operands[0] + at, (T*)operands[1] + at, table, period, floor));
            }
        }

        private readonly struct Body(T* y, T* x, T* table, long period, Vector<T> floor) : IVectorBody
        {
            [MethodImpl(Inline)]
            public void Step(long j, long n)
            {
                Vector<T> value = Output(Lanes.Load(x + j, n) - Vector.Load(table + j), table + j, period);
                Lanes.Store(y + j, n, Vector.AndNot(value, Vector.LessThan(value, floor)));
            }
        }
    }

    /// <summary>Each chunk's Σg and Σg·(x − mean). Operands: float64 sums of shape (chunks, 2, channels), g, x, coefficients.</summary>
    public sealed class GradientSums(ChannelGrid grid, bool relu) : ChannelKernel<T>(grid)
    {
        [MethodImpl(Hot)]
        public override void Run(byte** operands, int part, int parts)
        {
            long period = Grid.Period, channels = Grid.Channels;
            T* table = Scratch.Get<T>(5 * period), sums = table + 3 * period, products = sums + period;
            Spread(table, (T*)operands[3], 3);
            Vector<T> gate = relu ? Vector<T>.AllBitsSet : default;
            var (first, last) = Share(Grid.Chunks, part, parts);
            for (long chunk = first; chunk < last; chunk++)
            {
                T* g = (T*)operands[1] + chunk * Grid.ChunkRows * channels, x = (T*)operands[2] + chunk * Grid.ChunkRows * channels;
                NativeMemory.Clear(sums, (nuint)(2 * period * sizeof(T)));
                for (long left = Grid.RowsIn(chunk) * channels; left > 0; left -= period, g += period, x += period)
                {
                    Lanes.Each<T, Body>(Math.Min(period, left), new(g, x, table, sums, products, period, gate));
                }

                Gather((double*)operands[0] + chunk * 2 * channels, sums, 2);
            }
        }

        private readonly struct Body(T* g, T* x, T* table, T* sums, T* products, long period, Vector<T> gate) : IVectorBody
        {
            [MethodImpl(Inline)]
            public void Step(long j, long n)
            {
                Vector<T> centred = Lanes.Load(x + j, n) - Vector.Load(table + j);
                Vector<T> passed = Gate(Lanes.Load(g + j, n), centred, table + j, period, gate);
                (Vector.Load(sums + j) + passed).Store(sums + j);
                Lanes.MultiplyAdd(passed, centred, Vector.Load(products + j)).Store(products + j);
            }
        }
    }

    /// <summary>
    /// Operands: the weight's gradient, the bias's gradient, corrections of shape (2, channels), sums, coefficients. The
    /// corrections are what the batch's own mean and variance, over its rows, take from the input's gradient: nothing, in evaluation.
    /// </summary>
    public sealed class ParameterGradients(ChannelGrid grid, long rows, bool training) : Kernel
    {
        [MethodImpl(Hot)]
        public override void Run(byte** operands, int part, int parts)
        {
            T* corrections = (T*)operands[2];
            double* sums = (double*)operands[3];
            for (long channel = 0, channels = grid.Channels, chunks = grid.Chunks; channel < channels; channel++)
            {
                double sum = 0, product = 0, inverse = double.CreateTruncating(((T*)operands[4])[3 * channels + channel]);
                for (long chunk = 0; chunk < chunks; chunk++)
                {
                    sum += sums[chunk * 2 * channels + channel];
                    product += sums[(chunk * 2 + 1) * channels + channel];
                }

                double lost = double.CreateTruncating(((T*)operands[4])[4 * channels + channel]);
                product -= lost * sum;
                double slope = product * inverse * inverse / rows;
                ((T*)operands[0])[channel] = T.CreateTruncating(product * inverse);
                ((T*)operands[1])[channel] = T.CreateTruncating(sum);
                corrections[channel] = T.CreateTruncating(training ? sum / rows - lost * slope : 0);
                corrections[channels + channel] = T.CreateTruncating(training ? slope : 0);
            }
        }
    }

    /// <summary>Operands: the input's gradient, g, x, coefficients, corrections.</summary>
    public sealed class InputGradient(ChannelGrid grid, bool relu) : ChannelKernel<T>(grid)
    {
        [MethodImpl(Hot)]
        public override void Run(byte** operands, int part, int parts)
        {
            long period = Grid.Period, chunk = Grid.ChunkRows * Grid.Channels;
            T* table = Scratch.Get<T>(5 * period), level = table + 3 * period, slope = level + period;
            Spread(table, (T*)operands[3], 3);
            Spread(level, (T*)operands[4], 2);
            Vector<T> gate = relu ? Vector<T>.AllBitsSet : default;
            var (first, last) = Share(Grid.Chunks, part, parts);
            for (long at = first * chunk, stop = Math.Min(last * chunk, Grid.Count); at < stop; at += period)
            {
                T* result = (T*)operands[0] + at, g = (T*)operands[1] + at, x = (T*)operands[2] + at;
                Lanes.Each<T, Body>(Math.Min(period, stop - at), new(result, g, x, table, level, slope, period, gate));
            }
        }

        private readonly struct Body(T* result, T* g, T* x, T* table, T* level, T* slope, long period, Vector<T> gate) : IVectorBody
        {
            [MethodImpl(Inline)]
            public void Step(long j, long n)
            {
                Vector<T> centred = Lanes.Load(x + j, n) - Vector.Load(table + j);
                Vector<T> passed = Gate(Lanes.Load(g + j, n), centred, table + j, period, gate);
                Vector<T> correction = Lanes.MultiplyAdd(centred, Vector.Load(slope + j), Vector.Load(level + j));
                Lanes.Store(result + j, n, (passed - correction) * Vector.Load(table + period + j));
            }
        }
    }

    [MethodImpl(Kernel.Inline)]
    private static Vector<T> Output(Vector<T> centred, T* table, long period) =>
        Lanes.MultiplyAdd(centred, Vector.Load(table + period), Vector.Load(table + 2 * period));

    /// <summary>The gradient that a fused ReLU lets through. Computing the output again is cheaper than reading it.</summary>
    [MethodImpl(Kernel.Inline)]
    private static Vector<T> Gate(Vector<T> g, Vector<T> centred, T* table, long period, Vector<T> gate) =>
        Vector.AndNot(g, gate & Vector.LessThanOrEqual(Output(centred, table, period), default));
}
