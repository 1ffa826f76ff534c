using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>The attributes and the result's shape of a node that convolves: Conv, ConvInteger, QLinearConv or DeformConv.</summary>
internal sealed class Convolution
{
    private Convolution(AxisWindow[] windows, long groups, Expr[] shape)
    {
        Windows = windows;
        Groups = groups;
        Shape = shape;
    }

    /// <summary>One for each axis after the channels.</summary>
    public AxisWindow[] Windows { get; }

    public long Groups { get; }

    /// <summary>The result's.</summary>
    public Expr[] Shape { get; }

    /// <summary>The attributes of conv1d or conv2d.</summary>
    public (string, object?)[] Settings => [("groups", Groups), .. AxisWindow.Settings(Windows)];

    /// <summary>Reads all of a node's attributes. The weight has the shape (out, in/groups, kernel…).</summary>
    public static Convolution Of(Use n, Tensor x, Tensor weight)
    {
        AxisWindow[] windows = ReadWindows(n, x, weight);
        return new(windows, n.Int("group", 1), [x.Shape[0], weight.Shape[0], .. windows.Select(window => window.Output)]);
    }

    /// <summary>The windows of a weight, as they would slide over x.</summary>
    public static AxisWindow[] ReadWindows(Use n, Tensor x, Tensor weight)
    {
        _ = Images.SpatialAxes(x);
        Require(weight.Rank == x.Rank, $"input of {x.Rank} axes needs a weight of as many, got {weight.Rank}.");
        Expr[] kernel = weight.Shape[2..];
        long[] stated = n.Ints("kernel_shape") ?? [];
        Require(
            stated is [] || (stated.Length == kernel.Length && stated.Zip(kernel).All(pair => Expr.Equal(pair.First, pair.Second) != 0)),
            $"kernel_shape is {Storage.Text.Tuple<long>(stated)}, which is not that of the weight.");
        return AxisWindow.Read(n, x.Shape[2..], kernel);
    }

    /// <summary>Convolves floats.</summary>
    public Tensor Apply(Tensor x, Tensor weight, Tensor? bias)
    {
        if (Windows.Length <= 2)
        {
            Op op = Windows.Length == 1 ? ConvolutionOps.Conv1D : ConvolutionOps.Conv2D;
            return x.Builder.Emit(op, [x, weight, bias], x.DType, Shape, Settings);
        }

        // The slices that one window meets become the channels of one image.
        Tensor patches = Windows[0].Unfold(x, 2).Flatten(1, 2).Swap(1, 2).Flatten(0, 1);
        var inSlice = new Convolution(Windows[1..], Groups, [patches.Shape[0], Shape[1], .. Shape[3..]]);
        return inSlice.Apply(patches, weight.Flatten(1, 2), bias).Reshape([Shape[0], Shape[2], Shape[1], .. Shape[3..]]).Swap(1, 2);
    }
}
