using System.Numerics;
using NDNet.Ops;

namespace NDNet;

public static partial class ND
{
    /// <summary>
    /// (x − mean) / √(variance + eps) · weight + bias, over the trailing axes that have the given shape. The result has the
    /// parameters' dtype if there are any.
    /// </summary>
    public static NDarray LayerNorm(NDarray x, Shape normalizedShape, NDarray? weight = null, NDarray? bias = null, double eps = 1e-5)
    {
        DType dtype = Promotion.Float(Promotion.Common(weight ?? bias ?? x));
        CheckNormalized("layer_norm", Promotion.Given(x).Shape, normalizedShape);
        weight ??= bias is null ? null : Ones(normalizedShape, dtype).Beside(x);
        return NDarray.Apply(
            LayerNormOps.LayerNorm,
            new(("axis", -normalizedShape.Count), ("eps", eps)),
            weight is null ? [Promotion.To(dtype, x)] : Promotion.To(dtype, x, weight, bias));
    }

    /// <inheritdoc cref="LayerNorm(NDarray, Shape, NDarray?, NDarray?, double)"/>
    public static NDarray<T> LayerNorm<T>(
        NDarray<T> x, Shape normalizedShape, NDarray<T>? weight = null, NDarray<T>? bias = null, double eps = 1e-5)
        where T : unmanaged, IFloatingPoint<T> => LayerNorm((NDarray)x, normalizedShape, weight, bias, eps).As<T>();

    /// <summary>
    /// x / √(mean(x²) + eps) · weight, over the trailing axes that have the given shape. The result has the weight's dtype if there
    /// is one, and eps is by default that dtype's machine epsilon.
    /// </summary>
    public static NDarray RmsNorm(NDarray x, Shape normalizedShape, NDarray? weight = null, double? eps = null)
    {
        CheckNormalized("rms_norm", Promotion.Given(x).Shape, normalizedShape);
        Require(
            weight is null || weight.Shape == normalizedShape,
            $"rms_norm: expected a weight of shape {normalizedShape}, got {weight?.Shape}.");
        Require(eps is null or >= 0, $"rms_norm: eps must not be negative, got {eps}.");
        x = x.AsType(Promotion.Float(Promotion.Common(weight ?? x)));
        eps ??= x.DType == DType.Float32 ? MathF.BitIncrement(1) - 1 : Math.BitIncrement(1) - 1;
        NDarray meanSquare = x.Square().Mean(Enumerable.Range(-normalizedShape.Count, normalizedShape.Count).ToArray(), keepDims: true);
        NDarray normalized = x * Sqrt(meanSquare + eps.Value).Reciprocal();
        return weight is null ? normalized : normalized * weight.AsType(x.DType);
    }

    /// <summary>
    /// (x − mean) / √(variance + eps) · weight + bias, for x of shape (N, C, …), with each sample's statistics over each group of
    /// consecutive channels. The weight and the bias have the shape (C,), and the result has their dtype.
    /// </summary>
    public static NDarray GroupNorm(NDarray x, int numGroups, NDarray? weight = null, NDarray? bias = null, double eps = 1e-5) =>
        Named("group_norm", () =>
        {
            Require(Promotion.Given(x).Rank >= 2, $"expected input of shape (N, C, ...), got {x.Shape}.");
            CheckGroups("group_norm", numGroups, x.Shape[1]);
            NDarray groups = x.AsType(Promotion.Float(Promotion.Common(weight ?? bias ?? x)))
                .Reshape([x.Shape[0], numGroups, x.Shape[1] / numGroups, .. x.Shape[2..]]);
            return ScaleChannels(LayerNorm(groups, groups.Shape[2..], eps: eps).Flatten(1, 2), weight, bias);
        });

    /// <summary>
    /// v / (√(mean over channels of K∗v²) + eps), where v = x − mean over channels of K∗x, in the kernel's dtype.
    /// </summary>
    /// <param name="x">(N, C, H, W) images.</param>
    /// <param name="kernel">K, of odd height and width, applied with zero padding. A vector stands for its outer product.</param>
    /// <param name="eps">Added to the local deviation.</param>
    public static NDarray LocalContrastNorm(NDarray x, NDarray kernel, double eps = 0.1) => Named("local_contrast_norm", () =>
    {
        CheckContrast("local_contrast_norm", Promotion.Given(kernel).Shape, eps);
        Require(Promotion.Given(x).Rank == 4, $"local_contrast_norm: expected input of shape (N, C, H, W), got {x.Shape}.");
        kernel = Promotion.AsFloat(kernel).Beside(x);
        x = x.AsType(kernel.DType);
        NDarray centred = x - Smooth(x), variance = Smooth(centred * centred);

        // The root's slope is infinite at zero, so a flat region must not reach it even in the branch that is not taken.
        NDarray flat = LessEqual(variance, 0);
        return centred / (Where(flat, 0, Sqrt(Where(flat, 1, variance))) + eps);

        // The mean goes first, which leaves one channel to convolve.
        NDarray Smooth(NDarray images) => kernel.Rank == 2
            ? Blur(images.Mean(1, keepDims: true), kernel.Shape[0], kernel.Shape[1])
            : Blur(Blur(images.Mean(1, keepDims: true), kernel.Shape[0], 1), 1, kernel.Shape[0]);

        NDarray Blur(NDarray image, int height, int width) =>
            Conv2D(image, kernel.Reshape(1, 1, height, width), padding: Padding.Same);
    });

    /// <inheritdoc cref="LocalContrastNorm(NDarray, NDarray, double)"/>
    public static NDarray<T> LocalContrastNorm<T>(NDarray x, NDarray<T> kernel, double eps = 0.1)
        where T : unmanaged, IFloatingPoint<T> => LocalContrastNorm(x, (NDarray)kernel, eps).As<T>();

    /// <summary>A vector of Gaussian weights that add up to 1, as a kernel for local contrast normalization.</summary>
    /// <param name="sigma">The standard deviation, in cells.</param>
    /// <param name="size">An odd length below 2²⁰; by default 2·⌈3σ⌉ + 1.</param>
    public static NDarray<float> GaussianKernel(double sigma, int? size = null)
    {
        Require(sigma > 0 && double.IsFinite(sigma), $"gaussian_kernel: sigma must be positive and finite, got {sigma}.");
        double length = size ?? 2 * Math.Ceiling(3 * sigma) + 1;
        Require(length % 2 == 1 && length < 1 << 20, $"gaussian_kernel: size must be odd, positive and below 2^20, got {length}.");
        double[] bell = [.. Enumerable.Range(-(int)length / 2, (int)length).Select(i => Math.Exp(-0.5 * (i / sigma) * (i / sigma)))];
        double total = Enumerable.Sum(bell);
        return Array<float>([.. bell.Select(weight => (float)(weight / total))]);
    }

    internal static void CheckNormalized(string name, Shape x, Shape unit)
    {
        Require(unit.Count > 0, $"{name}: normalized_shape needs at least one axis.");
        Require(
            x.Count >= unit.Count && x[^unit.Count..] == unit,
            $"{name}: expected input of shape (..., {string.Join(", ", unit)}), got {x}.");
    }

    internal static void CheckGroups(string name, int groups, int channels) => Require(
        groups > 0 && channels % groups == 0, $"{name}: num_groups must divide the {channels} channels, got {groups}.");

    /// <summary>x · weight + bias along axis 1, with each of the two if it is given.</summary>
    internal static NDarray ScaleChannels(NDarray x, NDarray? weight, NDarray? bias)
    {
        NDarray scaled = weight is null ? x : x * PerChannel(weight, x);
        return bias is null ? scaled : scaled + PerChannel(bias, x);
    }

    /// <summary>One value for each channel of x, in its dtype, with axes that broadcast against it.</summary>
    internal static NDarray PerChannel(NDarray values, NDarray x)
    {
        Require(values.Shape == x.Shape[1..2], $"expected one value for each of the {x.Shape[1]} channels, got shape {values.Shape}.");
        return values.AsType(x.DType).Reshape([x.Shape[1], .. x.Shape[2..].Select(_ => 1)]);
    }

    internal static void CheckContrast(string name, Shape kernel, double eps)
    {
        Require(
            kernel.Count is 1 or 2 && kernel.All(length => length % 2 == 1),
            $"{name}: the kernel must have one or two axes of odd length, got shape {kernel}.");
        Require(eps > 0, $"{name}: eps must be positive, got {eps}.");
    }
}
