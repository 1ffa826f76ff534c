using System.Numerics;
using NDNet.Ops;

namespace NDNet;

public static partial class ND
{
    /// <summary>The bits that are set in both.</summary>
    public static NDarray BitwiseAnd(NDarray a, NDarray b, NDarray? destination = null) =>
        Promotion.Elementwise(BitwiseOps.BitwiseAnd, destination, a, b);

    /// <inheritdoc cref="BitwiseAnd(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> BitwiseAnd<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged => BitwiseAnd((NDarray)a, b, destination).As<T>();

    /// <summary>The bits that are set in either.</summary>
    public static NDarray BitwiseOr(NDarray a, NDarray b, NDarray? destination = null) =>
        Promotion.Elementwise(BitwiseOps.BitwiseOr, destination, a, b);

    /// <inheritdoc cref="BitwiseOr(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> BitwiseOr<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged => BitwiseOr((NDarray)a, b, destination).As<T>();

    /// <summary>The bits that are set in exactly one.</summary>
    public static NDarray BitwiseXor(NDarray a, NDarray b, NDarray? destination = null) =>
        Promotion.Elementwise(BitwiseOps.BitwiseXor, destination, a, b);

    /// <inheritdoc cref="BitwiseXor(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> BitwiseXor<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged => BitwiseXor((NDarray)a, b, destination).As<T>();

    /// <summary>Each bit flipped; for bools, their negation.</summary>
    public static TArray BitwiseInvert<TArray>(this TArray x, TArray? destination = null)
        where TArray : NDarray => Promotion.Given(x).DType == DType.Bool
        ? Named("bitwise_invert", () => (TArray)Promotion.Elementwise(BitwiseOps.BitwiseXor, destination, x, true))
        : Keep(BitwiseOps.BitwiseInvert, Attributes.None, x, destination);

    /// <summary>a shifted left by b bits; 0 if b is negative or reaches the width.</summary>
    public static NDarray BitwiseLeftShift(NDarray a, NDarray b, NDarray? destination = null) =>
        Promotion.Numeric(BitwiseOps.BitwiseLeftShift, destination, a, b);

    /// <inheritdoc cref="BitwiseLeftShift(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> BitwiseLeftShift<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged, IBinaryInteger<T> => BitwiseLeftShift((NDarray)a, b, destination).As<T>();

    /// <summary>a shifted right by b bits, keeping its sign; 0 or −1 if b is out of range.</summary>
    public static NDarray BitwiseRightShift(NDarray a, NDarray b, NDarray? destination = null) =>
        Promotion.Numeric(BitwiseOps.BitwiseRightShift, destination, a, b);

    /// <inheritdoc cref="BitwiseRightShift(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> BitwiseRightShift<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged, IBinaryInteger<T> => BitwiseRightShift((NDarray)a, b, destination).As<T>();

    /// <summary>Whether both are true or not zero.</summary>
    public static NDarray<bool> LogicalAnd(NDarray a, NDarray b, NDarray<bool>? destination = null) =>
        Named(
            "logical_and",
            () => Promotion.Apply(BitwiseOps.BitwiseAnd, Attributes.None, destination, Promotion.To(DType.Bool, a, b)).As<bool>());

    /// <summary>Whether either is true or not zero.</summary>
    public static NDarray<bool> LogicalOr(NDarray a, NDarray b, NDarray<bool>? destination = null) =>
        Named(
            "logical_or",
            () => Promotion.Apply(BitwiseOps.BitwiseOr, Attributes.None, destination, Promotion.To(DType.Bool, a, b)).As<bool>());

    /// <summary>Whether exactly one is true or not zero.</summary>
    public static NDarray<bool> LogicalXor(NDarray a, NDarray b, NDarray<bool>? destination = null) =>
        Named(
            "logical_xor",
            () => Promotion.Apply(BitwiseOps.BitwiseXor, Attributes.None, destination, Promotion.To(DType.Bool, a, b)).As<bool>());

    /// <summary>Whether x is false or zero.</summary>
    public static NDarray<bool> LogicalNot(this NDarray x, NDarray<bool>? destination = null) =>
        Named("logical_not", () => Equal(x, false, destination));
}
