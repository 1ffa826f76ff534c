using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace NDNet.Kernels;

/// <summary>
/// Normalization of each row of a contiguous matrix. The kernels share three statistics a row: a value near the mean, the
/// mean's offset from it, and 1/σ. Subtracting in two steps keeps the result accurate when the mean is far larger than σ.
/// </summary>
internal static unsafe class LayerNormKernels<T>
    where T : unmanaged, IFloatingPointIeee754<T>
{
    /// <summary>The rows whose parameter gradients are summed together, whatever the number of threads.</summary>
    public const int ChunkRows = 64;

    /// <summary>The elements that are summed in the array's own precision before they go into a double.</summary>
    private const int Block = 1024;

    private interface ITerms
    {
        /// <summary>Adds up to a vector of terms to each of two sums.</summary>
        void Add(long j, long n, ref Vector<T> first, ref Vector<T> second);
    }

    [MethodImpl(Kernel.Hot)]
    private static (double First, double Second) Means<TTerms>(long length, TTerms terms)
        where TTerms : struct, ITerms
    {
        double first = 0, second = 0;
        for (long j = 0; j < length;)
        {
            Vector<T> a = Vector<T>.Zero, b = a, c = a, d = a;
            long end = Math.Min(j + Block, length);
            for (; j + 2 * Vector<T>.Count <= end; j += 2 * Vector<T>.Count)
            {
                terms.Add(j, Vector<T>.Count, ref a, ref b);
                terms.Add(j + Vector<T>.Count, Vector<T>.Count, ref c, ref d);
            }

            for (; j < end; j += Vector<T>.Count)
            {
                terms.Add(j, end - j, ref a, ref b);
            }

            first += double.CreateTruncating(Vector.Sum(a + c));
            second += double.CreateTruncating(Vector.Sum(b + d));
        }

        double share = 1.0 / length;
        return (first * share, second * share);
    }

    /// <summary>Operands: y, the statistics, x, weight, bias.</summary>
    public sealed class Normalize(long rows, long length, double eps) : Kernel, IRowwise
    {
        public override int? Outputs => 2;

        public long Rows => rows;

        public long Work => rows * (3 * length + 64);

        public long RowBytes(int operand) => sizeof(T) * operand switch { 0 or 2 => length, 1 => 3, _ => 0 };

        public override int Parts(int threads) => PartsFor(Work, rows, threads);

        public override void Run(byte** operands, int part, int parts)
        {
            var (first, last) = Share(rows, part, parts);
            RunRows(operands, first, last);
        }

        [MethodImpl(Hot)]
        public void RunRows(byte** operands, long first, long last)
        {
            for (long row = first, n = length; row < last; row++)
            {
                T* statistics = (T*)operands[1] + 3 * row, x = (T*)operands[2] + row * n;
                T origin = x[0];
                var (offset, square) = Means(n, new Deviations(x, origin));
                if (offset * offset > 0.8 * square)
                {
                    // The first element is over 2σ from the mean, so that the variance would lose digits.
                    origin += T.CreateTruncating(offset);
                    (offset, square) = Means(n, new Deviations(x, origin));
                }

                statistics[0] = origin;
                statistics[1] = T.CreateTruncating(offset);
                statistics[2] = T.CreateTruncating(1 / Math.Sqrt(Math.Max(square - offset * offset, 0) + eps));
                Lanes.Each<T, Body>(n, new((T*)operands[0] + row * n, new(x, statistics), (T*)operands[3], (T*)operands[4]));
            }
        }

        [method: MethodImpl(Inline)]
        private readonly struct Deviations(T* x, T from) : ITerms
        {
            private readonly Vector<T> _origin = new(from);

            [MethodImpl(Inline)]
            public void Add(long j, long n, ref Vector<T> first, ref Vector<T> second)
            {
                Vector<T> d = (n == Vector<T>.Count ? Vector.Load(x + j) : Lanes.Load(x + j, n, _origin)) - _origin;
                first += d;
                second = Lanes.MultiplyAdd(d, d, second);
            }
        }

        [method: MethodImpl(Inline)]
        private readonly struct Body(T* y, Row x, T* weight, T* bias) : IVectorBody
        {
            [MethodImpl(Inline)]
            public void Step(long j, long n) =>
                Lanes.Store(y + j, n, Lanes.MultiplyAdd(x.At(j, n), Lanes.Load(weight + j, n), Lanes.Load(bias + j, n)));
        }
    }

    /// <summary>Operands: x's gradient, the weight's and the bias's by chunk, y's gradient, x, statistics, weight.</summary>
    public sealed class Gradients(long rows, long length) : Kernel
    {
        public override int Parts(int threads) => PartsFor(rows * (4 * length + 64), CeilDiv(rows, ChunkRows), threads);

        [MethodImpl(Hot)]
        public override void Run(byte** operands, int part, int parts)
        {
            var (first, last) = Share(CeilDiv(rows, ChunkRows), part, parts);
            for (long chunk = first, n = length; chunk < last; chunk++)
            {
                T* dWeight = (T*)operands[1] + chunk * n, dBias = (T*)operands[2] + chunk * n, weight = (T*)operands[6];
                NativeMemory.Clear(dWeight, (nuint)(n * sizeof(T)));
                NativeMemory.Clear(dBias, (nuint)(n * sizeof(T)));
                for (long row = chunk * ChunkRows, end = Math.Min(row + ChunkRows, rows); row < end; row++)
                {
                    T* g = (T*)operands[3] + row * n;
                    var x = new Row((T*)operands[4] + row * n, (T*)operands[5] + 3 * row);

                    // Measured from its first element, a constant gradient cancels exactly, however large 1/σ is.
                    var origin = new Vector<T>(g[0] * weight[0]);
                    var (offset, slope) = Means(n, new Projections(dWeight, dBias, g, x, weight, origin));
                    Input(n, new((T*)operands[0] + row * n, g, x, weight, origin + Lanes.Of<T>(offset), Lanes.Of<T>(slope)));
                }
            }
        }

        // Apart from Run, to stay within the JIT's budget for inlining.
        [MethodImpl(Hot | MethodImplOptions.NoInlining)]
        private static void Input(long n, in InputBody body) => Lanes.Each<T, InputBody>(n, body);

        /// <summary>Adds to the parameters' gradients on the way.</summary>
        [method: MethodImpl(Inline)]
        private readonly struct Projections(T* dWeight, T* dBias, T* g, Row x, T* weight, Vector<T> origin) : ITerms
        {
            [MethodImpl(Inline)]
            public void Add(long j, long n, ref Vector<T> first, ref Vector<T> second)
            {
                Vector<T> gradient = Lanes.Load(g + j, n), scaled = gradient * Lanes.Load(weight + j, n) - origin, normal = x.At(j, n);
                Lanes.Store(dWeight + j, n, Lanes.MultiplyAdd(gradient, normal, Lanes.Load(dWeight + j, n)));
                Lanes.Store(dBias + j, n, Lanes.Load(dBias + j, n) + gradient);
                if (n < Vector<T>.Count)
                {
                    (scaled, normal) = (scaled & Lanes.First<T>(n), normal & Lanes.First<T>(n));
                }

                first += scaled;
                second = Lanes.MultiplyAdd(scaled, normal, second);
            }
        }

        [method: MethodImpl(Inline)]
        private readonly struct InputBody(T* dx, T* g, Row x, T* weight, Vector<T> mean, Vector<T> slope) : IVectorBody
        {
            [MethodImpl(Inline)]
            public void Step(long j, long n) =>
                Lanes.Store(dx + j, n, (Lanes.Load(g + j, n) * Lanes.Load(weight + j, n) - mean - x.At(j, n) * slope) * x.Inverse);
        }
    }

    /// <summary>A row, read as (x − mean)/σ.</summary>
    [method: MethodImpl(Kernel.Inline)]
    private readonly struct Row(T* x, T* statistics)
    {
        public readonly Vector<T> Inverse = new(statistics[2]);
        private readonly Vector<T> _origin = new(statistics[0]), _offset = new(statistics[1]);

        [MethodImpl(Kernel.Inline)]
        public Vector<T> At(long j, long n) => (Lanes.Load(x + j, n) - _origin - _offset) * Inverse;
    }
}
