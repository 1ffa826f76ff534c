using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>
/// The input gradient of the convolution with the same weight and attributes, plus a bias. Inputs: images, a weight of shape
/// (in, out/groups, kh, kw), and an optional bias. With same, the result is stride times as large.
/// </summary>
internal sealed class ConvTranspose2DOp(bool relu) : Op("conv_transpose2d", new Arity(2, 3), stored: !relu), ITakesRelu
{
    public Op? WithRelu { get; } = relu ? null : new ConvTranspose2DOp(relu: true);

    public override void Gradient(Backward b)
    {
        Term g = relu ? b.Grad.Apply(ActivationOps.ReluBackward, b.Y) : b.Grad;
        b.Give(2, () => g.Sum([0, 2, 3]));
        b.Give(1, () => b.X.Apply(ConvolutionOps.Conv2DWeightBackward, b.Attributes.With("shape", b.Inputs[1].Shape), g));
        b.Give(0, () => g.Apply(ConvolutionOps.Conv2D, b.Attributes, b.Input(1)));
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var (images, weight, groups) = (x[0].Shape, x[1].Shape, a.Whole("groups"));
        Require(weight.Count == 4 && weight.Size > 0, $"expected a weight of shape (in, out/groups, kh, kw), got {weight}.");
        Require(groups > 0 && weight[0] % groups == 0, $"{weight[0]} input channels cannot be split into {groups} groups.");
        Require(images.Count == 4 && images[1] == weight[0], $"expected input of shape (N, {weight[0]}, H, W), got {images}.");
        Require(images[2..].Size > 0, $"images {images[2..]} must not be empty.");
        int[] stride = a.Sizes("stride", 2, 1), dilation = a.Sizes("dilation", 2, 1), extra = a.Sizes("output_padding", 2, 0);
        int[]? padding = a.Flag("same") ? null : a.Sizes("padding", 4, 0);
        Require(
            padding is not null || extra is [0, 0],
            $"output_padding must be 0 with padding 'same', got {Text.Tuple<int>(extra)}.");
        Shape result = Shape.From([images[0], weight[1] * groups, Length(0), Length(1)]);
        Require(new Convolution(result, weight, a).Result == images, $"the attributes do not fit input of shape {images}.");
        RequireBias(x, result[1]);
        return [new(Common(x, Domain.Float), result)];

        long Length(int axis)
        {
            if (padding is null)
            {
                return (long)images[2 + axis] * stride[axis];
            }

            long full = (images[2 + axis] - 1L) * stride[axis] + (weight[2 + axis] - 1L) * dilation[axis] + 1 + extra[axis];
            long cut = (long)padding[axis] + padding[axis + 2];
            Require(full > cut, $"the padding removes {cut} cells, but axis {2 + axis} of input {images} gives only {full}.");
            return full - cut;
        }
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [Conv2DInputBackwardOp.Emit<T>(e, x, y[0], a, relu)];
}
