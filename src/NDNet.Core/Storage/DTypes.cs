using System.Numerics;

namespace NDNet.Storage;

/// <summary>Turns a run-time dtype into a type argument. A bool is computed on as a byte, true unless it is 0.</summary>
internal interface IDTypeVisitor<out TResult>
{
    TResult Bool();

    TResult Integer<T>()
        where T : unmanaged, IBinaryInteger<T>, IMinMaxValue<T>;

    TResult Float<T>()
        where T : unmanaged, IFloatingPointIeee754<T>, IMinMaxValue<T>;
}

/// <summary>A visitor for code that treats all element types alike.</summary>
internal abstract class NumberVisitor<TResult> : IDTypeVisitor<TResult>
{
    public virtual TResult Bool() => Number<byte>();

    TResult IDTypeVisitor<TResult>.Integer<T>() => Number<T>();

    TResult IDTypeVisitor<TResult>.Float<T>() => Number<T>();

    protected abstract TResult Number<T>()
        where T : unmanaged, INumber<T>, IMinMaxValue<T>;
}

/// <summary>What each dtype is, and how dtypes combine: as in NumPy 2.</summary>
internal static class DTypes
{
    private static readonly string[] Names =
        ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64"];

    private static readonly Type[] Types =
    [
        typeof(bool), typeof(sbyte), typeof(short), typeof(int), typeof(long),
        typeof(byte), typeof(ushort), typeof(uint), typeof(ulong), typeof(float), typeof(double),
    ];

    private static ReadOnlySpan<byte> Sizes => [1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8];

    public static TResult Visit<TResult>(this DType dtype, IDTypeVisitor<TResult> visitor) => dtype switch
    {
        DType.Bool => visitor.Bool(),
        DType.Int8 => visitor.Integer<sbyte>(),
        DType.Int16 => visitor.Integer<short>(),
        DType.Int32 => visitor.Integer<int>(),
        DType.Int64 => visitor.Integer<long>(),
        DType.UInt8 => visitor.Integer<byte>(),
        DType.UInt16 => visitor.Integer<ushort>(),
        DType.UInt32 => visitor.Integer<uint>(),
        DType.UInt64 => visitor.Integer<ulong>(),
        DType.Float32 => visitor.Float<float>(),
        DType.Float64 => visitor.Float<double>(),
        _ => throw Unknown(dtype),
    };

    public static DType Of<T>() => Cache<T>.Index >= 0
        ? (DType)Cache<T>.Index
        : throw Errors.Type($"Arrays hold bool, the eight integer types, float or double, not {typeof(T).Name}.");

    public static DType Parse(string name) => Array.IndexOf(Names, name) is >= 0 and int index
        ? (DType)index
        : throw Errors.Type($"'{name}' is not a dtype that NDNet has: {string.Join(", ", Names)}.");

    public static string Name(this DType dtype) => Names[Index(dtype)];

    public static int Size(this DType dtype) => Sizes[Index(dtype)];

    public static bool IsFloat(this DType dtype) => dtype is DType.Float32 or DType.Float64;

    public static bool IsSigned(this DType dtype) => dtype is >= DType.Int8 and <= DType.Int64;

    public static bool IsUnsigned(this DType dtype) => dtype is >= DType.UInt8 and <= DType.UInt64;

    public static bool IsInteger(this DType dtype) => dtype.IsSigned() || dtype.IsUnsigned();

    /// <summary>0 for bool, 1 for integers and 2 for floats.</summary>
    public static int Kind(this DType dtype) => dtype.IsFloat() ? 2 : dtype.IsInteger() ? 1 : 0;

    /// <summary>The smallest dtype that holds the values of both, or float64 if there is none.</summary>
    public static DType Promote(DType a, DType b)
    {
        if (a > b)
        {
            (a, b) = (b, a);
        }

        if (a == DType.Bool || a == b)
        {
            return b;
        }

        if (b.IsFloat())
        {
            return a.Size() <= 2 ? b : DType.Float64;
        }

        if (a.IsSigned() == b.IsSigned())
        {
            return b;
        }

        return b == DType.UInt64 ? DType.Float64 : (DType)Math.Max((int)a, b - DType.UInt8 + (int)DType.Int16);
    }

    /// <summary>Whether NumPy's rule "same_kind" lets a result be stored in an array of another dtype.</summary>
    public static bool CanStore(DType from, DType to) => from.Kind() <= to.Kind() && !(from.IsSigned() && to.IsUnsigned());

    private static int Index(DType dtype) => (uint)dtype <= (uint)DType.Float64 ? (int)dtype : throw Unknown(dtype);

    private static ArgumentException Unknown(DType dtype) => Errors.Type($"{(int)dtype} is not a dtype.");

    private static class Cache<T>
    {
        public static readonly int Index = Array.IndexOf(Types, typeof(T));
    }
}
