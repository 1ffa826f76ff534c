using System.Numerics;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet;

public static partial class ND
{
    /// <summary>a + b; for bools, their or.</summary>
    public static NDarray Add(NDarray a, NDarray b, NDarray? destination = null) =>
        Promotion.Elementwise(Promotion.Common(a, b) == DType.Bool ? ArithmeticOps.Maximum : ArithmeticOps.Add, destination, a, b);

    /// <inheritdoc cref="Add(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> Add<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged => Add((NDarray)a, b, destination).As<T>();

    /// <summary>a − b.</summary>
    public static NDarray Subtract(NDarray a, NDarray b, NDarray? destination = null) =>
        Promotion.Elementwise(ArithmeticOps.Subtract, destination, a, b);

    /// <inheritdoc cref="Subtract(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> Subtract<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged => Subtract((NDarray)a, b, destination).As<T>();

    /// <summary>a·b.</summary>
    public static NDarray Multiply(NDarray a, NDarray b, NDarray? destination = null) =>
        Promotion.Elementwise(ArithmeticOps.Multiply, destination, a, b);

    /// <inheritdoc cref="Multiply(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> Multiply<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged => Multiply((NDarray)a, b, destination).As<T>();

    /// <summary>a / b; integers give float64.</summary>
    public static NDarray Divide(NDarray a, NDarray b, NDarray? destination = null) =>
        Promotion.Apply(ArithmeticOps.Divide, Attributes.None, destination, Promotion.To(Promotion.Mean(Promotion.Common(a, b)), a, b));

    /// <inheritdoc cref="Divide(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> Divide<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Divide((NDarray)a, b, destination).As<T>();

    /// <summary>a to the power b. Integers give integers, and refuse a negative exponent.</summary>
    public static NDarray Pow(NDarray a, NDarray b, NDarray? destination = null) =>
        Promotion.Numeric(ArithmeticOps.Pow, destination, a, b);

    /// <inheritdoc cref="Pow(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> Pow<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged, INumber<T> => Pow((NDarray)a, b, destination).As<T>();

    /// <inheritdoc cref="Pow(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> Pow<T>(NDarray<T> a, double b, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Pow(a, (NDarray)b, destination).As<T>();

    /// <inheritdoc cref="Pow(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> Pow<T>(NDarray<T> a, long b, NDarray<T>? destination = null)
        where T : unmanaged, IBinaryInteger<T> => Pow(a, (NDarray)b, destination).As<T>();

    /// <summary>a / b rounded down; an integer divided by zero gives 0.</summary>
    public static NDarray FloorDivide(NDarray a, NDarray b, NDarray? destination = null) =>
        Promotion.Numeric(ArithmeticOps.FloorDivide, destination, a, b);

    /// <inheritdoc cref="FloorDivide(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> FloorDivide<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged, INumber<T> => FloorDivide((NDarray)a, b, destination).As<T>();

    /// <summary>a − b·⌊a / b⌋, which has the sign of b; 0 for integers if b is 0.</summary>
    public static NDarray Remainder(NDarray a, NDarray b, NDarray? destination = null) =>
        Promotion.Numeric(ArithmeticOps.Remainder, destination, a, b);

    /// <inheritdoc cref="Remainder(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> Remainder<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged, INumber<T> => Remainder((NDarray)a, b, destination).As<T>();

    /// <summary>1 / x; integers give float64.</summary>
    public static NDarray Reciprocal(this NDarray x, NDarray? destination = null) =>
        Named("reciprocal", () => Divide(1, x, destination));

    /// <inheritdoc cref="Reciprocal(NDarray, NDarray?)"/>
    public static NDarray<T> Reciprocal<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Reciprocal((NDarray)x, destination).As<T>();

    /// <summary>The larger of each pair; NaN if either is.</summary>
    public static NDarray Maximum(NDarray a, NDarray b, NDarray? destination = null) =>
        Promotion.Elementwise(ArithmeticOps.Maximum, destination, a, b);

    /// <inheritdoc cref="Maximum(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> Maximum<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged => Maximum((NDarray)a, b, destination).As<T>();

    /// <inheritdoc cref="Maximum(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> Maximum<T>(NDarray<T> a, double b, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Maximum(a, (NDarray)b, destination).As<T>();

    /// <summary>The smaller of each pair; NaN if either is.</summary>
    public static NDarray Minimum(NDarray a, NDarray b, NDarray? destination = null) =>
        Promotion.Elementwise(ArithmeticOps.Minimum, destination, a, b);

    /// <inheritdoc cref="Minimum(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> Minimum<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged => Minimum((NDarray)a, b, destination).As<T>();

    /// <inheritdoc cref="Minimum(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> Minimum<T>(NDarray<T> a, double b, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Minimum(a, (NDarray)b, destination).As<T>();

    /// <summary>
    /// x held between two bounds, either of which may be left out; NaN if any of the three is. Where they cross, max wins.
    /// </summary>
    public static NDarray Clip(this NDarray x, NDarray? min = null, NDarray? max = null, NDarray? destination = null)
    {
        DType dtype = Promotion.Common(x, min ?? x, max ?? x);
        var (lowest, highest) = Scalar.Range(dtype);

        // A bound beyond the dtype's range, as in bytes.Clip(-1, 256), holds nothing back.
        min = min is null || (min.Number is { Real: < 0 } low && !low.Fits(dtype)) ? NDarray.Of(lowest) : min;
        max = max is null || (max.Number is { Real: > 0 } high && !high.Fits(dtype)) ? NDarray.Of(highest) : max;
        return Promotion.Apply(ArithmeticOps.Clip, Attributes.None, destination, Promotion.To(dtype, x, min, max));
    }

    /// <inheritdoc cref="Clip(NDarray, NDarray?, NDarray?, NDarray?)"/>
    public static NDarray<T> Clip<T>(
        this NDarray<T> x, NDarray<T>? min = null, NDarray<T>? max = null, NDarray<T>? destination = null)
        where T : unmanaged => Clip((NDarray)x, min, max, destination).As<T>();

    /// <inheritdoc cref="Clip(NDarray, NDarray?, NDarray?, NDarray?)"/>
    public static NDarray<T> Clip<T>(this NDarray<T> x, double? min = null, double? max = null, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> =>
        Clip((NDarray)x, min ?? double.NegativeInfinity, max ?? double.PositiveInfinity, destination).As<T>();

    /// <inheritdoc cref="Clip(NDarray, NDarray?, NDarray?, NDarray?)"/>
    public static NDarray<T> Clip<T>(this NDarray<T> x, long? min = null, long? max = null, NDarray<T>? destination = null)
        where T : unmanaged, IBinaryInteger<T> =>
        Clip((NDarray)x, min ?? long.MinValue, max is { } high ? (NDarray)high : null, destination).As<T>();

    /// <summary>+x, in new memory.</summary>
    public static TArray Positive<TArray>(this TArray x, TArray? destination = null)
        where TArray : NDarray => Keep(ArithmeticOps.Positive, Attributes.None, x, destination);

    /// <summary>The real part, which for these dtypes is a copy of x.</summary>
    public static TArray Real<TArray>(this TArray x, TArray? destination = null)
        where TArray : NDarray => Named("real", () => Keep(ConversionOps.Copy, Attributes.None, x, destination));

    /// <summary>The complex conjugate, which for these dtypes is a copy of x.</summary>
    public static TArray Conj<TArray>(this TArray x, TArray? destination = null)
        where TArray : NDarray => Named("conj", () => Real(x, destination));

    /// <summary>−x.</summary>
    public static TArray Negative<TArray>(this TArray x, TArray? destination = null)
        where TArray : NDarray => Keep(ArithmeticOps.Negative, Attributes.None, x, destination);

    /// <summary>|x|.</summary>
    public static TArray Abs<TArray>(this TArray x, TArray? destination = null)
        where TArray : NDarray => Keep(ArithmeticOps.Abs, Attributes.None, x, destination);

    /// <summary>−1, 0 or 1 by the sign of x; NaN for NaN.</summary>
    public static TArray Sign<TArray>(this TArray x, TArray? destination = null)
        where TArray : NDarray => Keep(ArithmeticOps.Sign, Attributes.None, x, destination);

    /// <summary>x².</summary>
    public static TArray Square<TArray>(this TArray x, TArray? destination = null)
        where TArray : NDarray => Keep(ArithmeticOps.Square, Attributes.None, x, destination);

    /// <summary>(ca·a) + (cb·b), broadcast, in one pass.</summary>
    public static NDarray AddNDarray(NDarray a, NDarray b, double ca = 1, double cb = 1, NDarray? destination = null) =>
        Named("add_ndarray", () => Scaled(ArithmeticOps.ScaledAdd, a, b, ca, cb, destination));

    /// <inheritdoc cref="AddNDarray(NDarray, NDarray, double, double, NDarray?)"/>
    public static NDarray<T> AddNDarray<T>(NDarray<T> a, NDarray<T> b, double ca = 1, double cb = 1, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => AddNDarray((NDarray)a, b, ca, cb, destination).As<T>();

    /// <summary>(ca·a) − (cb·b), broadcast, in one pass.</summary>
    public static NDarray SubNDarray(NDarray a, NDarray b, double ca = 1, double cb = 1, NDarray? destination = null) =>
        Named("sub_ndarray", () => Scaled(ArithmeticOps.ScaledSubtract, a, b, ca, cb, destination));

    /// <inheritdoc cref="SubNDarray(NDarray, NDarray, double, double, NDarray?)"/>
    public static NDarray<T> SubNDarray<T>(NDarray<T> a, NDarray<T> b, double ca = 1, double cb = 1, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => SubNDarray((NDarray)a, b, ca, cb, destination).As<T>();

    /// <summary>(ca·a) · (cb·b), broadcast, in one pass.</summary>
    public static NDarray MulNDarray(NDarray a, NDarray b, double ca = 1, double cb = 1, NDarray? destination = null) =>
        Named("mul_ndarray", () => Scaled(ArithmeticOps.ScaledMultiply, a, b, ca, cb, destination));

    /// <inheritdoc cref="MulNDarray(NDarray, NDarray, double, double, NDarray?)"/>
    public static NDarray<T> MulNDarray<T>(NDarray<T> a, NDarray<T> b, double ca = 1, double cb = 1, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => MulNDarray((NDarray)a, b, ca, cb, destination).As<T>();

    /// <summary>Integer arrays stay integers if both coefficients are whole.</summary>
    private static NDarray Scaled(ElementwiseOp op, NDarray a, NDarray b, double ca, double cb, NDarray? destination)
    {
        return Promotion.Elementwise(op, destination, a, b, Coefficient(ca), Coefficient(cb));

        NDarray Coefficient(double c) =>
            !Promotion.Common(a, b).IsFloat() && double.IsInteger(c) && Math.Abs(c) < long.MaxValue ? (long)c : (NDarray)c;
    }
}
