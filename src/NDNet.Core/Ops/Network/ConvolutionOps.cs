using System.Runtime.CompilerServices;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class ConvolutionOps
{
    public static readonly Op Conv1D = new Conv1DOp(relu: false);
    public static readonly Op Conv2D = new Conv2DOp(relu: false);
    public static readonly Op Conv2DInputBackward = new Conv2DInputBackwardOp();
    public static readonly Op Conv2DWeightBackward = new Conv2DWeightBackwardOp();
    public static readonly Op ConvTranspose2D = new ConvTranspose2DOp(relu: false);
}

/// <summary>
/// The sizes of a convolution of (N, C, H, W) images with (O, C/groups, kh, kw) weights. All three of its ops are matrix
/// products that read channels-last patches in place, through <see cref="Offsets"/>: no column matrix is ever made.
/// </summary>
internal readonly struct Convolution
{
    public Convolution(Shape images, Shape weight, Attributes a)
    {
        Require(weight.Count == 4 && weight.Size > 0, $"expected a weight of shape (out, in/groups, kh, kw), got {weight}.");
        long groups = a.Whole("groups");
        Require(groups > 0 && weight[0] % groups == 0, $"{weight[0]} output channels cannot be split into {groups} groups.");
        Require(
            images.Count == 4 && images[1] == weight[1] * groups,
            $"expected input of shape (N, {weight[1] * groups}, H, W), got {images}.");
        (Groups, Inputs, Outputs) = ((int)groups, weight[1], (int)(weight[0] / groups));
        Windows = Windows.Of(images, weight[2], weight[3], a);
        Result = Windows.Output(images[0], weight[0]);
    }

    public int Groups { get; }

    /// <summary>Input channels in each group.</summary>
    public int Inputs { get; }

    /// <summary>Output channels in each group.</summary>
    public int Outputs { get; }

    /// <summary>Whether each channel is a group. The weights then go with their channels side by side, as the images' are.</summary>
    public bool IsDepthwise => Groups > 1 && Inputs == 1 && Outputs == 1;

    public Windows Windows { get; }

    public Shape Result { get; }

    /// <summary>The offsets of the last three axes of an operand, taken as one.</summary>
    public static Offsets Nest(Operand x) => new(x.Stride(^3), x.Shape[^2], x.Stride(^2), x.Shape[^1], x.Stride(^1));

    public BatchItem[] Batch(BatchItem step)
    {
        Pool.CheckFits((long)Groups * Unsafe.SizeOf<BatchItem>());
        return [.. Enumerable.Range(0, Groups).Select(g => new BatchItem(g * step.C, g * step.A, g * step.B, g * step.Addend))];
    }

    /// <summary>The patches of the padded images, as (N, C, kh, kw, OH, OW).</summary>
    public Operand Patches(Emitter e, Operand images) => Windows.Patches(Windows.Pad(e, images, Layout.ChannelsLast));
}

/// <summary>Inputs: images, weight and an optional bias. Attributes: groups, and those of <see cref="Windows"/>.</summary>
internal sealed class Conv2DOp(bool relu) : Op("conv2d", new Arity(2, 3), stored: !relu), ITakesRelu
{
    public Op? WithRelu { get; } = relu ? null : new Conv2DOp(relu: true);

    public override void Gradient(Backward b)
    {
        Term g = relu ? b.Grad.Apply(ActivationOps.ReluBackward, b.Y) : b.Grad;
        b.Give(2, () => g.Sum([0, 2, 3]));
        b.Give(1, () => g.Apply(ConvolutionOps.Conv2DWeightBackward, b.Attributes.With("shape", b.Inputs[1].Shape), b.X));
        b.Give(0, () => g.Apply(ConvolutionOps.Conv2DInputBackward, b.Attributes.With("shape", b.Inputs[0].Shape), b.Input(1)));
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Shape result = new Convolution(x[0].Shape, x[1].Shape, a).Result;
        RequireBias(x, result[1]);
        return [new(Common(x, Domain.Float), result)];
    }

    /// <summary>Rows are output pixels, k runs over (channel, tap) as the weight does, and columns are output channels.</summary>
    protected override unsafe Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var conv = new Convolution(x[0].Shape, x[1].Shape, a);
        if (Winograd.Of(e, conv) is { } tiling)
        {
            return [Winograd.Forward<T>(e, tiling, x[0], x[1], x[2..], relu)];
        }

        Operand patches = conv.Patches(e, x[0]), weight = e.Arrange(x[1], conv.IsDepthwise ? [1, 2, 3, 0] : null);
        Operand result = e.Temp(y[0], Layout.ChannelsLast);
        long size = sizeof(T), depth = weight.Shape[1..].Size, group = conv.Outputs * size;
        var product = new Product(
            y[0].Shape.Size / y[0].Shape[1], conv.Outputs, depth,
            Convolution.Nest(patches.Permute(1, 2, 3, 0, 4, 5)), Convolution.Nest(patches.Permute(0, 4, 5, 1, 2, 3)),
            weight.Stride(3), weight.Stride(0), new(y[0].Shape[1] * size))
        {
            Beta = x.Length > 2 ? 1 : 0,
            Relu = relu,
            Batch = conv.Batch(new(group, conv.Inputs * size, conv.Outputs * weight.Stride(0), group)),
        };
        Products.Emit<T>(e, product, [result, patches, weight, .. x[2..].Select(bias => e.Arrange(bias))]);
        return [result];
    }
}
