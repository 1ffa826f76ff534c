using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// Activations built on the exponential, whose slopes need x alone. Most are calls of their own: inlined into a loop and its
/// tail, they would exceed the JIT's budget.
/// </summary>
internal static partial class Functions
{
    /// <summary>GELU's tanh form is x·σ(x·(linear + cubic·x²)), with linear = 2√(2/π).</summary>
    public const double GeluLinear = 1.5957691216057308, GeluCubic = 0.044715 * GeluLinear;

    /// <summary>atanh(s) / s in s², highest power first, for s up to ⅓.</summary>
    private static ReadOnlySpan<float> AtanhSingle => [1f / 13, 1f / 11, 1f / 9, 1f / 7, 1f / 5, 1f / 3, 1];

    private static ReadOnlySpan<double> AtanhDouble =>
    [
        1.0 / 31, 1.0 / 29, 1.0 / 27, 1.0 / 25, 1.0 / 23, 1.0 / 21, 1.0 / 19, 1.0 / 17, 1.0 / 15,
        1.0 / 13, 1.0 / 11, 1.0 / 9, 1.0 / 7, 1.0 / 5, 1.0 / 3, 1,
    ];

    /// <summary>b·x above 0, else b·a·(eˣ − 1).</summary>
    public struct Elu : IActivation
    {
        public static int Cost => 8;

        [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
        public static Vector<T> Value<T>(Vector<T> x, Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T>
        {
            Vector<T> above = Vector.GreaterThan(x, default);
            return b * Vector.ConditionalSelect(above, x, a * ExpM1.Apply(Vector.AndNot(x, above)));
        }

        [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
        public static Vector<T> Slope<T>(Vector<T> x, Vector<T> y, Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T>
        {
            Vector<T> above = Vector.GreaterThan(x, default);
            return b * Vector.ConditionalSelect(above, Vector<T>.One, a * Exp.Apply(Vector.AndNot(x, above)));
        }
    }

    /// <summary>x·Φ(x), for the normal distribution Φ.</summary>
    public struct Gelu : IActivation
    {
        public static int Cost => 12;

        [MethodImpl(Kernel.Hot | Kernel.Inline)]
        public static Vector<T> Value<T>(Vector<T> x, Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T> =>
            x * Normal(x, out _);

        [MethodImpl(Kernel.Hot | Kernel.Inline)]
        public static Vector<T> Slope<T>(Vector<T> x, Vector<T> y, Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T> =>
            Normal(x, out Vector<T> density) + x * density;
    }

    /// <summary>½x·(1 + tanh u), as x·σ(2u), which does not cancel for negative x.</summary>
    public struct GeluTanh : IActivation
    {
        public static int Cost => 8;

        [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
        public static Vector<T> Value<T>(Vector<T> x, Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T> =>
            x * Sigmoid.Apply(x * Lanes.MultiplyAdd(x * x, Lanes.Of<T>(GeluCubic), Lanes.Of<T>(GeluLinear)));

        [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
        public static Vector<T> Slope<T>(Vector<T> x, Vector<T> y, Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T>
        {
            // σ is flat long before |x| = 100, and a square that overflowed would turn its slope of 0 into NaN.
            Vector<T> cubic = Vector.Min(x * x, Lanes.Of<T>(1e4)) * Lanes.Of<T>(GeluCubic), linear = Lanes.Of<T>(GeluLinear);
            Vector<T> gate = Logistic(x * (linear + cubic), out Vector<T> slope);
            return gate + x * slope * Lanes.MultiplyAdd(cubic, Lanes.Of<T>(3), linear);
        }
    }

    /// <summary>x·σ(x).</summary>
    public struct Silu : IActivation
    {
        public static int Cost => 6;

        [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
        public static Vector<T> Value<T>(Vector<T> x, Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T> =>
            x * Sigmoid.Apply(x);

        [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
        public static Vector<T> Slope<T>(Vector<T> x, Vector<T> y, Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T> =>
            Logistic(x, out Vector<T> slope) + x * slope;
    }

    /// <summary>log(1 + eᵃˣ) / a, or x where a·x is above b.</summary>
    public struct Softplus : IActivation
    {
        public static int Cost => 16;

        [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
        public static Vector<T> Value<T>(Vector<T> x, Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T>
        {
            // With e at most 1, log(1 + e) = 2·atanh(e / (2 + e)) has a short series, which is cheaper than a logarithm.
            Vector<T> z = a * x, e = Exp.Apply(-Vector.Abs(z)), twice = e / Lanes.MultiplyAdd(e, Lanes.Of<T>(0.5), Vector<T>.One);
            Vector<T> series = Horner(twice * twice * Lanes.Of<T>(0.25), AtanhSingle, AtanhDouble);
            Vector<T> soft = Lanes.MultiplyAdd(twice, series, z & Vector.GreaterThan(z, default));
            return Vector.ConditionalSelect(Vector.GreaterThan(z, b), x, soft / a);
        }

        [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
        public static Vector<T> Slope<T>(Vector<T> x, Vector<T> y, Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T> =>
            Vector.ConditionalSelect(Vector.GreaterThan(a * x, b), Vector<T>.One, Sigmoid.Apply(a * x));
    }

    /// <summary>σ(x), and σ′(x) without the cancellation in 1 − σ(x).</summary>
    [MethodImpl(Kernel.Inline)]
    private static Vector<T> Logistic<T>(Vector<T> x, out Vector<T> slope)
        where T : unmanaged, INumber<T>
    {
        Vector<T> e = Exp.Apply(-Vector.Abs(x)), larger = Vector<T>.One / (Vector<T>.One + e), smaller = e * larger;
        slope = smaller * larger;
        return Vector.ConditionalSelect(Vector.LessThan(x, default), smaller, larger);
    }
}
