using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>The loops over contiguous float64 vectors that factorizations run between their matrix products.</summary>
internal static unsafe class VectorLoops
{
    /// <summary>More rows than this at once, and the processor would stop fetching them ahead.</summary>
    private const int RowsAtOnce = 16;

    private static int Width => Vector<double>.Count;

    [MethodImpl(Kernel.Hot)]
    public static double Dot(double* x, double* y, long count)
    {
        Vector<double> a = default, b = default, c = default, d = default;
        long i = 0;
        for (; i + 4 * Width <= count; i += 4 * Width)
        {
            a = Vector.MultiplyAddEstimate(Vector.Load(x + i), Vector.Load(y + i), a);
            b = Vector.MultiplyAddEstimate(Vector.Load(x + i + Width), Vector.Load(y + i + Width), b);
            c = Vector.MultiplyAddEstimate(Vector.Load(x + i + 2 * Width), Vector.Load(y + i + 2 * Width), c);
            d = Vector.MultiplyAddEstimate(Vector.Load(x + i + 3 * Width), Vector.Load(y + i + 3 * Width), d);
        }

        for (; i + Width <= count; i += Width)
        {
            a = Vector.MultiplyAddEstimate(Vector.Load(x + i), Vector.Load(y + i), a);
        }

        double sum = Vector.Sum(a + b + (c + d));
        for (; i < count; i++)
        {
            sum = double.MultiplyAddEstimate(x[i], y[i], sum);
        }

        return sum;
    }

    /// <summary>Adds α·Σ weights[k]·rows[k] to y, which is as long as a row.</summary>
    [MethodImpl(Kernel.Hot)]
    public static void AddRows(double* y, double alpha, double* weights, long weightStride, in MatrixView rows)
    {
        double* scaled = stackalloc double[RowsAtOnce];
        long length = rows.Columns, stride = rows.RowStride;
        for (long first = 0; first < rows.Rows; first += RowsAtOnce)
        {
            long count = Math.Min(RowsAtOnce, rows.Rows - first), i = 0;
            for (long k = 0; k < count; k++)
            {
                scaled[k] = alpha * weights[(first + k) * weightStride];
            }

            double* top = rows.Data + first * stride;
            for (; i + 4 * Width <= length; i += 4 * Width)
            {
                var sums = (Vector<double>*)(y + i);
                Vector<double> a = sums[0], b = sums[1], c = sums[2], d = sums[3];
                for (long k = 0; k < count; k++)
                {
                    var weight = new Vector<double>(scaled[k]);
                    var terms = (Vector<double>*)(top + k * stride + i);
                    a = Vector.MultiplyAddEstimate(weight, terms[0], a);
                    b = Vector.MultiplyAddEstimate(weight, terms[1], b);
                    c = Vector.MultiplyAddEstimate(weight, terms[2], c);
                    d = Vector.MultiplyAddEstimate(weight, terms[3], d);
                }

                (sums[0], sums[1], sums[2], sums[3]) = (a, b, c, d);
            }

            for (; i + Width <= length; i += Width)
            {
                Vector<double> sum = Vector.Load(y + i);
                for (long k = 0; k < count; k++)
                {
                    sum = Vector.MultiplyAddEstimate(new Vector<double>(scaled[k]), Vector.Load(top + k * stride + i), sum);
                }

                sum.Store(y + i);
            }

            for (; i < length; i++)
            {
                double sum = y[i];
                for (long k = 0; k < count; k++)
                {
                    sum = double.MultiplyAddEstimate(scaled[k], top[k * stride + i], sum);
                }

                y[i] = sum;
            }
        }
    }

    /// <summary>Adds α·x to y.</summary>
    [MethodImpl(Kernel.Hot)]
    public static void AddMultiple(double* y, double alpha, double* x, long count)
    {
        long i = 0;
        for (; i + Width <= count; i += Width)
        {
            Vector.MultiplyAddEstimate(new Vector<double>(alpha), Vector.Load(x + i), Vector.Load(y + i)).Store(y + i);
        }

        for (; i < count; i++)
        {
            y[i] = double.MultiplyAddEstimate(alpha, x[i], y[i]);
        }
    }

    /// <summary>A true division: the reciprocal of a tiny divisor would overflow, and x / x would not always be 1.</summary>
    [MethodImpl(Kernel.Hot)]
    public static void Divide(double* x, double divisor, long count)
    {
        long i = 0;
        for (; i + Width <= count; i += Width)
        {
            (Vector.Load(x + i) / new Vector<double>(divisor)).Store(x + i);
        }

        for (; i < count; i++)
        {
            x[i] /= divisor;
        }
    }

    /// <summary>(x, y) becomes (c·x + s·y, c·y − s·x).</summary>
    [MethodImpl(Kernel.Hot)]
    public static void Rotate(double* x, double* y, double c, double s, long count)
    {
        Vector<double> cosine = new(c), sine = new(s), minusSine = new(-s);
        long i = 0;
        for (; i + Width <= count; i += Width)
        {
            Vector<double> a = Vector.Load(x + i), b = Vector.Load(y + i);
            Vector.MultiplyAddEstimate(cosine, a, sine * b).Store(x + i);
            Vector.MultiplyAddEstimate(cosine, b, minusSine * a).Store(y + i);
        }

        for (; i < count; i++)
        {
            (x[i], y[i]) = (c * x[i] + s * y[i], c * y[i] - s * x[i]);
        }
    }

    [MethodImpl(Kernel.Hot)]
    public static void Swap(double* x, double* y, long count)
    {
        long i = 0;
        for (; i + Width <= count; i += Width)
        {
            Vector<double> kept = Vector.Load(x + i);
            Vector.Load(y + i).Store(x + i);
            kept.Store(y + i);
        }

        for (; i < count; i++)
        {
            (x[i], y[i]) = (y[i], x[i]);
        }
    }

    /// <summary>The first position of the largest magnitude. Comparing the bits makes a NaN the largest of all.</summary>
    [MethodImpl(Kernel.Hot)]
    public static int Largest(double* x, int count)
    {
        int position = 0;
        long largest = -1;
        for (int i = 0; i < count; i++)
        {
            long magnitude = ((long*)x)[i] & long.MaxValue;
            if (magnitude > largest)
            {
                largest = magnitude;
                position = i;
            }
        }

        return position;
    }
}
