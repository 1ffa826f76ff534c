using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics;

namespace NDNet.Kernels;

/// <summary>All that the matrix product needs from a processor: a few instructions, and block sizes to suit it.</summary>
internal interface ISimd<T, TVector>
    where T : unmanaged
    where TVector : unmanaged
{
    /// <summary>A tile's width in vectors: with its six rows, as many accumulators as the registers hold.</summary>
    static abstract int TileVectors { get; }

    /// <summary>The size of a packed block of B, which must stay in the second-level cache.</summary>
    static abstract int BlockBytes { get; }

    static abstract TVector Broadcast(T value);

    static abstract TVector Multiply(TVector a, TVector b);

    static abstract TVector MultiplyAdd(TVector a, TVector b, TVector c);

    /// <summary>Zero in the lanes where x is less than the floor, else x; so a NaN stays.</summary>
    static abstract TVector ZeroBelow(TVector x, TVector floor);
}

internal readonly partial struct Simd512<T> : ISimd<T, Vector512<T>>
    where T : unmanaged
{
    public static int TileVectors => 4;

    public static int BlockBytes => 384 << 10;

    [MethodImpl(Kernel.Inline)]
    public static Vector512<T> Broadcast(T value) => Vector512.Create(value);

    [MethodImpl(Kernel.Inline)]
    public static Vector512<T> Multiply(Vector512<T> a, Vector512<T> b) => a * b;

    [MethodImpl(Kernel.Inline)]
    public static Vector512<T> MultiplyAdd(Vector512<T> a, Vector512<T> b, Vector512<T> c) => typeof(T) == typeof(float)
        ? Vector512.FusedMultiplyAdd(a.AsSingle(), b.AsSingle(), c.AsSingle()).As<float, T>()
        : Vector512.FusedMultiplyAdd(a.AsDouble(), b.AsDouble(), c.AsDouble()).As<double, T>();

    [MethodImpl(Kernel.Inline)]
    public static Vector512<T> ZeroBelow(Vector512<T> x, Vector512<T> floor) => Vector512.AndNot(x, Vector512.LessThan(x, floor));
}

internal readonly partial struct Simd256<T> : ISimd<T, Vector256<T>>
    where T : unmanaged
{
    public static int TileVectors => 2;

    public static int BlockBytes => 192 << 10;

    [MethodImpl(Kernel.Inline)]
    public static Vector256<T> Broadcast(T value) => Vector256.Create(value);

    [MethodImpl(Kernel.Inline)]
    public static Vector256<T> Multiply(Vector256<T> a, Vector256<T> b) => a * b;

    [MethodImpl(Kernel.Inline)]
    public static Vector256<T> MultiplyAdd(Vector256<T> a, Vector256<T> b, Vector256<T> c) => typeof(T) == typeof(float)
        ? Vector256.FusedMultiplyAdd(a.AsSingle(), b.AsSingle(), c.AsSingle()).As<float, T>()
        : Vector256.FusedMultiplyAdd(a.AsDouble(), b.AsDouble(), c.AsDouble()).As<double, T>();

    [MethodImpl(Kernel.Inline)]
    public static Vector256<T> ZeroBelow(Vector256<T> x, Vector256<T> floor) => Vector256.AndNot(x, Vector256.LessThan(x, floor));
}

/// <summary>Portable vectors: NEON on Arm, which has 32 registers and a fused multiply-add, and SSE on older x86.</summary>
internal readonly partial struct Simd128<T> : ISimd<T, Vector128<T>>
    where T : unmanaged
{
    public static int TileVectors => System.Runtime.Intrinsics.Arm.AdvSimd.Arm64.IsSupported ? 4 : 2;

    public static int BlockBytes => 192 << 10;

    [MethodImpl(Kernel.Inline)]
    public static Vector128<T> Broadcast(T value) => Vector128.Create(value);

    [MethodImpl(Kernel.Inline)]
    public static Vector128<T> Multiply(Vector128<T> a, Vector128<T> b) => a * b;

    [MethodImpl(Kernel.Inline)]
    public static Vector128<T> MultiplyAdd(Vector128<T> a, Vector128<T> b, Vector128<T> c) => typeof(T) == typeof(float)
        ? Vector128.MultiplyAddEstimate(a.AsSingle(), b.AsSingle(), c.AsSingle()).As<float, T>()
        : Vector128.MultiplyAddEstimate(a.AsDouble(), b.AsDouble(), c.AsDouble()).As<double, T>();

    [MethodImpl(Kernel.Inline)]
    public static Vector128<T> ZeroBelow(Vector128<T> x, Vector128<T> floor) => Vector128.AndNot(x, Vector128.LessThan(x, floor));
}
