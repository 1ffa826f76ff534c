using System.Numerics;
using NDNet.Ops;

namespace NDNet;

public static partial class ND
{
    /// <summary>√x.</summary>
    public static NDarray Sqrt(this NDarray x, NDarray? destination = null) => Promotion.Elementwise(ArithmeticOps.Sqrt, destination, x);

    /// <inheritdoc cref="Sqrt(NDarray, NDarray?)"/>
    public static NDarray<T> Sqrt<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Sqrt((NDarray)x, destination).As<T>();

    /// <summary>eˣ.</summary>
    public static NDarray Exp(this NDarray x, NDarray? destination = null) => Promotion.Elementwise(ExponentialOps.Exp, destination, x);

    /// <inheritdoc cref="Exp(NDarray, NDarray?)"/>
    public static NDarray<T> Exp<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Exp((NDarray)x, destination).As<T>();

    /// <summary>The natural logarithm.</summary>
    public static NDarray Log(this NDarray x, NDarray? destination = null) => Promotion.Elementwise(ExponentialOps.Log, destination, x);

    /// <inheritdoc cref="Log(NDarray, NDarray?)"/>
    public static NDarray<T> Log<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Log((NDarray)x, destination).As<T>();

    /// <summary>The hyperbolic tangent.</summary>
    public static NDarray Tanh(this NDarray x, NDarray? destination = null) => Promotion.Elementwise(TrigonometricOps.Tanh, destination, x);

    /// <inheritdoc cref="Tanh(NDarray, NDarray?)"/>
    public static NDarray<T> Tanh<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Tanh((NDarray)x, destination).As<T>();

    /// <summary>eˣ − 1, accurate near 0 too.</summary>
    public static NDarray ExpM1(this NDarray x, NDarray? destination = null) => Promotion.Elementwise(ExponentialOps.ExpM1, destination, x);

    /// <inheritdoc cref="ExpM1(NDarray, NDarray?)"/>
    public static NDarray<T> ExpM1<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => ExpM1((NDarray)x, destination).As<T>();

    /// <summary>log(1 + x), accurate near 0 too.</summary>
    public static NDarray Log1P(this NDarray x, NDarray? destination = null) => Promotion.Elementwise(ExponentialOps.Log1P, destination, x);

    /// <inheritdoc cref="Log1P(NDarray, NDarray?)"/>
    public static NDarray<T> Log1P<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Log1P((NDarray)x, destination).As<T>();

    /// <summary>The logarithm to base 2.</summary>
    public static NDarray Log2(this NDarray x, NDarray? destination = null) => Promotion.Elementwise(ExponentialOps.Log2, destination, x);

    /// <inheritdoc cref="Log2(NDarray, NDarray?)"/>
    public static NDarray<T> Log2<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Log2((NDarray)x, destination).As<T>();

    /// <summary>The logarithm to base 10.</summary>
    public static NDarray Log10(this NDarray x, NDarray? destination = null) => Promotion.Elementwise(ExponentialOps.Log10, destination, x);

    /// <inheritdoc cref="Log10(NDarray, NDarray?)"/>
    public static NDarray<T> Log10<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Log10((NDarray)x, destination).As<T>();

    /// <summary>log(eᵃ + eᵇ), without overflow on the way.</summary>
    public static NDarray LogAddExp(NDarray a, NDarray b, NDarray? destination = null) =>
        Promotion.Elementwise(ExponentialOps.LogAddExp, destination, a, b);

    /// <inheritdoc cref="LogAddExp(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> LogAddExp<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => LogAddExp((NDarray)a, b, destination).As<T>();
}
