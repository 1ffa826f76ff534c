using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics;
using System.Runtime.Intrinsics.X86;

namespace NDNet.Kernels;

/// <summary>What <see cref="Lanes.Each"/> does with each vector of a row. It must be inlined.</summary>
internal interface IVectorBody
{
    void Step(long at, long count);
}

/// <summary>
/// What <see cref="Vector{T}"/> lacks for generic code. A row's tail goes through the same vector code as the rest, by
/// partial loads and stores, so an element's result never depends on its position.
/// </summary>
internal static unsafe class Lanes
{
    private static bool HasMasks => Avx2.IsSupported && Vector<byte>.Count == 32;

    /// <summary>
    /// Runs a body over <paramref name="count"/> elements. Whole vectors get a constant count, so the JIT drops the partial
    /// loads and stores from their loop.
    /// </summary>
    [MethodImpl(Kernel.Inline)]
    public static void Each<T, TBody>(long count, TBody body)
        where TBody : struct, IVectorBody
    {
        long at = 0;
        for (long whole = count & -Vector<T>.Count; at < whole; at += Vector<T>.Count)
        {
            body.Step(at, Vector<T>.Count);
        }

        if (at < count)
        {
            body.Step(at, count - at);
        }
    }

    /// <summary>Loads up to <paramref name="count"/> elements; the other lanes are zero.</summary>
    [MethodImpl(Kernel.Inline)]
    public static Vector<T> Load<T>(T* from, long count)
        where T : unmanaged
    {
        if (count >= Vector<T>.Count)
        {
            return Vector.Load(from);
        }

        return HasMasks && sizeof(T) >= 4
            ? Avx2.MaskLoad((int*)from, Mask(count * (sizeof(T) / 4))).AsVector().As<int, T>()
            : LoadSlowly(from, count);
    }

    [MethodImpl(Kernel.Inline)]
    public static Vector<T> Load<T>(T* from, long count, Vector<T> rest)
        where T : unmanaged, INumber<T> =>
        Vector.ConditionalSelect(First<T>(count), Load(from, count), rest);

    [MethodImpl(Kernel.Inline)]
    public static void Store<T>(T* to, long count, Vector<T> value)
        where T : unmanaged
    {
        if (count >= Vector<T>.Count)
        {
            value.Store(to);
        }
        else
        {
            StoreSlowly(to, count, value);
        }
    }

    /// <summary>Asks for a cache line that will be needed soon. Any address is safe.</summary>
    [MethodImpl(Kernel.Inline)]
    public static void Prefetch(void* address)
    {
        if (Sse.IsSupported)
        {
            Sse.Prefetch0(address);
        }
    }

    /// <summary>As <see cref="Prefetch"/>, into the second-level cache, for a line that is needed later.</summary>
    [MethodImpl(Kernel.Inline)]
    public static void PrefetchFar(void* address)
    {
        if (Sse.IsSupported)
        {
            Sse.Prefetch1(address);
        }
    }

    /// <summary>All bits set in the first <paramref name="count"/> lanes.</summary>
    [MethodImpl(Kernel.Inline)]
    public static Vector<T> First<T>(long count)
        where T : unmanaged, INumber<T> =>
        Vector.LessThan(Vector<T>.Indices, new Vector<T>(T.CreateTruncating(Math.Min(count, Vector<T>.Count))));

    /// <summary>A floating-point constant in every lane.</summary>
    [MethodImpl(Kernel.Inline)]
    public static Vector<T> Of<T>(double value) =>
        typeof(T) == typeof(float) ? new Vector<float>((float)value).As<float, T>() : new Vector<double>(value).As<double, T>();

    /// <summary>a·b + c for floating-point lanes, fused where the processor can.</summary>
    [MethodImpl(Kernel.Inline)]
    public static Vector<T> MultiplyAdd<T>(Vector<T> a, Vector<T> b, Vector<T> c) => typeof(T) == typeof(float)
        ? Vector.MultiplyAddEstimate(a.As<T, float>(), b.As<T, float>(), c.As<T, float>()).As<float, T>()
        : Vector.MultiplyAddEstimate(a.As<T, double>(), b.As<T, double>(), c.As<T, double>()).As<double, T>();

    /// <summary>Zero for what is nearly subnormal. Those numbers are many times slower, and .NET cannot be told to flush them.</summary>
    [MethodImpl(Kernel.Inline)]
    public static Vector<T> Flush<T>(Vector<T> x) => Above(x, typeof(T) == typeof(float) ? 1e-32 : 1e-296);

    /// <summary>Zero for what is smaller in size than a bound.</summary>
    [MethodImpl(Kernel.Inline)]
    public static Vector<T> Above<T>(Vector<T> x, double least) => Vector.AndNot(x, Vector.LessThan(Vector.Abs(x), Of<T>(least)));

    [MethodImpl(Kernel.Inline)]
    private static Vector256<int> Mask(long count) => Vector256.GreaterThan(Vector256.Create((int)count), Vector256<int>.Indices);

    [MethodImpl(Kernel.Inline)]
    private static Vector<T> LoadSlowly<T>(T* from, long count)
        where T : unmanaged
    {
        Vector<T> lanes = Vector<T>.Zero;
        for (int lane = 0; lane < count; lane++)
        {
            ((T*)&lanes)[lane] = from[lane];
        }

        return lanes;
    }

    // Masked stores are microcoded on some processors, and slower there than this loop.
    [MethodImpl(Kernel.Inline)]
    private static void StoreSlowly<T>(T* to, long count, Vector<T> value)
        where T : unmanaged
    {
        Vector<T> lanes = value;
        for (int lane = 0; lane < count; lane++)
        {
            to[lane] = ((T*)&lanes)[lane];
        }
    }
}
