using NDNet.Gpu;

namespace NDNet.Tests.Gpu;

[Trait("Category", "Gpu")]
public class GpuConvolutionTests
{
    private readonly Samples _samples = new(9);

    /// <summary>Channels in and out of each group, and groups: wide and narrow ones, both ways round, and depthwise.</summary>
    public static TheoryData<bool, int, int, int> Channels => new()
    {
        { false, 5, 7, 1 }, { false, 3, 6, 2 }, { false, 1, 1, 5 }, { false, 6, 2, 2 },
        { true, 9, 11, 2 }, { true, 1, 5, 1 }, { true, 1, 2, 3 },
    };

    private static int Rounds => TestDevices.IsSimulated ? 1 : 8;

    [Theory]
    [MemberData(nameof(Channels))]
    public void AConvolutionAndItsGradientsMatch(bool small, int inputs, int outputs, int groups)
    {
        for (int round = 0; round < Rounds; round++)
        {
            var (stride, dilation, padding) = (Pair(1, 3), Pair(1, 2), AnyPadding());
            Compare(
                small, $"{stride} {dilation} {padding}", x => ND.Conv2D(x[0], x[1], x[2], stride, padding, dilation, groups),
                [2, inputs * groups, Length(5, 6), Length(5, 7)],
                [outputs * groups, inputs, Length(1, 3), Length(1, 3)], [outputs * groups]);
        }
    }

    [Theory]
    [InlineData(2)]
    [InlineData(5)]
    public void StridesLongerThanTheImageOrTheWindowAndTransposingMatch(int channels)
    {
        int[] images = [2, channels, 2, 3], weight = [channels, channels, 2, 2];
        Compare(small: false, "plain", x => ND.Conv2D(x[0], x[1], stride: 4, padding: 2), images, weight);
        Compare(small: false, "transposed", x => ND.ConvTranspose2D(x[0], x[1], stride: 3, padding: 1), images, weight);
    }

    /// <summary>The weight's gradient sums over all the pixels.</summary>
    [Theory]
    [InlineData(1)]
    [InlineData(5)]
    public void ManyPixelsAreSummedInPieces(int outputs) =>
        Compare(small: false, "", x => ND.Conv1D(x[0], x[1]), [2, 1, 260], [outputs, 1, 2]);

    private Padding AnyPadding() => _samples.Toss() ? Padding.Same : (Length(0, 2), Length(0, 2));

    private int Length(int least, int most) => _samples.Next(least, most + 1);

    private Pair Pair(int least, int most) => new(Length(least, most), Length(least, most));

    private GpuPlan Compare(bool small, string context, Func<NDarray[], NDarray> code, params int[][] shapes) => GpuProductTests.RunOnViews(
        GpuProductTests.On(small) with { Gradients = true, Tolerance = 1e-4, Context = context }, _samples, DType.Float32, shapes, code);
}
