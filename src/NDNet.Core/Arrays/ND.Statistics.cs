using System.Numerics;
using NDNet.Ops;

namespace NDNet;

public static partial class ND
{
    /// <summary>
    /// The variance along some axes, Σ(x − mean)² / (n − correction); NaN unless n exceeds the correction. It stays accurate
    /// when the mean is large. The dtype is that of a mean.
    /// </summary>
    public static NDarray Var(
        this NDarray x, AxisList axis = default, double correction = 0, bool keepDims = false, NDarray? destination = null,
        DType? dtype = null) =>
        Promotion.Apply(StatisticsOps.Var, Along(axis, keepDims).With("correction", correction), destination, ForMean(x, dtype));

    /// <inheritdoc cref="Var(NDarray, AxisList, double, bool, NDarray?, DType?)"/>
    public static NDarray<T> Var<T>(
        this NDarray<T> x, AxisList axis = default, double correction = 0, bool keepDims = false, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Var((NDarray)x, axis, correction, keepDims, destination).As<T>();

    /// <summary>The standard deviation along some axes: the root of the variance. Where it is zero, so is its gradient.</summary>
    public static NDarray Std(
        this NDarray x, AxisList axis = default, double correction = 0, bool keepDims = false, NDarray? destination = null,
        DType? dtype = null) =>
        Promotion.Apply(StatisticsOps.Std, Along(axis, keepDims).With("correction", correction), destination, ForMean(x, dtype));

    /// <inheritdoc cref="Std(NDarray, AxisList, double, bool, NDarray?, DType?)"/>
    public static NDarray<T> Std<T>(
        this NDarray<T> x, AxisList axis = default, double correction = 0, bool keepDims = false, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Std((NDarray)x, axis, correction, keepDims, destination).As<T>();

    /// <summary>log Σ exp x along some axes, without overflow; −∞ for no elements. The dtype is that of a mean.</summary>
    public static NDarray LogSumExp(this NDarray x, AxisList axis = default, bool keepDims = false, NDarray? destination = null) =>
        Promotion.Apply(StatisticsOps.LogSumExp, Along(axis, keepDims), destination, ForMean(x, null));

    /// <inheritdoc cref="LogSumExp(NDarray, AxisList, bool, NDarray?)"/>
    public static NDarray<T> LogSumExp<T>(
        this NDarray<T> x, AxisList axis = default, bool keepDims = false, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => LogSumExp((NDarray)x, axis, keepDims, destination).As<T>();
}
