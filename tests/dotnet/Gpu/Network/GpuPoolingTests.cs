namespace NDNet.Tests.Gpu;

[Trait("Category", "Gpu")]
public class GpuPoolingTests
{
    private readonly Samples _samples = new(23);

    /// <summary>Small whole values make many ties, and the gradient shows which cell won each.</summary>
    [Theory]
    [MemberData(nameof(Compare.Devices), MemberType = typeof(Compare))]
    public void MaxPoolsAndTheirGradientsMatch(bool small, DType dtype)
    {
        for (int round = 0; round < (TestDevices.IsSimulated ? 4 : 30); round++)
        {
            Pair size = Pair(2, 3), stride = Pair(1, 3), dilation = Pair(1, 2);
            Padding padding = _samples.Pick(Padding.Same, 0, 1);
            bool ceil = _samples.Toss(), channelsLast = round % 2 == 0 && dtype == DType.Float32 && !small;
            Compare.WithGradients(small, dtype, $"{size} {stride} {dilation} {padding} {ceil}").Run(
                x => ND.MaxPool2D(channelsLast ? Compare.FromChannelsLast(x[0]) : x[0], size, stride, padding, dilation, ceil),
                _samples.Dense(dtype, channelsLast ? [2, 6, 7, 3] : [2, 2, 7, 6]));
        }
    }

    [Fact]
    public void NaNWinsAndPaddingNeverDoes()
    {
        const float Least = float.NegativeInfinity;
        Comparison comparison = Compare.WithGradients(small: false, DType.Float32);
        comparison.Run(x => ND.MaxPool1D(x[0], 3, 2, 1), ND.Array([Least, Least, Least, Least, float.NaN, float.NaN, 2, 1], [1, 1, 8]));

        // This window steps over the only cell.
        comparison.Run(x => ND.MaxPool1D(x[0], 2, 1, 1, dilation: 2), ND.Array([3f, 4f], [2, 1, 1]));
    }

    [Theory]
    [MemberData(nameof(Compare.Devices), MemberType = typeof(Compare))]
    public void AveragePoolsResizingAndTheirGradientsMatch(bool small, DType dtype)
    {
        Func<NDarray, NDarray>[] cases =
        [
            x => ND.AvgPool2D(x, 3, 2, 1, ceilMode: true, countIncludePad: false),
            x => ND.AvgPool2D(x, (9, 8)),
            x => ND.AvgPool2D(x, (7, 5), 1, (3, 2)),
            x => ND.Upsample2D(x, new() { ScaleFactor = (1.5, 0.5) }),
            x => ND.Upsample2D(x, new() { Size = (4, 11), Mode = UpsampleMode.Bilinear, AlignCorners = true }),
        ];
        foreach (var (index, code) in cases.Index())
        {
            Compare.WithGradients(small, dtype, $"case {index}").Run(x => code(x[0]), _samples.Real(dtype, 2, 1, 9, 8));
        }
    }

    [Fact]
    public void ResamplingKeepsChannelsLastImagesAsTheyLie() => Compare.WithGradients(small: false, DType.Float32).Run(
        x => [ND.AvgPool2D(Compare.FromChannelsLast(x[0]), 6), ND.AvgPool2D(Compare.FromChannelsLast(x[0]), 2)],
        _samples.Real(DType.Float32, 2, 6, 6, 3));

    /// <summary>Only a file can ask for such padding.</summary>
    [Fact]
    public void WindowsThatMeetNoCellGiveZero()
    {
        Ops.Attributes windows = ((Padding)2).Slide(1, 3, 1).With("count_include_pad", false);
        Compare.WithGradients(small: false, DType.Float32).Run(
            x => NDarray.Apply(Ops.ResamplingOps.AvgPool2D, windows, x[0].Value), _samples.Real(DType.Float32, 1, 2, 1, 1));
    }

    [Fact]
    public void PatchesGoToColumnsAndBack() => Compare.WithGradients(small: false, DType.Float32).Run(
        x => ND.Img2Col(x[0], (2, 3), 2, 1), _samples.Real(DType.Float32, 2, 2, 4, 5));

    private Pair Pair(int least, int most) => new(_samples.Next(least, most + 1), _samples.Next(least, most + 1));
}
