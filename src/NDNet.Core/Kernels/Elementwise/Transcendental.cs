using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>Roots and exponentials, for floating-point lanes, each within a few units in the last place.</summary>
internal static partial class Functions
{
    // ln 2 in two parts, the first short enough that its product with any exponent is exact.
    private const double Ln2High = 0.693145751953125, Ln2Low = 1.42860682030941723212e-6;

    public struct Sqrt : IUnary
    {
        public static int Cost => 2;

        public static Opcode Opcode => Opcode.Sqrt;

        public static Vector<T> Apply<T>(Vector<T> x) where T : unmanaged, INumber<T> => Vector.SquareRoot(x);
    }

    public struct Exp : IUnary
    {
        public static int Cost => 4;

        [MethodImpl(Kernel.Inline)]
        public static Vector<T> Apply<T>(Vector<T> x) where T : unmanaged, INumber<T>
        {
            // Just past where the result is 0 or infinite. A NaN fails both comparisons, and stays.
            Vector<T> low = Lanes.Of<T>(typeof(T) == typeof(float) ? -105 : -747);
            Vector<T> high = Lanes.Of<T>(typeof(T) == typeof(float) ? 89 : 710);
            Vector<T> vanishes = Vector.LessThan(x, low);
            x = Vector.AndNot(Vector.ConditionalSelect(Vector.GreaterThan(x, high), high, x), vanishes);
            Vector<T> rest = Reduce(x, out Vector<T> n), half = Round(n * Lanes.Of<T>(0.5));

            // Two factors reach the subnormal and the largest results, whose scale alone has no normal form.
            return Vector.AndNot((rest + Vector<T>.One) * PowerOfTwo(half) * PowerOfTwo(n - half), vanishes);
        }
    }

    public struct ExpM1 : IUnary
    {
        public static int Cost => 8;

        [MethodImpl(Kernel.Inline)]
        public static Vector<T> Apply<T>(Vector<T> x) where T : unmanaged, INumber<T>
        {
            // Beyond ±40, one of eˣ and 1 is lost in the other's rounding.
            Vector<T> far = Vector.GreaterThan(Vector.Abs(x), Lanes.Of<T>(40));
            Vector<T> rest = Reduce(Vector.AndNot(x, far), out Vector<T> n), scale = PowerOfTwo(n);
            Vector<T> near = Lanes.MultiplyAdd(scale, rest, scale - Vector<T>.One) | (x & Lanes.Of<T>(-0.0));
            return far == Vector<T>.Zero ? near : Vector.ConditionalSelect(far, Exp.Apply(x) - Vector<T>.One, near);
        }
    }

    public struct LogAddExp : IBinary
    {
        public static int Cost => 16;

        // The two halves together exceed the JIT's inlining budget, so each is compiled on its own.
        [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
        public static Vector<T> Apply<T>(Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T> =>
            Vector.Max(a, b) + Log1P.Apply(SmallerOverLarger(a, b));

        // Equal infinities have no difference.
        [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
        private static Vector<T> SmallerOverLarger<T>(Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T> =>
            Exp.Apply(Vector.AndNot(-Vector.Abs(a - b), Vector.Equals(a, b)));
    }

    public struct Tanh : IUnary, IActivation
    {
        public static int Cost => 6;

        public static bool ForgetsInput => true;

        public static Vector<T> Value<T>(Vector<T> x, Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T> => Apply(x);

        [MethodImpl(Kernel.Inline)]
        public static Vector<T> Slope<T>(Vector<T> x, Vector<T> y, Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T> =>
            Vector<T>.One - y * y;

        [MethodImpl(Kernel.Inline)]
        public static Vector<T> Apply<T>(Vector<T> x) where T : unmanaged, INumber<T>
        {
            // With t = e^2|x| − 1 computed without cancellation, t / (t + 2) is accurate near 0 too. From 20 on it is 1.
            Vector<T> size = Vector.Abs(x), limit = Lanes.Of<T>(20);
            size = Vector.ConditionalSelect(Vector.GreaterThan(size, limit), limit, size);
            Vector<T> rest = Reduce(size + size, out Vector<T> n), scale = PowerOfTwo(n);
            Vector<T> t = Lanes.MultiplyAdd(scale, rest, scale - Vector<T>.One);
            return (t / (t + Lanes.Of<T>(2))) | (x & Lanes.Of<T>(-0.0));
        }
    }

    /// <summary>e^−|x|, which cannot overflow and so takes fewer steps than <see cref="Exp"/>.</summary>
    [MethodImpl(Kernel.Inline)]
    public static Vector<T> Decay<T>(Vector<T> x)
    {
        // The power of two is raised by 2⁶⁴ at first, so that it has a normal form even where the result is subnormal.
        x |= Lanes.Of<T>(-0.0);
        Vector<T> vanishes = Vector.LessThan(x, Lanes.Of<T>(typeof(T) == typeof(float) ? -105 : -747));
        Vector<T> rest = Reduce(Vector.AndNot(x, vanishes), out Vector<T> n), scale = PowerOfTwo(n + Lanes.Of<T>(64));
        return Vector.AndNot(Lanes.MultiplyAdd(rest, scale, scale) * Lanes.Of<T>(1 / 18446744073709551616.0), vanishes);
    }

    /// <summary>Writes x as n·ln 2 + r with |r| ≤ ½ ln 2, and returns eʳ − 1 from its Taylor series.</summary>
    [MethodImpl(Kernel.Inline)]
    private static Vector<T> Reduce<T>(Vector<T> x, out Vector<T> n)
    {
        n = Round(x * Lanes.Of<T>(1.4426950408889634));
        Vector<T> r = Lanes.MultiplyAdd(n, Lanes.Of<T>(-Ln2Low), Lanes.MultiplyAdd(n, Lanes.Of<T>(-Ln2High), x));
        Vector<T> sum = Lanes.Of<T>(1.0 / 5040);
        if (typeof(T) == typeof(double))
        {
            sum = Lanes.MultiplyAdd(Lanes.Of<T>(1.0 / 6227020800), r, Lanes.Of<T>(1.0 / 479001600));
            sum = Lanes.MultiplyAdd(sum, r, Lanes.Of<T>(1.0 / 39916800));
            sum = Lanes.MultiplyAdd(sum, r, Lanes.Of<T>(1.0 / 3628800));
            sum = Lanes.MultiplyAdd(sum, r, Lanes.Of<T>(1.0 / 362880));
            sum = Lanes.MultiplyAdd(sum, r, Lanes.Of<T>(1.0 / 40320));
            sum = Lanes.MultiplyAdd(sum, r, Lanes.Of<T>(1.0 / 5040));
        }

        sum = Lanes.MultiplyAdd(sum, r, Lanes.Of<T>(1.0 / 720));
        sum = Lanes.MultiplyAdd(sum, r, Lanes.Of<T>(1.0 / 120));
        sum = Lanes.MultiplyAdd(sum, r, Lanes.Of<T>(1.0 / 24));
        sum = Lanes.MultiplyAdd(sum, r, Lanes.Of<T>(1.0 / 6));
        sum = Lanes.MultiplyAdd(sum, r, Lanes.Of<T>(0.5));
        return Lanes.MultiplyAdd(sum * r, r, r);
    }

    /// <summary>The polynomial for the lanes' precision, at z. The highest power comes first.</summary>
    [MethodImpl(Kernel.Inline)]
    private static Vector<T> Polynomial<T>(Vector<T> z, ReadOnlySpan<float> terms32, ReadOnlySpan<double> terms64)
    {
        Vector<T> sum = Vector<T>.Zero;
        for (int i = 0; i < (typeof(T) == typeof(float) ? terms32.Length : terms64.Length); i++)
        {
            Vector<T> term = typeof(T) == typeof(float) ? Vector.Create(terms32[i]).As<float, T>() : Lanes.Of<T>(terms64[i]);
            sum = Lanes.MultiplyAdd(sum, z, term);
        }

        return sum;
    }

    [MethodImpl(Kernel.Inline)]
    private static Vector<T> Round<T>(Vector<T> x) => typeof(T) == typeof(float)
        ? Vector.Round(x.As<T, float>()).As<float, T>()
        : Vector.Round(x.As<T, double>()).As<double, T>();

    /// <summary>2ⁿ for whole n in the normal range: adding 2²³ or 2⁵² leaves the biased exponent in the lowest bits.</summary>
    [MethodImpl(Kernel.Inline)]
    private static Vector<T> PowerOfTwo<T>(Vector<T> n) => typeof(T) == typeof(float)
        ? ((n + Lanes.Of<T>((1 << 23) + 127)).As<T, int>() << 23).As<int, T>()
        : ((n + Lanes.Of<T>((1L << 52) + 1023)).As<T, long>() << 52).As<long, T>();
}
