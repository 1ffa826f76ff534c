using System.Numerics;
using NDNet.Ops;

namespace NDNet;

/// <summary>How GELU computes the normal distribution Φ.</summary>
public enum GeluApproximation
{
    /// <summary>Exactly.</summary>
    None,

    /// <summary>As ½(1 + tanh(√(2/π)·(x + 0.044715·x³))).</summary>
    Tanh,
}

public static partial class ND
{
    /// <summary>max(x, 0); NaN stays.</summary>
    public static TArray Relu<TArray>(this TArray x, TArray? destination = null)
        where TArray : NDarray => Keep(ActivationOps.Relu, Attributes.None, x, destination);

    /// <summary>1 / (1 + e⁻ˣ).</summary>
    public static NDarray Sigmoid(this NDarray x, NDarray? destination = null) =>
        Promotion.Elementwise(ActivationOps.Sigmoid, destination, x);

    /// <inheritdoc cref="Sigmoid(NDarray, NDarray?)"/>
    public static NDarray<T> Sigmoid<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Sigmoid((NDarray)x, destination).As<T>();

    /// <summary>eˣ / Σeˣ along an axis, without overflow.</summary>
    public static NDarray Softmax(this NDarray x, int axis = -1) => NDarray.Apply(ActivationOps.Softmax, new(("axis", axis)), Floats(x));

    /// <inheritdoc cref="Softmax(NDarray, int)"/>
    public static NDarray<T> Softmax<T>(this NDarray<T> x, int axis = -1)
        where T : unmanaged, IFloatingPoint<T> => Softmax((NDarray)x, axis).As<T>();

    /// <summary>x − log Σeˣ along an axis, without overflow.</summary>
    public static NDarray LogSoftmax(this NDarray x, int axis = -1) =>
        NDarray.Apply(ActivationOps.LogSoftmax, new(("axis", axis)), Floats(x));

    /// <inheritdoc cref="LogSoftmax(NDarray, int)"/>
    public static NDarray<T> LogSoftmax<T>(this NDarray<T> x, int axis = -1)
        where T : unmanaged, IFloatingPoint<T> => LogSoftmax((NDarray)x, axis).As<T>();

    /// <summary>The error function.</summary>
    public static NDarray Erf(this NDarray x, NDarray? destination = null) => Promotion.Elementwise(ActivationOps.Erf, destination, x);

    /// <inheritdoc cref="Erf(NDarray, NDarray?)"/>
    public static NDarray<T> Erf<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Erf((NDarray)x, destination).As<T>();

    /// <summary>min(max(x, 0) + slope·min(x, 0), cut).</summary>
    public static NDarray ClippedRelu(this NDarray x, double slope = 0, double cut = 20, NDarray? destination = null) =>
        Activate(ActivationOps.ClippedRelu, ActivationOps.ClippedRelu.With(slope, cut), x, destination);

    /// <inheritdoc cref="ClippedRelu(NDarray, double, double, NDarray?)"/>
    public static NDarray<T> ClippedRelu<T>(this NDarray<T> x, double slope = 0, double cut = 20, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => ClippedRelu((NDarray)x, slope, cut, destination).As<T>();

    /// <summary>x above 0, else negativeSlope·x.</summary>
    public static NDarray LeakyRelu(this NDarray x, double negativeSlope = 0.01, NDarray? destination = null) =>
        Activate(ActivationOps.LeakyRelu, ActivationOps.LeakyRelu.With(negativeSlope), x, destination);

    /// <inheritdoc cref="LeakyRelu(NDarray, double, NDarray?)"/>
    public static NDarray<T> LeakyRelu<T>(this NDarray<T> x, double negativeSlope = 0.01, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => LeakyRelu((NDarray)x, negativeSlope, destination).As<T>();

    /// <summary>x above 0, else alpha·(eˣ − 1).</summary>
    public static NDarray Elu(this NDarray x, double alpha = 1, NDarray? destination = null) =>
        Activate(ActivationOps.Elu, ActivationOps.Elu.With(alpha), x, destination);

    /// <inheritdoc cref="Elu(NDarray, double, NDarray?)"/>
    public static NDarray<T> Elu<T>(this NDarray<T> x, double alpha = 1, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Elu((NDarray)x, alpha, destination).As<T>();

    /// <summary>gamma·x above 0, else gamma·alpha·(eˣ − 1).</summary>
    public static NDarray Selu(
        this NDarray x, double alpha = ActivationOps.SeluAlpha, double gamma = ActivationOps.SeluGamma, NDarray? destination = null) =>
        Activate(ActivationOps.Selu, ActivationOps.Selu.With(alpha, gamma), x, destination);

    /// <inheritdoc cref="Selu(NDarray, double, double, NDarray?)"/>
    public static NDarray<T> Selu<T>(
        this NDarray<T> x, double alpha = ActivationOps.SeluAlpha, double gamma = ActivationOps.SeluGamma, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Selu((NDarray)x, alpha, gamma, destination).As<T>();

    /// <summary>x·Φ(x), where Φ is the standard normal distribution.</summary>
    public static NDarray Gelu(this NDarray x, GeluApproximation approximate = GeluApproximation.None, NDarray? destination = null) =>
        Named("gelu", () => Activate(GeluOp(approximate), Attributes.None, x, destination));

    /// <inheritdoc cref="Gelu(NDarray, GeluApproximation, NDarray?)"/>
    public static NDarray<T> Gelu<T>(
        this NDarray<T> x, GeluApproximation approximate = GeluApproximation.None, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Gelu((NDarray)x, approximate, destination).As<T>();

    /// <summary>x·sigmoid(x).</summary>
    public static NDarray Silu(this NDarray x, NDarray? destination = null) =>
        Activate(ActivationOps.Silu, Attributes.None, x, destination);

    /// <inheritdoc cref="Silu(NDarray, NDarray?)"/>
    public static NDarray<T> Silu<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Silu((NDarray)x, destination).As<T>();

    /// <summary>min(max(alpha·x + beta, 0), 1).</summary>
    public static NDarray HardSigmoid(this NDarray x, double alpha = 1.0 / 6, double beta = 0.5, NDarray? destination = null) =>
        Activate(ActivationOps.HardSigmoid, ActivationOps.HardSigmoid.With(alpha, beta), x, destination);

    /// <inheritdoc cref="HardSigmoid(NDarray, double, double, NDarray?)"/>
    public static NDarray<T> HardSigmoid<T>(
        this NDarray<T> x, double alpha = 1.0 / 6, double beta = 0.5, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => HardSigmoid((NDarray)x, alpha, beta, destination).As<T>();

    /// <summary>x·min(max(x/6 + ½, 0), 1).</summary>
    public static NDarray HardSwish(this NDarray x, NDarray? destination = null) =>
        Activate(ActivationOps.HardSwish, Attributes.None, x, destination);

    /// <inheritdoc cref="HardSwish(NDarray, NDarray?)"/>
    public static NDarray<T> HardSwish<T>(this NDarray<T> x, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => HardSwish((NDarray)x, destination).As<T>();

    /// <summary>log(1 + exp(beta·x)) / beta, or x where beta·x is above the threshold.</summary>
    public static NDarray Softplus(this NDarray x, double beta = 1, double threshold = 20, NDarray? destination = null) =>
        Activate(ActivationOps.Softplus, ActivationOps.Softplus.With(beta, threshold), x, destination);

    /// <inheritdoc cref="Softplus(NDarray, double, double, NDarray?)"/>
    public static NDarray<T> Softplus<T>(this NDarray<T> x, double beta = 1, double threshold = 20, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Softplus((NDarray)x, beta, threshold, destination).As<T>();

    internal static Op GeluOp(GeluApproximation approximate) => approximate switch
    {
        GeluApproximation.None => ActivationOps.Gelu,
        GeluApproximation.Tanh => ActivationOps.GeluTanh,
        _ => throw Errors.Value($"gelu: {approximate} is not an approximation."),
    };

    internal static NDarray Activate(Op op, Attributes settings, NDarray x, NDarray? destination = null) =>
        Promotion.Apply(op, settings, destination, Floats(x));

    private static Autograd.Value Floats(NDarray x) => Promotion.To(Promotion.Float(Promotion.Common(x)), x);
}
