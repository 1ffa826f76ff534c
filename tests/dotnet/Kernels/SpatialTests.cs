using NDNet.Layers;
using NDNet.Ops;

namespace NDNet.Tests;

/// <summary>Resizing, average pools, transposed convolutions and layer normalization.</summary>
[Trait("Category", "Kernels")]
public class SpatialTests
{
    private static readonly int[] Lengths = [1, 2, 3, 4, 7, 8, 9, 17, 64, 1031];

    private readonly Samples _samples = new(7);

    [Theory]
    [MemberData(nameof(Samples.Floats), MemberType = typeof(Samples))]
    public void UpsamplingRepeatsCellsAndPoolingTakesThemBack(DType dtype)
    {
        foreach (int channels in Lengths)
        {
            NDarray x = _samples.Array(dtype, 2, channels, 3, 5), large = ND.Upsample2D(x, new() { ScaleFactor = (2, 4) });
            Grid cells = Grid.Of(x);
            Grid.Of([2, channels, 6, 20], i => cells[i[0], i[1], i[2] / 2, i[3] / 4]).AssertMatches(large);
            cells.AssertMatches(ND.AvgPool2D(large, (2, 4)));
        }
    }

    [Theory]
    [MemberData(nameof(Samples.Floats), MemberType = typeof(Samples))]
    public void LayerNormAndItsGradientsMatchTheFormula(DType dtype)
    {
        foreach (int length in Lengths)
        {
            NDarray[] inputs = [_samples.Dense(dtype, 70, length), _samples.Real(dtype, length), _samples.Real(dtype, length)];
            NDarray g = _samples.Real(dtype, 70, length);
            NDarray[] fused = Run(dtype, x => ND.LayerNorm(x[0], [length], x[1], x[2], eps: 0.5));
            NDarray[] plain = Run(
                DType.Float64, x => (x[0] - x[0].Mean(1, keepDims: true)) / ND.Sqrt(x[0].Var(1, keepDims: true) + 0.5) * x[1] + x[2]);
            foreach (var (expected, actual) in plain.Zip(fused))
            {
                Grid.Of(expected).AssertMatches(actual, $"length {length}", dtype == DType.Float32 ? 1e-5 : 1e-12);
            }

            NDarray[] Run(DType precision, Func<NDarray[], NDarray> function)
            {
                NDarray[] leaves = Array.ConvertAll(inputs, input => input.AsType(precision).Copy());
                Array.ForEach(leaves, leaf => leaf.RequiresGrad = true);
                NDarray y = function(leaves);
                y.Backward(g.AsType(precision));
                return [y.Detach(), .. leaves.Select(leaf => leaf.Grad!)];
            }
        }
    }

    [Theory]
    [InlineData("linear", "half_pixel", 0.6, new[] { 1 / 3.0, 2 })]
    [InlineData("linear", "half_pixel_symmetric", 0.6, new[] { 2 / 3.0, 7 / 3.0 })]
    [InlineData("linear", "pytorch_half_pixel", 0.25, new[] { 0.0 })]
    [InlineData("linear", "align_corners", 1.75, new[] { 0, 0.5, 1, 1.5, 2, 2.5, 3 })]
    [InlineData("round_prefer_floor", "half_pixel", 0.25, new[] { 1.0 })]
    [InlineData("round_prefer_ceil", "half_pixel", 0.25, new[] { 2.0 })]
    [InlineData("ceil", "asymmetric", 1.5, new[] { 0.0, 1, 2, 2, 3, 3 })]
    public void ResizingHasOnnxsModes(string mode, string coordinates, double scale, double[] expected)
    {
        var attributes = new Attributes(("scale_down", 1.0), ("scale_across", scale), ("mode", mode), ("coordinates", coordinates));
        Grid.Of(Row(expected)).AssertMatches(NDarray.Apply(ResamplingOps.Resize2D, attributes, Row(0, 1, 2, 3).Value), mode, 1e-14);
    }

    [Theory]
    [InlineData(true, 1)]
    [InlineData(false, 2)]
    public void AnAveragePoolTakesDilationAndUnevenPadding(bool countsPadding, double first)
    {
        Attributes attributes = OneCellBefore(dilation: 2)
            .With("kernel", new Pair(1, 2).ToArray()).With("ceil_mode", true).With("count_include_pad", countsPadding);
        Grid.Of(Row(first, 3, 4)).AssertMatches(NDarray.Apply(ResamplingOps.AvgPool2D, attributes, Row(1, 2, 3, 4, 5).Value));
    }

    [Fact]
    public void ATransposedConvolutionTakesUnevenPadding()
    {
        Attributes attributes = OneCellBefore(dilation: 1).With("output_padding", new Pair(0, 1).ToArray()).With("groups", 1);
        NDarray y = NDarray.Apply(ConvolutionOps.ConvTranspose2D, attributes, Row(1, 2).Value, Row(1, 10, 100).Value);
        Grid.Of(Row(10, 102, 20, 200, 0)).AssertMatches(y);
    }

    [Fact]
    public void TheLayersStackAndDescribeThemselves()
    {
        Layer transposed = new ConvTranspose2D(3, 4, 3, new() { Stride = 2, Padding = 1, OutputPadding = 1 });
        var model = new Sequential(
            new Standardize(0.5, 2), new LocalContrastNorm(ND.GaussianKernel(1)), transposed,
            new Upsample2D(1.5, UpsampleMode.Bilinear), new AvgPool2D(2, new() { CeilMode = true }), new Reshape(4, -1),
            new Conv1D(4, 6, 3, new() { Padding = "same" }), new MaxPool1D(2), new GlobalAvgPool(), new LayerNorm([6]),
            new Identity());
        NDarray x = _samples.Real(DType.Float32, 2, 3, 5, 3), y = model.Forward(x).Detach();
        Assert.Equal("(2, 6)", y.Shape.ToString());
        Grid.Of(y).AssertMatches(new Predictor(model).Run(x), tolerance: 1e-4);
        Assert.Equal("ConvTranspose2D(3, 4, (3, 3), stride=(2, 2), padding=(1, 1), output_padding=(1, 1))", transposed.ToString());
    }

    private static NDarray<double> Row(params double[] cells) => ND.Array<double>(cells, [1, 1, 1, cells.Length]);

    private static Attributes OneCellBefore(int dilation) =>
        Padding.Valid.Slide(null, (1, 2), (1, dilation)).With("padding", Shape.Create([0, 1, 0, 0]));
}
