using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace NDNet.Kernels;

/// <summary>
/// The error function and the normal distribution. The tables are polynomials that interpolate at Chebyshev nodes, highest
/// power first. "Near" is erf(x) / x in x², up to x = 1. "Far" is (x + 4)·exp(x²)·erfc(x) in (x − 4) / (x + 4), up to x = 27.5,
/// before which erfc underflows.
/// </summary>
internal static partial class Functions
{
    private const double InverseRootTwoPi = 0.3989422804014327;

    private static ReadOnlySpan<float> NearSingle =>
    [
        7.87587506e-05f, -0.000801686429f, 0.00518908742f, -0.026854212f, 0.112835947f, -0.376126267f, 1.12837917f,
    ];

    private static ReadOnlySpan<double> NearDouble =>
    [
        -7.795898827002142e-10, 1.3720064546777686e-08, -1.6208483801871705e-07, 1.6447424703317362e-06, -1.492473690741966e-05,
        0.00012055294904839707, -0.0008548325975389692, 0.0052239776071164225, -0.02686617064323777, 0.11283791670945006,
        -0.37612638903183543, 1.1283791670955126,
    ];

    /// <summary>
    /// The fourth root of erfc(1 + z), up to z = 3, where erf rounds to 1. It is fitted for the least error in erf, which is under
    /// 2 units in the last place, and so is too coarse for erfc's own tail.
    /// </summary>
    private static ReadOnlySpan<float> TailRoot =>
    [
        -0.00016464709f, 0.0018674964f, -0.0062673427f, -0.0031401452f, 0.050578386f, 0.004367106f, -0.41548836f, 0.62976956f,
    ];

    private static ReadOnlySpan<double> FarDouble =>
    [
        -3.2744015103629463e-09, -1.5053200120204315e-08, 1.0257167711219558e-08, 1.2770365612890532e-07, -8.640569831701434e-08,
        -8.524844332457512e-07, 1.4310763508529521e-06, 4.699347438526199e-06, -1.8863471119694955e-05, -3.6373673231797127e-06,
        0.00017681340298725465, -0.00045505209422397325, -0.00028095894235236437, 0.006112055560310095, -0.026370053335044292,
        0.07638151491814321, -0.1740109372400729, 0.33085158787759567, -0.5408538313132358, 0.7732087022652447,
        -0.976548729080882, 1.095995661000491,
    ];

    public struct Erf : IUnary
    {
        public static int Cost => 12;

        [MethodImpl(Kernel.Hot | Kernel.Inline)]
        public static Vector<T> Apply<T>(Vector<T> x) where T : unmanaged, INumber<T>
        {
            Vector<T> size = Vector.Abs(x), square = x * x, near = size * Horner(square, NearSingle, NearDouble);
            Vector<T> far = typeof(T) == typeof(float)
                ? ErfFromOne(size.As<T, float>()).As<float, T>()
                : Vector<T>.One - Decay(square) * ScaledErfc(size.As<T, double>()).As<double, T>();
            return Vector.ConditionalSelect(Vector.LessThan(size, Vector<T>.One), near, far) | (x & Lanes.Of<T>(-0.0));
        }
    }

    /// <summary>erf(x) for x ≥ 1, with no exponential or division.</summary>
    [MethodImpl(Kernel.Inline)]
    private static Vector<float> ErfFromOne(Vector<float> x)
    {
        Vector<float> end = new(4);
        Vector<float> z = Vector.ConditionalSelect(Vector.GreaterThan(x, end), end, x) - Vector<float>.One, z2 = z * z;
        Vector<float> high = Vector.MultiplyAddEstimate(Pair(TailRoot, z, 0), z2, Pair(TailRoot, z, 2));
        Vector<float> low = Vector.MultiplyAddEstimate(Pair(TailRoot, z, 4), z2, Pair(TailRoot, z, 6));
        Vector<float> fourthRoot = Vector.MultiplyAddEstimate(high, z2 * z2, low), squareRoot = fourthRoot * fourthRoot;
        return Vector<float>.One - squareRoot * squareRoot;
    }

    /// <summary>Φ(x) and Φ′(x). The lower tail keeps its relative accuracy, which ½(1 + erf) would lose.</summary>
    [MethodImpl(Kernel.Inline)]
    public static Vector<T> Normal<T>(Vector<T> x, out Vector<T> density)
        where T : unmanaged, INumber<T>
    {
        Vector<T> tail;
        if (typeof(T) == typeof(float))
        {
            tail = NormalTail(Vector.Abs(x.As<T, float>()), out Vector<float> single).As<float, T>();
            density = single.As<float, T>();
        }
        else
        {
            tail = NormalTail(Vector.Abs(x.As<T, double>()), out Vector<double> wide).As<double, T>();
            density = wide.As<double, T>();
        }

        return Vector.ConditionalSelect(Vector.LessThan(x, default), tail, Vector<T>.One - tail);
    }

    /// <summary>Φ(−a) for a ≥ 0, as exp(−a²/2) times a minimax ratio with a relative error of 2e-8. The three run side by side.</summary>
    [MethodImpl(Kernel.Inline)]
    private static Vector<float> NormalTail(Vector<float> a, out Vector<float> density)
    {
        const float Exponent = -0.7213475204f, Lowered = 1 / 18446744073709551616f;
        Vector<float> end = new(14.5f), matters = Vector.LessThan<float>(a, end);
        a = Vector.MinNative(a, end);

        // The shift rounds the exponent to a whole n, and leaves that of 2ⁿ⁺⁶⁴ in the lowest bits, where 2ⁿ might be subnormal.
        Vector<float> square = a * a, shift = new((3 << 22) + 127 + 64);
        Vector<float> above = Step(new(0.0040930207f * Lowered), a, 0.0404919f * Lowered), below = Step(new(0.01025956f), a, 0.10150465f);
        Vector<float> shifted = Vector.MultiplyAddEstimate(square, new(Exponent), shift);
        above = Step(Step(above, a, 0.18283887f * Lowered), a, 0.43779594f * Lowered);
        below = Step(Step(below, a, 0.46841756f), a, 1.200915f);
        Vector<float> n = shifted - shift, rest = Vector.MultiplyAddEstimate(n, new((float)(2 * Ln2High)), square);
        rest = Vector.MultiplyAddEstimate(n, new((float)(2 * Ln2Low)), rest);
        Vector<float> scale = (shifted.As<float, int>() << 23).As<int, float>() & matters;
        Vector<float> ratio = Step(above, a, 0.5f * Lowered) / Step(Step(below, a, 1.6734767f), a, 1);

        // exp(−rest / 2), by a minimax polynomial with a relative error of 1e-7.
        Vector<float> high = Step(new(-0.00025907234f), rest, 0.0026186207f), low = Step(new(-0.020834545f), rest, 0.12499788f);
        Vector<float> power = Vector.MultiplyAddEstimate(high, rest * rest, low);
        Vector<float> bell = Vector.MultiplyAddEstimate(power, rest * rest, Step(new(-0.49999987f), rest, 1)) * scale;
        density = bell * ((float)InverseRootTwoPi * Lowered);
        return ratio * bell;

        [MethodImpl(Kernel.Inline)]
        static Vector<float> Step(Vector<float> sum, Vector<float> x, float term) => Vector.MultiplyAddEstimate(sum, x, new(term));
    }

    /// <summary>Φ(−a) for a ≥ 0.</summary>
    [MethodImpl(Kernel.Inline)]
    private static Vector<double> NormalTail(Vector<double> a, out Vector<double> density)
    {
        const double RootHalf = 0.7071067811865476;
        Vector<double> bell = Decay(a * a * 0.5);
        density = bell * InverseRootTwoPi;
        return ScaledErfc(a * RootHalf) * 0.5 * bell;
    }

    /// <summary>exp(x²)·erfc(x) for x ≥ 0; past the end of the table, its last value.</summary>
    [MethodImpl(Kernel.Inline)]
    private static Vector<double> ScaledErfc(Vector<double> x)
    {
        Vector<double> four = new(4), end = new(27.5);
        x = Vector.ConditionalSelect(Vector.GreaterThan(x, end), end, x);
        Vector<double> inverse = Vector<double>.One / (x + four);
        return Horner((x - four) * inverse, [], FarDouble) * inverse;
    }

    [MethodImpl(Kernel.Inline)]
    private static Vector<float> Pair(ReadOnlySpan<float> terms, Vector<float> z, int first) =>
        Vector.MultiplyAddEstimate(new(terms[first]), z, new(terms[first + 1]));

    [MethodImpl(Kernel.Inline)]
    private static Vector<T> Horner<T>(Vector<T> x, ReadOnlySpan<float> singles, ReadOnlySpan<double> doubles)
        where T : unmanaged
    {
        ReadOnlySpan<T> terms =
            typeof(T) == typeof(float) ? MemoryMarshal.Cast<float, T>(singles) : MemoryMarshal.Cast<double, T>(doubles);
        var sum = new Vector<T>(terms[0]);
        for (int i = 1; i < terms.Length; i++)
        {
            sum = Lanes.MultiplyAdd(sum, x, new Vector<T>(terms[i]));
        }

        return sum;
    }
}
