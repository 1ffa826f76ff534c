using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class ResamplingOps
{
    public static readonly Op AdaptiveAvgPool2D = new AdaptiveAvgPool2DOp();
    public static readonly Op AvgPool2D = new AvgPool2DOp();
    public static readonly Op Resize2D = new Resize2DOp();
}

/// <summary>An op that blends the rows of (N, C, H, W) images, and then their columns.</summary>
internal interface IResampling
{
    (Blend Down, Blend Across) Blends(Shape input, Shape result, Attributes a);
}

/// <summary>A resampling that a file can hold. Its gradient is the transposed blend.</summary>
internal abstract class ResampleOp : Op, IResampling
{
    /// <summary>Fewer channels than this fill too little of a vector, so each goes as an image of its own.</summary>
    private const int FewChannels = 4;

    private readonly Op _adjoint;

    protected ResampleOp(string name)
        : base(name, 1) => _adjoint = new Adjoint(this);

    public sealed override void Gradient(Backward b) =>
        b.Give(0, () => b.Grad.Apply(_adjoint, b.Attributes.With("shape", b.Inputs[0].Shape)));

    public (Blend Down, Blend Across) Blends(Shape input, Shape result, Attributes a) => (BlendOf(input, 0, a), BlendOf(input, 1, a));

    /// <summary>Validates the attributes, and gives the result's length along axis 2 + <paramref name="axis"/>.</summary>
    protected abstract int Length(Shape images, int axis, Attributes a);

    protected abstract Blend BlendOf(Shape images, int axis, Attributes a);

    protected sealed override Spec[] Infer(Spec[] x, Attributes a)
    {
        Shape images = x[0].Shape;
        Require(images.Count == 4, $"expected input of shape (N, C, H, W), got {images}.");
        Require(
            images[2..].All(length => length is > 0 and <= Blend.Limit),
            $"the height and width must be from 1 to 2^27, got {images[2..]}.");
        return [new(Common(x, Domain.Float), [images[0], images[1], Length(images, 0, a), Length(images, 1, a)])];
    }

    protected sealed override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [Emit<T>(e, x[0], y[0], Blends(x[0].Shape, y[0].Shape, a))];

    private static Operand Emit<T>(Emitter e, Operand x, Spec y, (Blend Down, Blend Across) blends)
        where T : unmanaged, System.Numerics.IFloatingPointIeee754<T>
    {
        int channels = y.Shape[1] < FewChannels ? 1 : y.Shape[1];
        int[]? order = channels == 1 ? null : Layout.ChannelsLast;
        Operand input = e.Arrange(x, order), result = e.Temp(y, order);
        e.Run(new ResampleKernel<T>(y.Shape[..2].Size / channels, channels, blends.Down, blends.Across), result, input);
        return result;
    }

    /// <summary>Input: the result's gradient. The attribute shape is that of the images.</summary>
    private sealed class Adjoint(ResampleOp op) : Op($"{op.Name}_backward", 1, stored: false), IResampling
    {
        public (Blend Down, Blend Across) Blends(Shape input, Shape result, Attributes a) =>
            (op.BlendOf(result, 0, a).Transposed(Pool.CheckFits), op.BlendOf(result, 1, a).Transposed(Pool.CheckFits));

        public override void Gradient(Backward b) => b.Give(0, () => b.Grad.Apply(op, b.Attributes.With("shape", null)));

        protected override Spec[] Infer(Spec[] x, Attributes a)
        {
            Spec images = x[0] with { Shape = a.Shape("shape") }, result = op.Infer([images], a)[0];
            Require(x[0] == result, $"expected a gradient of shape {result.Shape}, got {x[0].Shape}.");
            return [images];
        }

        protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
            [Emit<T>(e, x[0], y[0], Blends(x[0].Shape, y[0].Shape, a))];
    }
}

/// <summary>
/// Attributes: kernel; count_include_pad, which counts the padding, but never the cells that ceil_mode adds past it; and those of
/// <see cref="Windows"/>. A window that meets no cell gives zero.
/// </summary>
internal sealed class AvgPool2DOp() : ResampleOp("avg_pool2d")
{
    protected override int Length(Shape images, int axis, Attributes a)
    {
        Window w = Along(images, axis, a);
        _ = a.Flag("count_include_pad");
        Require(
            (long)w.Output * Math.Min(w.Size, w.Input) <= Blend.Limit,
            $"the windows along an axis can have 2^27 cells in all, got {w.Output} windows of {w.Size}.");
        return w.Output;
    }

    protected override Blend BlendOf(Shape images, int axis, Attributes a)
    {
        Window w = Along(images, axis, a);
        long after = a.Flag("same") ? Windows.After(w) : a.List("padding")[axis + 2];
        bool countsPadding = a.Flag("count_include_pad");
        return Blend.Of(w.Input, w.Output, Pool.CheckFits, Terms);

        Blend.Terms Terms(int output)
        {
            var (first, end) = w.TapsInside(output);
            long count = countsPadding
                ? Math.Min(Kernel.CeilDiv(w.Input + after - w.Position(output, 0), w.Dilation), w.Size)
                : end - first;
            return new(w.Position(output, first), Math.Max(end - first, 0), w.Dilation, 1.0 / count, 1.0 / count);
        }
    }

    private static Window Along(Shape images, int axis, Attributes a) => Windows.Along(images, axis, a.Sizes("kernel", 2, 1)[axis], a);
}

/// <summary>
/// Attributes: the result's height and width, either of which may be left out to keep the input's. Of m outputs from n cells,
/// number i is the mean of those from ⌊i·n/m⌋ up to ⌈(i + 1)·n/m⌉.
/// </summary>
internal sealed class AdaptiveAvgPool2DOp() : ResampleOp("adaptive_avg_pool2d")
{
    protected override int Length(Shape images, int axis, Attributes a)
    {
        string name = axis == 0 ? "height" : "width";
        long inputs = images[2 + axis], outputs = a.Has(name) ? a.Whole(name) : inputs;
        Require(outputs is >= 1 and <= Blend.Limit / 2, $"the result's {name} must be from 1 to 2^26, got {outputs}.");
        return (int)outputs;
    }

    protected override Blend BlendOf(Shape images, int axis, Attributes a)
    {
        int inputs = images[2 + axis], outputs = Length(images, axis, a);
        return Blend.Of(inputs, outputs, Pool.CheckFits, output =>
        {
            int first = (int)((long)output * inputs / outputs), count = (int)Kernel.CeilDiv((output + 1L) * inputs, outputs) - first;
            return new(first, count, 1, 1.0 / count, 1.0 / count);
        });
    }
}

/// <summary>
/// Attributes: either size, or scale_down and scale_across, which give ⌊length·scale⌋ cells; coordinates, which says where an
/// output cell lies in the input; and mode, which is linear, or how to round to the nearest cell. Both take ONNX's names.
/// An axis whose length stays is copied. With float32, lengths and places are rounded step by step as ONNX Runtime rounds them,
/// and such an axis is copied only if its scale is 1 or the other's length stays too.
/// </summary>
internal sealed class Resize2DOp() : ResampleOp("resize2d")
{
    private static readonly string[] Modes = ["linear", "floor", "ceil", "round_prefer_floor", "round_prefer_ceil"];
    private static readonly string[] Coordinates =
        ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"];

    public override string Title => "upsample2d";

    public override int Version => 2;

    public override int VersionFor(IEnumerable<string> attributes) => attributes.Contains("float32") ? 2 : 1;

    protected override int Length(Shape images, int axis, Attributes a)
    {
        Require(Modes.Contains(a.Text("mode")), $"mode must be one of {string.Join(", ", Modes)}, got '{a.Text("mode")}'.");
        Require(
            Coordinates.Contains(a.Text("coordinates")),
            $"coordinates must be one of {string.Join(", ", Coordinates)}, got '{a.Text("coordinates")}'.");
        double length = Math.Floor(ExactLength(images, axis, a));
        Require(
            length is >= 1 and <= Blend.Limit / 2,
            $"the result's height and width must be from 1 to 2^26, but axis {2 + axis} of input {images} would become {length}.");
        return (int)length;
    }

    protected override Blend BlendOf(Shape images, int axis, Attributes a)
    {
        var (inputs, outputs, exact) = (images[2 + axis], Length(images, axis, a), ExactLength(images, axis, a));
        var (mode, coordinates) = (a.Text("mode"), a.Text("coordinates"));
        bool isSingle = a.Flag("float32");
        float scale = a.Has("size") ? (float)outputs / inputs : (float)Scale(axis, a);
        bool isCopied = inputs == outputs && (!isSingle || scale == 1 || Length(images, 1 - axis, a) == images[3 - axis]);
        return Blend.Of(inputs, outputs, Pool.CheckFits, Terms);

        Blend.Terms Terms(int output)
        {
            double place = isCopied ? output : Math.Clamp(isSingle ? SinglePlace(output) : Snapped(Place(output)), 0, inputs - 1);
            int cell = (int)(mode switch
            {
                "ceil" => Math.Ceiling(place),
                "round_prefer_floor" => Math.Ceiling(place - 0.5),
                "round_prefer_ceil" => Math.Floor(place + 0.5),
                _ => Math.Floor(place),
            });
            return mode == "linear" && place > cell ? new(cell, 2, 1, 1 - (place - cell), place - cell) : Blend.Terms.Copy(cell);
        }

        double Place(double output) => coordinates switch
        {
            "asymmetric" => output * inputs / exact,
            "align_corners" or "pytorch_half_pixel" when outputs == 1 => 0,
            "align_corners" => output * (inputs - 1) / (outputs - 1),
            "half_pixel_symmetric" => (output + 0.5 + (exact - outputs) / 2) * inputs / exact - 0.5,
            _ => (output + 0.5) * inputs / exact - 0.5,
        };

        float SinglePlace(float output) => coordinates switch
        {
            "asymmetric" => output / scale,
            "align_corners" or "pytorch_half_pixel" when outputs == 1 => 0,
            "align_corners" => output * (inputs - 1) / (outputs - 1),
            "half_pixel_symmetric" => (float)(inputs / 2f * (1 - outputs / (scale * inputs)) + (output + 0.5) / scale - 0.5),
            _ => (output + 0.5f) / scale - 0.5f,
        };
    }

    private static double Scale(int axis, Attributes a) => a.Real(axis == 0 ? "scale_down" : "scale_across");

    private static double ExactLength(Shape images, int axis, Attributes a) => a.Has("size") ? a.Sizes("size", 2, 1)[axis]
        : a.Flag("float32") ? (double)(images[2 + axis] * (float)Scale(axis, a))
        : images[2 + axis] * Scale(axis, a);

    /// <summary>33/1.1 comes out just under 30, which would pick the wrong cell.</summary>
    private static double Snapped(double place) =>
        Math.Round(2 * place) / 2 is var half && Math.Abs(place - half) <= 1e-14 * (1 + Math.Abs(half)) ? half : place;
}
