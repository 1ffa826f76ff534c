using System.Numerics;
using NDNet.Autograd;
using NDNet.Ops;

namespace NDNet;

public static partial class ND
{
    /// <summary>The sum along some axes, added pairwise. Bools and signed integers give int64, unsigned ones uint64.</summary>
    /// <remarks>With a <c>dtype</c>, the elements are converted to it first, and the result has it.</remarks>
    public static NDarray Sum(
        this NDarray x, AxisList axis = default, bool keepDims = false, NDarray? destination = null, DType? dtype = null) =>
        Promotion.Apply(ReductionOps.Sum, Along(axis, keepDims), destination, ForTotal(x, dtype));

    /// <inheritdoc cref="Sum(NDarray, AxisList, bool, NDarray?, DType?)"/>
    public static NDarray<T> Sum<T>(this NDarray<T> x, AxisList axis = default, bool keepDims = false, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Sum((NDarray)x, axis, keepDims, destination).As<T>();

    /// <summary>The sum along one axis.</summary>
    public static NDarray SumAxis(NDarray a, int axis, bool keepDims = false, NDarray? destination = null) =>
        Named("sum_axis", () => Sum(a, axis, keepDims, destination));

    /// <inheritdoc cref="SumAxis(NDarray, int, bool, NDarray?)"/>
    public static NDarray<T> SumAxis<T>(NDarray<T> a, int axis, bool keepDims = false, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => SumAxis((NDarray)a, axis, keepDims, destination).As<T>();

    /// <summary>The product along some axes, in the dtype that a sum would have.</summary>
    public static NDarray Prod(
        this NDarray x, AxisList axis = default, bool keepDims = false, NDarray? destination = null, DType? dtype = null) =>
        Promotion.Apply(ReductionOps.Prod, Along(axis, keepDims), destination, ForTotal(x, dtype));

    /// <inheritdoc cref="Prod(NDarray, AxisList, bool, NDarray?, DType?)"/>
    public static NDarray<T> Prod<T>(this NDarray<T> x, AxisList axis = default, bool keepDims = false, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Prod((NDarray)x, axis, keepDims, destination).As<T>();

    /// <summary>The mean along some axes. Bools and integers give float64, unless <paramref name="dtype"/> says float32.</summary>
    public static NDarray Mean(
        this NDarray x, AxisList axis = default, bool keepDims = false, NDarray? destination = null, DType? dtype = null) =>
        Promotion.Apply(ReductionOps.Mean, Along(axis, keepDims), destination, ForMean(x, dtype));

    /// <inheritdoc cref="Mean(NDarray, AxisList, bool, NDarray?, DType?)"/>
    public static NDarray<T> Mean<T>(this NDarray<T> x, AxisList axis = default, bool keepDims = false, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Mean((NDarray)x, axis, keepDims, destination).As<T>();

    /// <summary>The largest element along some axes; NaN if there is one. Equal elements share the gradient.</summary>
    public static TArray Max<TArray>(this TArray x, AxisList axis = default, bool keepDims = false, TArray? destination = null)
        where TArray : NDarray => Keep(ReductionOps.Max, Along(axis, keepDims), x, destination);

    /// <summary>The smallest element along some axes; NaN if there is one. Equal elements share the gradient.</summary>
    public static TArray Min<TArray>(this TArray x, AxisList axis = default, bool keepDims = false, TArray? destination = null)
        where TArray : NDarray => Keep(ReductionOps.Min, Along(axis, keepDims), x, destination);

    /// <summary>The first position of the largest element along an axis, or by default in the flattened array.</summary>
    public static NDarray<long> ArgMax(this NDarray x, int? axis = null, bool keepDims = false, NDarray<long>? destination = null) =>
        Promotion.Apply(ReductionOps.ArgMax, Along(axis ?? default(AxisList), keepDims), destination, Promotion.Given(x).Value).As<long>();

    /// <summary>The first position of the smallest element along an axis, or by default in the flattened array.</summary>
    public static NDarray<long> ArgMin(this NDarray x, int? axis = null, bool keepDims = false, NDarray<long>? destination = null) =>
        Promotion.Apply(ReductionOps.ArgMin, Along(axis ?? default(AxisList), keepDims), destination, Promotion.Given(x).Value).As<long>();

    /// <summary>Whether every element along some axes is other than zero. True if there is none.</summary>
    public static NDarray<bool> All(this NDarray x, AxisList axis = default, bool keepDims = false, NDarray<bool>? destination = null) =>
        Promotion.Apply(ReductionOps.All, Along(axis, keepDims), destination, x.AsType(DType.Bool).Value).As<bool>();

    /// <summary>Whether some element along some axes is other than zero. False if there is none.</summary>
    public static NDarray<bool> Any(this NDarray x, AxisList axis = default, bool keepDims = false, NDarray<bool>? destination = null) =>
        Promotion.Apply(ReductionOps.Any, Along(axis, keepDims), destination, x.AsType(DType.Bool).Value).As<bool>();

    /// <summary>How many elements along some axes are other than zero. A NaN counts.</summary>
    public static NDarray<long> CountNonzero(
        this NDarray x, AxisList axis = default, bool keepDims = false, NDarray<long>? destination = null) =>
        Named("count_nonzero", () => Sum(x.AsType(DType.Bool), axis, keepDims, destination).As<long>());

    private static Value ForTotal(NDarray x, DType? dtype) => x.AsType(dtype ?? Promotion.Sum(Promotion.Common(x))).Value;

    private static Value ForMean(NDarray x, DType? dtype) => x.AsType(dtype ?? Promotion.Mean(Promotion.Common(x))).Value;

    private static Attributes Along(AxisList axis, bool keepDims) => new(("axes", axis.Items), ("keepdims", keepDims));
}
