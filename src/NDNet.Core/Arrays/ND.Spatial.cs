using NDNet.Ops;

namespace NDNet;

public static partial class ND
{
    /// <summary>
    /// The cross-correlation of (N, C, H, W) images with a weight of shape (out, C/groups, kh, kw), in the weight's dtype.
    /// </summary>
    public static TArray Conv2D<TArray>(
        NDarray x, TArray weight, NDarray? bias = null,
        Pair? stride = null, Padding padding = default, Pair? dilation = null, int groups = 1)
        where TArray : NDarray => (TArray)NDarray.Apply(
            ConvolutionOps.Conv2D,
            padding.Slide(null, stride ?? 1, dilation ?? 1).With("groups", groups),
            Promotion.To(Promotion.Common(weight), x, weight, bias));

    /// <summary>
    /// The largest value in each window of (N, C, H, W) float images; padding never wins. The default stride is the window's
    /// size. <paramref name="ceilMode"/> keeps a last window that sticks out of the image.
    /// </summary>
    public static TArray MaxPool2D<TArray>(
        TArray x, Pair kernelSize, Pair? stride = null, Padding padding = default, Pair? dilation = null, bool ceilMode = false)
        where TArray : NDarray
    {
        padding.CheckForPool("max_pool2d", kernelSize);
        return Keep(PoolingOps.MaxPool2D, padding.Slide(kernelSize, stride ?? kernelSize, dilation ?? 1).With("ceil_mode", ceilMode), x);
    }

    /// <summary>The cross-correlation of (N, C, L) signals with a weight of shape (out, C/groups, k), in the weight's dtype.</summary>
    public static TArray Conv1D<TArray>(
        NDarray x, TArray weight, NDarray? bias = null, int stride = 1, Padding padding = default, int dilation = 1, int groups = 1)
        where TArray : NDarray => (TArray)NDarray.Apply(
            ConvolutionOps.Conv1D,
            padding.ConvolveAlong(Promotion.Given(weight).Shape, stride, dilation).With("groups", groups),
            Promotion.To(Promotion.Common(weight), x, weight, bias));

    /// <summary>
    /// The adjoint of <see cref="Conv2D"/>, for (N, C, H, W) images and a weight of shape (C, out/groups, kh, kw), in the weight's
    /// dtype. Padding is cut from each side of the result, and output padding is added after it.
    /// </summary>
    public static TArray ConvTranspose2D<TArray>(
        NDarray x, TArray weight, NDarray? bias = null,
        Pair? stride = null, Padding padding = default, Pair outputPadding = default, int groups = 1, Pair? dilation = null)
        where TArray : NDarray
    {
        padding.CheckForTranspose("conv_transpose2d", outputPadding, stride ?? 1, dilation ?? 1);
        return (TArray)NDarray.Apply(
            ConvolutionOps.ConvTranspose2D,
            padding.Slide(null, stride ?? 1, dilation ?? 1).With("output_padding", outputPadding.ToArray()).With("groups", groups),
            Promotion.To(Promotion.Common(weight), x, weight, bias));
    }

    /// <summary>As <see cref="MaxPool2D"/>, for (N, C, L) float signals.</summary>
    public static TArray MaxPool1D<TArray>(
        TArray x, int kernelSize, int? stride = null, Padding padding = default, int dilation = 1, bool ceilMode = false)
        where TArray : NDarray => Keep(
            PoolingOps.MaxPool1D,
            padding.PoolAlong("max_pool1d", kernelSize, stride ?? kernelSize, dilation).With("ceil_mode", ceilMode),
            x);

    /// <summary>
    /// The mean of each window of (N, C, H, W) float images. The default stride is the window's size. With
    /// <paramref name="countIncludePad"/>, the padding's zeros count towards the mean.
    /// </summary>
    public static TArray AvgPool2D<TArray>(
        TArray x, Pair kernelSize, Pair? stride = null, Padding padding = default, bool ceilMode = false, bool countIncludePad = true)
        where TArray : NDarray
    {
        padding.CheckForPool("avg_pool2d", kernelSize);
        Attributes window = padding.Slide(kernelSize, stride ?? kernelSize, 1);
        return Keep(ResamplingOps.AvgPool2D, window.With("ceil_mode", ceilMode).With("count_include_pad", countIncludePad), x);
    }

    /// <summary>
    /// Averages (N, C, H, W) float images down to a height and a width, by windows that cover them evenly. Null keeps the input's.
    /// </summary>
    public static TArray AdaptiveAvgPool2D<TArray>(TArray x, (int? Height, int? Width) outputSize)
        where TArray : NDarray =>
        Keep(ResamplingOps.AdaptiveAvgPool2D, new(("height", outputSize.Height), ("width", outputSize.Width)), x);

    /// <summary>Resizes (N, C, H, W) float images.</summary>
    public static TArray Upsample2D<TArray>(TArray x, Upsample2DOptions options)
        where TArray : NDarray
    {
        ArgumentNullException.ThrowIfNull(options);
        return Keep(ResamplingOps.Resize2D, options.Checked("upsample2d"), x);
    }

    /// <summary>The patches of (N, C, H, W) images as a (C·kh·kw, OH·OW·N) matrix, in whose columns the batch goes fastest.</summary>
    public static TArray Img2Col<TArray>(TArray x, Pair kernelSize, Pair? stride = null, Padding padding = default)
        where TArray : NDarray => Keep(Img2ColOps.Img2Col, padding.Slide(kernelSize, stride ?? 1, 1), x);

    /// <summary>The adjoint of <see cref="Img2Col"/>: images of the given shape, in which overlapping patches add up.</summary>
    public static TArray Col2Img<TArray>(TArray cols, Shape shape, Pair kernelSize, Pair? stride = null, Padding padding = default)
        where TArray : NDarray => Keep(Img2ColOps.Col2Img, padding.Slide(kernelSize, stride ?? 1, 1).With("shape", shape), cols);
}
