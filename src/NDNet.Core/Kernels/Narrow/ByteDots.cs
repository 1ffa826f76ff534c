using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics;
using System.Runtime.Intrinsics.Arm;
using System.Runtime.Intrinsics.X86;

namespace NDNet.Kernels;

/// <summary>
/// All that a product of bytes needs from a processor, beyond <see cref="ISimd{T, TVector}"/>. The vectors are typed as floats,
/// whatever their lanes hold.
/// </summary>
internal interface IByteDot<TVector>
    where TVector : unmanaged
{
    /// <summary>A tile's rows: with its two vectors of sums for each, as many as the registers hold.</summary>
    static abstract int TileRows { get; }

    /// <summary>What <see cref="Dot"/> takes from each code.</summary>
    static virtual int CodeOffset => 0;

    /// <summary>
    /// Adds eight products of unsigned codes and signed inputs to each int32 sum. Four of them may meet in 16 bits, so the inputs
    /// must keep to the bound of <see cref="ByteRows"/>.
    /// </summary>
    static abstract TVector Dot(TVector sums, TVector codes0, TVector inputs0, TVector codes1, TVector inputs1);

    /// <summary>The four bits of each byte from a bit on.</summary>
    static abstract TVector Nibbles(TVector bytes, int bit);

    /// <summary>One byte for each lane, as int32.</summary>
    static abstract unsafe TVector LoadBytes(byte* first);

    /// <summary>a·b + c in int32.</summary>
    static abstract TVector MultiplyAddIntegers(TVector a, TVector b, TVector c);

    static abstract TVector ToFloats(TVector integers);
}

/// <summary>Without AVX-512 it works on halves, so that tests can run this width anywhere.</summary>
internal readonly unsafe struct ByteDot512 : IByteDot<Vector512<float>>
{
    public static int TileRows => 4;

    [MethodImpl(Kernel.Inline)]
    public static Vector512<float> Dot(
        Vector512<float> sums, Vector512<float> codes0, Vector512<float> inputs0, Vector512<float> codes1, Vector512<float> inputs1)
    {
        if (Avx512BW.IsSupported)
        {
            Vector512<short> fours = Avx512BW.MultiplyAddAdjacent(codes0.AsByte(), inputs0.AsSByte())
                + Avx512BW.MultiplyAddAdjacent(codes1.AsByte(), inputs1.AsSByte());
            return (sums.AsInt32() + Avx512BW.MultiplyAddAdjacent(fours, Vector512<short>.One)).AsSingle();
        }

        return Vector512.Create(
            ByteDot256.Dot(sums.GetLower(), codes0.GetLower(), inputs0.GetLower(), codes1.GetLower(), inputs1.GetLower()),
            ByteDot256.Dot(sums.GetUpper(), codes0.GetUpper(), inputs0.GetUpper(), codes1.GetUpper(), inputs1.GetUpper()));
    }

    [MethodImpl(Kernel.Inline)]
    public static Vector512<float> Nibbles(Vector512<float> bytes, int bit) =>
        ((bytes.AsInt32() >>> bit) & Vector512.Create(0x0F0F_0F0F)).AsSingle();

    [MethodImpl(Kernel.Inline)]
    public static Vector512<float> LoadBytes(byte* first) => Vector512.Create(ByteDot256.LoadBytes(first), ByteDot256.LoadBytes(first + 8));

    [MethodImpl(Kernel.Inline)]
    public static Vector512<float> MultiplyAddIntegers(Vector512<float> a, Vector512<float> b, Vector512<float> c) =>
        (a.AsInt32() * b.AsInt32() + c.AsInt32()).AsSingle();

    [MethodImpl(Kernel.Inline)]
    public static Vector512<float> ToFloats(Vector512<float> integers) => Vector512.ConvertToSingle(integers.AsInt32());
}

internal readonly unsafe struct ByteDot256 : IByteDot<Vector256<float>>
{
    public static int TileRows => AvxVnni.IsSupported ? 4 : 3;

    [MethodImpl(Kernel.Inline)]
    public static Vector256<float> Dot(
        Vector256<float> sums, Vector256<float> codes0, Vector256<float> inputs0, Vector256<float> codes1, Vector256<float> inputs1)
    {
        if (AvxVnni.IsSupported)
        {
            Vector256<int> half = AvxVnni.MultiplyWideningAndAdd(sums.AsInt32(), codes0.AsByte(), inputs0.AsSByte());
            return AvxVnni.MultiplyWideningAndAdd(half, codes1.AsByte(), inputs1.AsSByte()).AsSingle();
        }

        Vector256<short> fours = Avx2.MultiplyAddAdjacent(codes0.AsByte(), inputs0.AsSByte())
            + Avx2.MultiplyAddAdjacent(codes1.AsByte(), inputs1.AsSByte());
        return (sums.AsInt32() + Avx2.MultiplyAddAdjacent(fours, Vector256<short>.One)).AsSingle();
    }

    [MethodImpl(Kernel.Inline)]
    public static Vector256<float> Nibbles(Vector256<float> bytes, int bit) =>
        ((bytes.AsInt32() >>> bit) & Vector256.Create(0x0F0F_0F0F)).AsSingle();

    [MethodImpl(Kernel.Inline)]
    public static Vector256<float> LoadBytes(byte* first) => Avx2.ConvertToVector256Int32(first).AsSingle();

    [MethodImpl(Kernel.Inline)]
    public static Vector256<float> MultiplyAddIntegers(Vector256<float> a, Vector256<float> b, Vector256<float> c) =>
        (a.AsInt32() * b.AsInt32() + c.AsInt32()).AsSingle();

    [MethodImpl(Kernel.Inline)]
    public static Vector256<float> ToFloats(Vector256<float> integers) => Vector256.ConvertToSingle(integers.AsInt32());
}

/// <summary>Arm's dot product, SSSE3, or portable vectors.</summary>
internal readonly unsafe struct ByteDot128 : IByteDot<Vector128<float>>
{
    public static int TileRows => AdvSimd.Arm64.IsSupported ? 4 : 3;

    /// <summary>Arm multiplies signed bytes only by signed ones.</summary>
    public static int CodeOffset => Dp.IsSupported ? 128 : 0;

    [MethodImpl(Kernel.Inline)]
    public static Vector128<float> Dot(
        Vector128<float> sums, Vector128<float> codes0, Vector128<float> inputs0, Vector128<float> codes1, Vector128<float> inputs1)
    {
        if (Dp.IsSupported)
        {
            Vector128<sbyte> sign = Vector128.Create(sbyte.MinValue);
            Vector128<int> half = Dp.DotProduct(sums.AsInt32(), codes0.AsSByte() ^ sign, inputs0.AsSByte());
            return Dp.DotProduct(half, codes1.AsSByte() ^ sign, inputs1.AsSByte()).AsSingle();
        }

        if (Ssse3.IsSupported)
        {
            Vector128<short> fours = Ssse3.MultiplyAddAdjacent(codes0.AsByte(), inputs0.AsSByte())
                + Ssse3.MultiplyAddAdjacent(codes1.AsByte(), inputs1.AsSByte());
            return (sums.AsInt32() + Sse2.MultiplyAddAdjacent(fours, Vector128<short>.One)).AsSingle();
        }

        return PortableDot(sums, codes0, inputs0, codes1, inputs1);
    }

    [MethodImpl(Kernel.Inline)]
    public static Vector128<float> PortableDot(
        Vector128<float> sums, Vector128<float> codes0, Vector128<float> inputs0, Vector128<float> codes1, Vector128<float> inputs1)
    {
        Vector128<int> fours = (Pairs(codes0.AsInt16(), inputs0.AsInt16()) + Pairs(codes1.AsInt16(), inputs1.AsInt16())).AsInt32();
        return (sums.AsInt32() + (fours << 16 >> 16) + (fours >> 16)).AsSingle();
    }

    [MethodImpl(Kernel.Inline)]
    public static Vector128<float> Nibbles(Vector128<float> bytes, int bit) =>
        ((bytes.AsInt32() >>> bit) & Vector128.Create(0x0F0F_0F0F)).AsSingle();

    [MethodImpl(Kernel.Inline)]
    public static Vector128<float> LoadBytes(byte* first) =>
        Vector128.WidenLower(Vector128.WidenLower(Vector128.CreateScalar(*(uint*)first).AsByte())).AsSingle();

    [MethodImpl(Kernel.Inline)]
    public static Vector128<float> MultiplyAddIntegers(Vector128<float> a, Vector128<float> b, Vector128<float> c) =>
        (a.AsInt32() * b.AsInt32() + c.AsInt32()).AsSingle();

    [MethodImpl(Kernel.Inline)]
    public static Vector128<float> ToFloats(Vector128<float> integers) => Vector128.ConvertToSingle(integers.AsInt32());

    [MethodImpl(Kernel.Inline)]
    private static Vector128<short> Pairs(Vector128<short> codes, Vector128<short> inputs) =>
        (codes & Vector128.Create((short)0xFF)) * (inputs << 8 >> 8) + (codes >>> 8) * (inputs >> 8);
}
