using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>The vector arithmetic that the attention kernels share.</summary>
internal static unsafe class SoftmaxMath<T, TVector, TSimd>
    where T : unmanaged, IFloatingPointIeee754<T>
    where TVector : unmanaged
    where TSimd : ISoftmaxSimd<T, TVector>
{
    private const double Ln2 = 0.6931471805599453;

    [MethodImpl(Kernel.Inline)]
    public static TVector Of(double value) =>
        TSimd.Broadcast(typeof(T) == typeof(float) ? Unsafe.BitCast<float, T>((float)value) : Unsafe.BitCast<double, T>(value));

    /// <summary>eˣ for x ≤ 0. A weight that no sum could notice is zero, since products with it would be subnormal and slow.</summary>
    [MethodImpl(Kernel.Inline)]
    public static TVector Exp(TVector x)
    {
        // Adding this rounds x / ln 2 to a whole n, and leaves the biased exponent of 2ⁿ in the lowest bits.
        TVector shift = Of(typeof(T) == typeof(float) ? (3 << 22) + 127 : (3L << 51) + 1023);
        TVector shifted = TSimd.MultiplyAdd(x, Of(1 / Ln2), shift);
        TVector rest = TSimd.MultiplyAdd(x, Of(1 / Ln2), TSimd.Subtract(shift, shifted));
        TVector power = typeof(T) == typeof(float) ? PowerOfTwo32(rest) : PowerOfTwo64(rest);
        TVector negligible = Of(typeof(T) == typeof(float) ? -64 : -640);
        return TSimd.IfBelow(x, negligible, default, TSimd.Multiply(power, TSimd.ShiftToExponent(shifted)));
    }

    /// <summary>The dot product of two rows of any length.</summary>
    [MethodImpl(Kernel.Inline)]
    public static T Dot(T* a, T* b, int count)
    {
        Vector<T> sum = Vector<T>.Zero;
        int at = 0;
        for (; at <= count - Vector<T>.Count; at += Vector<T>.Count)
        {
            sum = Lanes.MultiplyAdd(Vector.Load(a + at), Vector.Load(b + at), sum);
        }

        T total = Vector.Sum(sum);
        for (; at < count; at++)
        {
            total += a[at] * b[at];
        }

        return total;
    }

    /// <summary>2ˣ for |x| ≤ ½, by a minimax polynomial with a relative error of 1e-7.</summary>
    [MethodImpl(Kernel.Inline)]
    private static TVector PowerOfTwo32(TVector x)
    {
        TVector sum = TSimd.MultiplyAdd(Of(0.001326472731307149), x, Of(0.009671512991189957));
        sum = TSimd.MultiplyAdd(sum, x, Of(0.05550733581185341));
        sum = TSimd.MultiplyAdd(sum, x, Of(0.24022242426872253));
        sum = TSimd.MultiplyAdd(sum, x, Of(0.6931470036506653));
        return TSimd.MultiplyAdd(sum, x, Of(1));
    }

    /// <summary>2ˣ for |x| ≤ ½, by the Taylor series of exp(x·ln 2).</summary>
    [MethodImpl(Kernel.Inline)]
    private static TVector PowerOfTwo64(TVector x)
    {
        ReadOnlySpan<double> terms =
        [
            1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800, 1.0 / 362880, 1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24,
            1.0 / 6, 0.5, 1, 1,
        ];
        TVector power = TSimd.Multiply(x, Of(Ln2)), sum = Of(1.0 / 6227020800);
        foreach (double term in terms)
        {
            sum = TSimd.MultiplyAdd(sum, power, Of(term));
        }

        return sum;
    }
}
