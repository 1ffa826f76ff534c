using System.Numerics;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet;

public static partial class ND
{
    /// <summary>The least whole number that is not below x.</summary>
    public static TArray Ceil<TArray>(this TArray x, TArray? destination = null)
        where TArray : NDarray => Keep(FloatOps.Ceil, Attributes.None, x, destination);

    /// <summary>The greatest whole number that is not above x.</summary>
    public static TArray Floor<TArray>(this TArray x, TArray? destination = null)
        where TArray : NDarray => Keep(FloatOps.Floor, Attributes.None, x, destination);

    /// <summary>The whole part of x, cut towards zero.</summary>
    public static TArray Trunc<TArray>(this TArray x, TArray? destination = null)
        where TArray : NDarray => Keep(FloatOps.Trunc, Attributes.None, x, destination);

    /// <summary>The nearest multiple of 10 to the power −<paramref name="decimals"/>; at a tie, the even one.</summary>
    public static TArray Round<TArray>(this TArray x, int decimals = 0, TArray? destination = null)
        where TArray : NDarray => Named("round", () =>
    {
        if (decimals == 0 || (decimals > 0 && !Promotion.Given(x).DType.IsFloat()))
        {
            return Keep(FloatOps.Round, Attributes.None, x, destination);
        }

        NDarray scale = Math.Pow(10, Math.Abs((double)decimals));
        NDarray rounded = decimals > 0 ? Divide(Multiply(x, scale).Round(), scale) : Multiply(Divide(x, scale).Round(), scale);
        return (TArray)Promotion.Apply(ConversionOps.AsType, new(("dtype", x.DType)), destination, rounded.Value);
    });

    /// <summary>Whether x is NaN.</summary>
    public static NDarray<bool> IsNaN(this NDarray x, NDarray<bool>? destination = null) =>
        Promotion.Elementwise(FloatOps.IsNaN, destination, x).As<bool>();

    /// <summary>Whether x is infinite.</summary>
    public static NDarray<bool> IsInf(this NDarray x, NDarray<bool>? destination = null) =>
        Promotion.Elementwise(FloatOps.IsInf, destination, x).As<bool>();

    /// <summary>Whether x is neither infinite nor NaN.</summary>
    public static NDarray<bool> IsFinite(this NDarray x, NDarray<bool>? destination = null) =>
        Promotion.Elementwise(FloatOps.IsFinite, destination, x).As<bool>();

    /// <summary>Whether the sign bit is set, as it is for negative numbers and −0.0.</summary>
    public static NDarray<bool> SignBit(this NDarray x, NDarray<bool>? destination = null) =>
        Promotion.Elementwise(FloatOps.SignBit, destination, x).As<bool>();

    /// <summary>The magnitude of a with the sign of b.</summary>
    public static NDarray CopySign(NDarray a, NDarray b, NDarray? destination = null) =>
        Promotion.Elementwise(FloatOps.CopySign, destination, a, b);

    /// <inheritdoc cref="CopySign(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> CopySign<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => CopySign((NDarray)a, b, destination).As<T>();

    /// <summary>The float next to a in the direction of b.</summary>
    public static NDarray NextAfter(NDarray a, NDarray b, NDarray? destination = null) =>
        Promotion.Elementwise(FloatOps.NextAfter, destination, a, b);

    /// <inheritdoc cref="NextAfter(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> NextAfter<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => NextAfter((NDarray)a, b, destination).As<T>();

    /// <summary>A copy with NaN and the infinities replaced, by default with 0 and the dtype's extremes. Those get no gradient.</summary>
    public static TArray NanToNum<TArray>(this TArray x, double nan = 0, double? posInf = null, double? negInf = null)
        where TArray : NDarray
    {
        if (!Promotion.Given(x).DType.IsFloat())
        {
            return x.Copy();
        }

        double largest = x.DType == DType.Float32 ? float.MaxValue : double.MaxValue;
        NDarray result = Where(Equal(x, double.PositiveInfinity), posInf ?? largest, x.AsType(x.DType));
        result = Where(Equal(x, double.NegativeInfinity), negInf ?? -largest, result);
        return (TArray)Where(IsNaN(x), nan, result);
    }
}
