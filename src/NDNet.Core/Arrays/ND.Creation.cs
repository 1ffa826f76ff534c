using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet;

public static partial class ND
{
    /// <summary>A new array with a copy of the data, which is in row-major order.</summary>
    /// <param name="data">The elements.</param>
    /// <param name="shape">By default, one axis.</param>
    public static unsafe NDarray<T> Array<T>(ReadOnlySpan<T> data, Shape? shape = null)
        where T : unmanaged
    {
        var value = Value.Allocate(SpecFor<T>(data.Length, shape));
        data.CopyTo(new Span<T>(value.Address, data.Length));
        return new(value);
    }

    /// <summary>An array that shares the data, which is in row-major order and stays pinned while the array lives.</summary>
    /// <param name="data">The elements.</param>
    /// <param name="shape">By default, one axis.</param>
    public static NDarray<T> Wrap<T>(Memory<T> data, Shape? shape = null)
        where T : unmanaged
    {
        Spec spec = SpecFor<T>(data.Length, shape);
        Ledger.MakeRoom(spec.Bytes);
        return new(new Value(spec.DType, Region.Pin(data), Layout.Dense(spec.Shape)));
    }

    /// <inheritdoc cref="Wrap{T}(Memory{T}, Shape?)"/>
    public static NDarray<T> Wrap<T>(T[] data, Shape? shape = null)
        where T : unmanaged => Wrap(new Memory<T>(data ?? throw new ArgumentNullException(nameof(data))), shape);

    /// <summary>An array of zeros.</summary>
    public static NDarray Zeros(Shape shape, DType dtype = DType.Float64) => Full(shape, false, dtype);

    /// <inheritdoc cref="Zeros(Shape, DType)"/>
    public static NDarray<T> Zeros<T>(Shape shape)
        where T : unmanaged => Zeros(shape, DTypes.Of<T>()).As<T>();

    /// <summary>An array of ones.</summary>
    public static NDarray Ones(Shape shape, DType dtype = DType.Float64) => Full(shape, true, dtype);

    /// <inheritdoc cref="Ones(Shape, DType)"/>
    public static NDarray<T> Ones<T>(Shape shape)
        where T : unmanaged => Ones(shape, DTypes.Of<T>()).As<T>();

    /// <summary>An array filled with one number, or with an array that broadcasts to the shape.</summary>
    /// <param name="shape">The shape.</param>
    /// <param name="fillValue">What to fill it with.</param>
    /// <param name="dtype">By default, the value's: float64, int64 or bool for a plain number.</param>
    public static NDarray Full(Shape shape, NDarray fillValue, DType? dtype = null)
    {
        DType type = dtype ?? Promotion.Common(fillValue);
        if (Promotion.Given(fillValue).Number is not { } number)
        {
            return Named("full", () => fillValue.AsType(type).BroadcastTo(shape).Copy());
        }

        _ = number.Bits(type);
        return NDarray.Apply(
            ConversionOps.Full, new(("shape", shape), ("dtype", type), ("value", type.IsFloat() ? number.Real : (object)number)));
    }

    /// <inheritdoc cref="Full(Shape, NDarray, DType?)"/>
    public static NDarray<T> Full<T>(Shape shape, NDarray fillValue)
        where T : unmanaged => Full(shape, fillValue, DTypes.Of<T>()).As<T>();

    /// <summary>An array of another's shape, dtype and device, filled with a number or with an array that broadcasts.</summary>
    public static TArray FullLike<TArray>(TArray x, NDarray fillValue)
        where TArray : NDarray =>
        Named("full_like", () => (TArray)FullOn(Placement.Of(Promotion.Given(x).Value), x.Shape, fillValue, x.DType));

    /// <summary>Zeros of another array's shape, dtype and device.</summary>
    public static TArray ZerosLike<TArray>(TArray x)
        where TArray : NDarray => FullLike(x, false);

    /// <summary>Ones of another array's shape, dtype and device.</summary>
    public static TArray OnesLike<TArray>(TArray x)
        where TArray : NDarray => FullLike(x, true);

    /// <summary>A copy with its own memory, in row-major order.</summary>
    public static TArray Copy<TArray>(this TArray x)
        where TArray : NDarray => Keep(ConversionOps.Copy, Attributes.None, x);

    /// <summary>A view of the same memory through which no gradient flows.</summary>
    public static TArray Detach<TArray>(this TArray x)
        where TArray : NDarray => Keep(ViewOps.Detach, Attributes.None, x);

    /// <summary>
    /// The array converted to another dtype; itself, if it has that dtype. Integers wrap round. Floats that become integers
    /// are cut towards zero and saturate, and NaN becomes 0.
    /// </summary>
    public static NDarray AsType(this NDarray x, DType dtype) =>
        Promotion.Given(x).Number is null && x.DType == dtype ? x : NDarray.Of(Promotion.To(dtype, x));

    /// <inheritdoc cref="AsType(NDarray, DType)"/>
    public static NDarray<T> AsType<T>(this NDarray x)
        where T : unmanaged => x.AsType(DTypes.Of<T>()).As<T>();

    private static Spec SpecFor<T>(int length, Shape? shape)
    {
        Require(
            shape is not { } given || given.Size == length,
            $"Shape {shape} needs {shape!.Value.Size} elements, but the data has {length}.");
        return new(DTypes.Of<T>(), shape ?? [length]);
    }
}
