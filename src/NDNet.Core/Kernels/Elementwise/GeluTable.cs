using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics;
using System.Runtime.Intrinsics.X86;

namespace NDNet.Kernels;

/// <summary>
/// GELU and its slope in float32 with AVX-512, whose permutes look up 32 numbers at once. The normal distribution's tail is then a
/// short Taylor series about the nearest of 32 points, with no exponential or division. Lanes past the last point take the formula.
/// </summary>
internal static unsafe class GeluTable
{
    private const int Points = 32, Terms = 8, Count = 16;
    private const float Spacing = 3f / 16, Reach = (Points - 0.51f) * Spacing;

    private static readonly float[] Memory = GC.AllocateArray<float>(2 * Terms * Points + Count, pinned: true);

    /// <summary>Φ(−a), and then GELU's slope at −a. Each has a row of points for each power, from the lowest on.</summary>
    private static readonly float* Series = Expand();

    [MethodImpl(Kernel.Inline)]
    public static bool Serves<T, TFunction>() =>
        Avx512F.IsSupported && typeof(T) == typeof(float) && typeof(TFunction) == typeof(Functions.Gelu);

    public static void Values(float* y, float* x, long count) => Run<Zero>(y, x, x, count);

    public static void Gradients(float* result, float* gradient, float* x, long count) => Run<One>(result, gradient, x, count);

    /// <summary>With <typeparamref name="TOrder"/> 0 it writes factor·Φ(x), and with 1 factor·GELU′(x).</summary>
    [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
    private static void Run<TOrder>(float* result, float* factor, float* x, long count)
        where TOrder : ICount
    {
        long whole = count & -Count;
        RunVectors<TOrder>(result, factor, x, whole);
        if (whole < count)
        {
            int rest = (int)(count - whole);
            Vector512<float> factors = default, inputs = default;
            new Span<float>(factor + whole, rest).CopyTo(new(&factors, rest));
            new Span<float>(x + whole, rest).CopyTo(new(&inputs, rest));
            RunVectors<TOrder>((float*)&factors, (float*)&factors, (float*)&inputs, Count);
            new Span<float>(&factors, rest).CopyTo(new(result + whole, rest));
        }
    }

    [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
    private static void RunVectors<TOrder>(float* result, float* factor, float* x, long count)
        where TOrder : ICount
    {
        float* series = Series + TOrder.Value * Terms * Points;
        for (long at = 0; at < count; at += Count)
        {
            Vector512<float> input = Vector512.Load(x + at);
            if (Vector512.LessThanAll(Vector512.Abs(input), Vector512.Create(Reach)))
            {
                Multiply<TOrder>(result + at, factor + at, LookUp(series, input));
            }
            else
            {
                RunWithFarLanes<TOrder>(result + at, factor + at, x + at, series);
            }
        }
    }

    [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
    private static void RunWithFarLanes<TOrder>(float* result, float* factor, float* x, float* series)
        where TOrder : ICount
    {
        Vector512<float> far = default, input = Vector512.Load(x);
        for (int at = 0; at < Count; at += Vector<float>.Count)
        {
            Vector<float> part = Vector.Load(x + at), below = Functions.Normal(part, out Vector<float> density);
            (TOrder.Value == 0 ? below : below + part * density).Store((float*)&far + at);
        }

        Vector512<float> isNear = Vector512.LessThan(Vector512.Abs(input), Vector512.Create(Reach));
        Multiply<TOrder>(result, factor, Vector512.ConditionalSelect(isNear, LookUp(series, input), far));
    }

    /// <summary>No gradient passes where the function is flat, not even an infinite one.</summary>
    [MethodImpl(Kernel.Inline)]
    private static void Multiply<TOrder>(float* result, float* factor, Vector512<float> gate)
        where TOrder : ICount
    {
        Vector512<float> product = Vector512.Load(factor) * gate;
        (TOrder.Value == 0 ? product : Vector512.AndNot(product, Vector512.Equals(gate, default))).Store(result);
    }

    /// <summary>Both functions have f(x) = 1 − f(−x).</summary>
    [MethodImpl(Kernel.Inline)]
    private static Vector512<float> LookUp(float* series, Vector512<float> x)
    {
        // Adding 2²³ rounds to a whole number, which then lies in the lowest bits.
        Vector512<float> shift = Vector512.Create((float)(1 << 23)), size = Vector512.Abs(x);
        Vector512<float> shifted = Vector512.FusedMultiplyAdd(size, Vector512.Create(1 / Spacing), shift);
        Vector512<float> step = Vector512.FusedMultiplyAdd(shift - shifted, Vector512.Create(Spacing), size);
        Vector512<int> point = shifted.AsInt32();
        Vector512<float> sum = Vector512.FusedMultiplyAdd(Term(series, 7, point), step, Term(series, 6, point));
        sum = Vector512.FusedMultiplyAdd(sum, step, Term(series, 5, point));
        sum = Vector512.FusedMultiplyAdd(sum, step, Term(series, 4, point));
        sum = Vector512.FusedMultiplyAdd(sum, step, Term(series, 3, point));
        sum = Vector512.FusedMultiplyAdd(sum, step, Term(series, 2, point));
        sum = Vector512.FusedMultiplyAdd(sum, step, Term(series, 1, point));
        sum = Vector512.FusedMultiplyAdd(sum, step, Term(series, 0, point));
        return Vector512.ConditionalSelect(Vector512.LessThan(x, default), sum, Vector512<float>.One - sum);
    }

    /// <summary>The permute reads an index's lowest five bits. The shuffles do the same, so any processor can test the table.</summary>
    [MethodImpl(Kernel.Inline)]
    private static Vector512<float> Term(float* series, int power, Vector512<int> point)
    {
        Vector512<float> lower = Vector512.Load(series + power * Points), upper = Vector512.Load(series + power * Points + Count);
        if (Avx512F.IsSupported)
        {
            return Avx512F.PermuteVar16x32x2(lower, point, upper);
        }

        Vector512<int> index = point & Vector512.Create(Points - 1);
        return Vector512.Shuffle(lower, index) | Vector512.Shuffle(upper, index - Vector512.Create(Count));
    }

    private static float* Expand()
    {
        // A load that straddled two cache lines would cost twice as much.
        float* series = (float*)(((nuint)Unsafe.AsPointer(ref Memory[0]) + 63) & ~(nuint)63);
        Span<double> tail = stackalloc double[Terms + 1];
        for (int point = 0; point < Points; point++)
        {
            // Q(a) = Φ(−a) solves Q″ = −a·Q′, which gives each term from the two before it.
            double a = point * Spacing;
            tail[0] = Functions.Normal(new Vector<double>(-a), out Vector<double> density)[0];
            tail[1] = -density[0];
            for (int n = 2; n <= Terms; n++)
            {
                tail[n] = -(a * (n - 1) * tail[n - 1] + (n - 2) * tail[n - 2]) / (n * (n - 1));
            }

            // The slope at −a is Q + a·Q′.
            for (int n = 0; n < Terms; n++)
            {
                series[n * Points + point] = (float)tail[n];
                series[(Terms + n) * Points + point] = (float)((n + 1) * (tail[n] + a * tail[n + 1]));
            }
        }

        return series;
    }
}
