using System.Numerics;
using NDNet.Ops;

namespace NDNet;

public static partial class ND
{
    /// <summary>The sine of an angle in radians.</summary>
    public static NDarray Sin(this NDarray x, NDarray? destination = null) => Promotion.Elementwise(TrigonometricOps.Sin, destination, x);

    /// <inheritdoc cref="Sin(NDarray, NDarray?)"/>
    public static NDarray<T> Sin<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Sin((NDarray)x, destination).As<T>();

    /// <summary>The cosine of an angle in radians.</summary>
    public static NDarray Cos(this NDarray x, NDarray? destination = null) => Promotion.Elementwise(TrigonometricOps.Cos, destination, x);

    /// <inheritdoc cref="Cos(NDarray, NDarray?)"/>
    public static NDarray<T> Cos<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Cos((NDarray)x, destination).As<T>();

    /// <summary>The tangent of an angle in radians.</summary>
    public static NDarray Tan(this NDarray x, NDarray? destination = null) => Promotion.Elementwise(TrigonometricOps.Tan, destination, x);

    /// <inheritdoc cref="Tan(NDarray, NDarray?)"/>
    public static NDarray<T> Tan<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Tan((NDarray)x, destination).As<T>();

    /// <summary>The inverse sine, from −π/2 to π/2.</summary>
    public static NDarray Asin(this NDarray x, NDarray? destination = null) => Promotion.Elementwise(TrigonometricOps.Asin, destination, x);

    /// <inheritdoc cref="Asin(NDarray, NDarray?)"/>
    public static NDarray<T> Asin<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Asin((NDarray)x, destination).As<T>();

    /// <summary>The inverse cosine, from 0 to π.</summary>
    public static NDarray Acos(this NDarray x, NDarray? destination = null) => Promotion.Elementwise(TrigonometricOps.Acos, destination, x);

    /// <inheritdoc cref="Acos(NDarray, NDarray?)"/>
    public static NDarray<T> Acos<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Acos((NDarray)x, destination).As<T>();

    /// <summary>The inverse tangent, from −π/2 to π/2.</summary>
    public static NDarray Atan(this NDarray x, NDarray? destination = null) => Promotion.Elementwise(TrigonometricOps.Atan, destination, x);

    /// <inheritdoc cref="Atan(NDarray, NDarray?)"/>
    public static NDarray<T> Atan<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Atan((NDarray)x, destination).As<T>();

    /// <summary>The hyperbolic sine.</summary>
    public static NDarray Sinh(this NDarray x, NDarray? destination = null) => Promotion.Elementwise(TrigonometricOps.Sinh, destination, x);

    /// <inheritdoc cref="Sinh(NDarray, NDarray?)"/>
    public static NDarray<T> Sinh<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Sinh((NDarray)x, destination).As<T>();

    /// <summary>The hyperbolic cosine.</summary>
    public static NDarray Cosh(this NDarray x, NDarray? destination = null) => Promotion.Elementwise(TrigonometricOps.Cosh, destination, x);

    /// <inheritdoc cref="Cosh(NDarray, NDarray?)"/>
    public static NDarray<T> Cosh<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Cosh((NDarray)x, destination).As<T>();

    /// <summary>The inverse hyperbolic sine.</summary>
    public static NDarray Asinh(this NDarray x, NDarray? destination = null) =>
        Promotion.Elementwise(TrigonometricOps.Asinh, destination, x);

    /// <inheritdoc cref="Asinh(NDarray, NDarray?)"/>
    public static NDarray<T> Asinh<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Asinh((NDarray)x, destination).As<T>();

    /// <summary>The inverse hyperbolic cosine.</summary>
    public static NDarray Acosh(this NDarray x, NDarray? destination = null) =>
        Promotion.Elementwise(TrigonometricOps.Acosh, destination, x);

    /// <inheritdoc cref="Acosh(NDarray, NDarray?)"/>
    public static NDarray<T> Acosh<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Acosh((NDarray)x, destination).As<T>();

    /// <summary>The inverse hyperbolic tangent.</summary>
    public static NDarray Atanh(this NDarray x, NDarray? destination = null) =>
        Promotion.Elementwise(TrigonometricOps.Atanh, destination, x);

    /// <inheritdoc cref="Atanh(NDarray, NDarray?)"/>
    public static NDarray<T> Atanh<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Atanh((NDarray)x, destination).As<T>();

    /// <summary>The angle of the point whose y is a and whose x is b, from −π to π.</summary>
    public static NDarray Atan2(NDarray a, NDarray b, NDarray? destination = null) =>
        Promotion.Elementwise(TrigonometricOps.Atan2, destination, a, b);

    /// <inheritdoc cref="Atan2(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> Atan2<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Atan2((NDarray)a, b, destination).As<T>();

    /// <summary>√(a·a + b·b), without overflow or underflow on the way.</summary>
    public static NDarray Hypot(NDarray a, NDarray b, NDarray? destination = null) =>
        Promotion.Elementwise(TrigonometricOps.Hypot, destination, a, b);

    /// <inheritdoc cref="Hypot(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> Hypot<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Hypot((NDarray)a, b, destination).As<T>();
}
