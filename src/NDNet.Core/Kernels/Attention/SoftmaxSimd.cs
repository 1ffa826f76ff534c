using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics;

namespace NDNet.Kernels;

/// <summary>What a softmax needs beyond a product's instructions, at the same width. <c>Vector</c> stops at 256 bits.</summary>
internal interface ISoftmaxSimd<T, TVector> : ISimd<T, TVector>
    where T : unmanaged
    where TVector : unmanaged
{
    /// <summary>0, 1, 2 and so on.</summary>
    static abstract TVector Indices { get; }

    static abstract TVector Add(TVector a, TVector b);

    static abstract TVector Subtract(TVector a, TVector b);

    static abstract TVector Divide(TVector a, TVector b);

    /// <summary>The sum of the lanes.</summary>
    static abstract T Sum(TVector x);

    /// <summary>Gives either of the two if one is NaN.</summary>
    static abstract TVector Max(TVector a, TVector b);

    /// <summary><paramref name="below"/> in the lanes where x is less than the bound, and else <paramref name="otherwise"/>.</summary>
    static abstract TVector IfBelow(TVector x, TVector bound, TVector below, TVector otherwise);

    /// <summary>Moves each lane's lowest bits to where the exponent lies.</summary>
    static abstract TVector ShiftToExponent(TVector x);
}

internal readonly partial struct Simd512<T> : ISoftmaxSimd<T, Vector512<T>>
{
    public static Vector512<T> Indices => Vector512<T>.Indices;

    [MethodImpl(Kernel.Inline)]
    public static Vector512<T> Add(Vector512<T> a, Vector512<T> b) => a + b;

    [MethodImpl(Kernel.Inline)]
    public static Vector512<T> Subtract(Vector512<T> a, Vector512<T> b) => a - b;

    [MethodImpl(Kernel.Inline)]
    public static Vector512<T> Divide(Vector512<T> a, Vector512<T> b) => a / b;

    [MethodImpl(Kernel.Inline)]
    public static T Sum(Vector512<T> x) => Vector512.Sum(x);

    [MethodImpl(Kernel.Inline)]
    public static Vector512<T> Max(Vector512<T> a, Vector512<T> b) => Vector512.MaxNative(a, b);

    [MethodImpl(Kernel.Inline)]
    public static Vector512<T> IfBelow(Vector512<T> x, Vector512<T> bound, Vector512<T> below, Vector512<T> otherwise) =>
        Vector512.ConditionalSelect(Vector512.LessThan(x, bound), below, otherwise);

    [MethodImpl(Kernel.Inline)]
    public static Vector512<T> ShiftToExponent(Vector512<T> x) =>
        typeof(T) == typeof(float) ? (x.AsInt32() << 23).As<int, T>() : (x.AsInt64() << 52).As<long, T>();
}

internal readonly partial struct Simd256<T> : ISoftmaxSimd<T, Vector256<T>>
{
    public static Vector256<T> Indices => Vector256<T>.Indices;

    [MethodImpl(Kernel.Inline)]
    public static Vector256<T> Add(Vector256<T> a, Vector256<T> b) => a + b;

    [MethodImpl(Kernel.Inline)]
    public static Vector256<T> Subtract(Vector256<T> a, Vector256<T> b) => a - b;

    [MethodImpl(Kernel.Inline)]
    public static Vector256<T> Divide(Vector256<T> a, Vector256<T> b) => a / b;

    [MethodImpl(Kernel.Inline)]
    public static T Sum(Vector256<T> x) => Vector256.Sum(x);

    [MethodImpl(Kernel.Inline)]
    public static Vector256<T> Max(Vector256<T> a, Vector256<T> b) => Vector256.MaxNative(a, b);

    [MethodImpl(Kernel.Inline)]
    public static Vector256<T> IfBelow(Vector256<T> x, Vector256<T> bound, Vector256<T> below, Vector256<T> otherwise) =>
        Vector256.ConditionalSelect(Vector256.LessThan(x, bound), below, otherwise);

    [MethodImpl(Kernel.Inline)]
    public static Vector256<T> ShiftToExponent(Vector256<T> x) =>
        typeof(T) == typeof(float) ? (x.AsInt32() << 23).As<int, T>() : (x.AsInt64() << 52).As<long, T>();
}

internal readonly partial struct Simd128<T> : ISoftmaxSimd<T, Vector128<T>>
{
    public static Vector128<T> Indices => Vector128<T>.Indices;

    [MethodImpl(Kernel.Inline)]
    public static Vector128<T> Add(Vector128<T> a, Vector128<T> b) => a + b;

    [MethodImpl(Kernel.Inline)]
    public static Vector128<T> Subtract(Vector128<T> a, Vector128<T> b) => a - b;

    [MethodImpl(Kernel.Inline)]
    public static Vector128<T> Divide(Vector128<T> a, Vector128<T> b) => a / b;

    [MethodImpl(Kernel.Inline)]
    public static T Sum(Vector128<T> x) => Vector128.Sum(x);

    [MethodImpl(Kernel.Inline)]
    public static Vector128<T> Max(Vector128<T> a, Vector128<T> b) => Vector128.MaxNative(a, b);

    [MethodImpl(Kernel.Inline)]
    public static Vector128<T> IfBelow(Vector128<T> x, Vector128<T> bound, Vector128<T> below, Vector128<T> otherwise) =>
        Vector128.ConditionalSelect(Vector128.LessThan(x, bound), below, otherwise);

    [MethodImpl(Kernel.Inline)]
    public static Vector128<T> ShiftToExponent(Vector128<T> x) =>
        typeof(T) == typeof(float) ? (x.AsInt32() << 23).As<int, T>() : (x.AsInt64() << 52).As<long, T>();
}
