using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet;

// A volume's slices go through the ops for images as one long batch. Each function ends with Positive, which makes an array of
// its own out of a view. Unlike Copy, that leaves the channels last within a plan.
public static partial class ND
{
    /// <summary>
    /// The cross-correlation of (N, C, D, H, W) volumes with a weight of shape (out, C/groups, kd, kh, kw), in the weight's dtype.
    /// </summary>
    public static TArray Conv3D<TArray>(
        NDarray x, TArray weight, NDarray? bias = null,
        Triple? stride = null, Padding3D padding = default, Triple? dilation = null, int groups = 1)
        where TArray : NDarray => Named("conv3d", () =>
    {
        Shape filters = Promotion.Given(weight).Shape;
        Require(filters is { Count: 5, Size: > 0 }, $"expected a weight of shape (out, in/groups, kd, kh, kw), got {filters}.");
        Require(groups > 0 && filters[0] % groups == 0, $"{filters[0]} output channels cannot be split into {groups} groups.");
        long channels = (long)filters[1] * groups;
        Require(
            Promotion.Given(x).Rank == 5 && x.Shape[1] == channels, $"expected input of shape (N, {channels}, D, H, W), got {x.Shape}.");
        Triple step = stride ?? 1, spacing = dilation ?? 1;
        Window depth = DepthWindow(x.Shape, (filters[2], filters[3], filters[4]), padding.Slide(step, spacing));

        // The slices that one window meets become the channels of one image.
        NDarray patches = DepthPatches(x.AsType(weight.DType), depth, padding, groups);
        TArray images = Conv2D(
            patches.Flatten(4).Flatten(0, 1).Transpose(0, 3, 1, 2), weight.SwapAxes(1, 2).Flatten(1, 2), bias,
            step.InSlice, padding.InSlice, spacing.InSlice, groups);
        return Positive(images.Reshape([.. patches.Shape[..2], .. images.Shape[1..]]).SwapAxes(1, 2));
    });

    /// <summary>As <see cref="MaxPool2D"/>, for (N, C, D, H, W) float volumes.</summary>
    public static TArray MaxPool3D<TArray>(
        TArray x, Triple kernelSize, Triple? stride = null, Padding3D padding = default, Triple? dilation = null, bool ceilMode = false)
        where TArray : NDarray => Pool3D(
            "max_pool3d", PoolingOps.MaxPool2D, new(("ceil_mode", ceilMode)), x, kernelSize, stride ?? kernelSize, padding, dilation ?? 1);

    /// <summary>As <see cref="AvgPool2D"/>, for (N, C, D, H, W) float volumes.</summary>
    public static TArray AvgPool3D<TArray>(
        TArray x, Triple kernelSize, Triple? stride = null, Padding3D padding = default, bool ceilMode = false, bool countIncludePad = true)
        where TArray : NDarray => Pool3D(
            "avg_pool3d", ResamplingOps.AvgPool2D, new(("ceil_mode", ceilMode), ("count_include_pad", countIncludePad)),
            x, kernelSize, stride ?? kernelSize, padding, 1);

    /// <summary>Pools each slice, and then the depth. In that order the first of equal values wins a max pool.</summary>
    private static TArray Pool3D<TArray>(
        string name, Op pool, Attributes settings, TArray x, Triple size, Triple stride, Padding3D padding, Triple dilation)
        where TArray : NDarray => Named(name, () =>
    {
        Require(Promotion.Given(x).Rank == 5, $"expected input of shape (N, C, D, H, W), got {x.Shape}.");
        _ = DepthWindow(x.Shape, size, WithSettings(padding.Slide(stride, dilation)));
        padding.CheckForPool(name, size);

        Attributes inSlice = WithSettings(padding.InSlice.Slide(size.InSlice, stride.InSlice, dilation.InSlice));
        TArray images = Keep(pool, inSlice, x.SwapAxes(1, 2).Flatten(0, 1));
        TArray slices = images.Reshape([x.Shape[0], x.Shape[2], .. images.Shape[1..]]).SwapAxes(1, 2);

        Attributes inDepth = WithSettings(padding.InDepth.Slide((size.Depth, 1), (stride.Depth, 1), (dilation.Depth, 1)));
        TArray pooled = Keep(pool, inDepth, slices.Flatten(3));
        return Positive(pooled.Reshape([.. pooled.Shape[..3], .. images.Shape[2..]]));

        Attributes WithSettings(Attributes window) => new([.. window.Items, .. settings.Items]);
    });

    /// <summary>Checks the window along all three axes, so that an error shows the caller's shape and not that of the images.</summary>
    private static Window DepthWindow(Shape volumes, Triple size, Attributes a)
    {
        Require(volumes[2..].Size > 0 && size.ToArray().Min() > 0, $"volumes {volumes[2..]} and window {size} must not be empty.");
        _ = Windows.Along(volumes, 1, size.Height, a);
        _ = Windows.Along(volumes, 2, size.Width, a);
        return Windows.Along(volumes, 0, size.Depth, a);
    }

    /// <summary>Each window's slices side by side, as (N, output depth, H, W, groups, kd·C/groups).</summary>
    private static NDarray DepthPatches(NDarray x, Window depth, Padding3D padding, int groups)
    {
        NDarray slices = x.Transpose(0, 2, 3, 4, 1);
        slices = slices.Reshape([.. slices.Shape[..4], groups, x.Shape[1] / groups]);
        long span = (depth.Size - 1L) * depth.Dilation, after = padding.IsSame ? span - span / 2 : depth.Before;
        if (after > 0)
        {
            slices = Concat([Border(padding.IsSame ? span / 2 : depth.Before), slices, Border(after)], 1);
        }

        if (padding.IsSame && depth.Stride > 1)
        {
            // That is the padding for a stride of 1. Ops find how much less goes in front, since saving has no formula for it.
            NDarray unreached = Remainder(Full([], depth.Input - 1L), depth.Stride);
            NDarray surplus = span / 2 - FloorDivide(Maximum(span - unreached, 0), 2);
            slices = slices.Take(Minimum(Arange(slices.Shape[1]) + surplus, slices.Shape[1] - 1L).Beside(x), 1);
        }

        return Concat([.. EachView(depth.Size).Select(Tap)], -1);

        NDarray Border(long count) => ((NDarray)false).AsType(x.DType).Beside(x).BroadcastTo(slices.Shape.With(1, count));

        // Both ends are counted from the outside, so that they do not depend on the depth.
        NDarray Tap(int tap)
        {
            long start = (long)tap * depth.Dilation, left = (depth.Size - 1L - tap) * depth.Dilation;
            return Keep(SlicingOps.Slice, SliceOp.Of(1, start, left > 0 ? -left : null, depth.Stride), slices);
        }
    }
}
