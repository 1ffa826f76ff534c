using NDNet.Layers;

namespace NDNet.Tests.Gpu;

[Trait("Category", "Gpu")]
public class GpuLossTests
{
    private readonly Samples _samples = new(21);

    [Theory]
    [MemberData(nameof(Compare.Devices), MemberType = typeof(Compare))]
    public void SoftmaxWorksAlongAnyAxisInAnyLayout(bool small, DType dtype)
    {
        foreach (int[] shape in new int[][] { [3, 10, 5], [1, 70, 2], [2, 1, 37] })
        {
            (Compare.WithGradients(small, dtype) with { Gradients = false }).Run(
                x => [x[0].Softmax(), x[0].LogSoftmax(1), x[0].Transpose(2, 0, 1).Softmax(1)], _samples.Real(dtype, shape) * 30);
        }
    }

    [Fact]
    public void SoftmaxTreatsInfinitiesAndNaNAsTheProcessorDoes()
    {
        const float Infinity = float.PositiveInfinity;
        NDarray rows = ND.Array(
            [-Infinity, 0, 1, -Infinity, -Infinity, -Infinity, Infinity, 1, 2, 1, float.NaN, 2, 3e38f, -3e38f, 0], [5, 3]);
        new Comparison { Tolerance = 1e-6 }.Run(x => [x[0].Softmax(), x[0].LogSoftmax()], rows);
    }

    [Theory]
    [MemberData(nameof(Compare.Devices), MemberType = typeof(Compare))]
    public void CrossEntropyAndItsGradientMatch(bool small, DType dtype) => Compare.WithGradients(small, dtype).Run(
        x => Losses.CrossEntropy(x[0], x[1]), _samples.Real(dtype, 5, 7), ND.Array([6L, 0, -100, 3, 3]));

    [Fact]
    public void CrossEntropyTakesWeightsSmoothingAndImages()
    {
        var options = new CrossEntropyOptions { Weight = ND.Array([0.5f, 2, 1]), LabelSmoothing = 0.1 };
        Compare.WithGradients(small: false, DType.Float32).Run(
            x => Losses.CrossEntropy(x[0], x[1], options),
            _samples.Real(DType.Float32, 2, 3, 2, 2), ND.Array([2L, 0, 1, 1, -100, 0, 2, 2], [2, 2, 2]));
    }

    [Theory]
    [MemberData(nameof(Compare.Devices), MemberType = typeof(Compare))]
    public void CtcAndItsGradientMatch(bool small, DType dtype)
    {
        // The first row has more states than the small device's group has work-items, and the last has too few steps.
        long[] labels = [.. Enumerable.Range(0, 36).Select(i => 1L + i * i / 7 % 3)];
        NDarray[] layouts = [ND.Array(labels, [4, 9]), ND.Array<long>(labels.AsSpan(..15))];
        foreach (NDarray targets in layouts)
        {
            Compare.WithGradients(small, dtype).Run(
                x => Losses.CtcLoss(x[0], x[1], x[2], x[3], reduction: Reduction.None, zeroInfinity: true),
                _samples.Real(dtype, 4, 18, 4), targets, ND.Array([18L, 0, 7, 3]), ND.Array([9L, 0, 2, 4]));
        }
    }

    [Theory]
    [InlineData(1, 6, 2)]
    [InlineData(1, -1, 2)]
    [InlineData(1, 5, 3)]
    [InlineData(1, 5, -1)]
    [InlineData(0, 5, 2)]
    [InlineData(3, 5, 2)]
    [InlineData(1L << 32, 5, 2)]
    public void CtcRefusesBadLabelsAndLengths(long label, long steps, long length)
    {
        long[] labels = [1, 2, 2, label];
        foreach (NDarray targets in (NDarray[])[ND.Array(labels, [2, 2]), ND.Array(labels)])
        {
            Compare.WithGradients(small: false, DType.Float32).Refuses(
                x => Losses.CtcLoss(x[0], x[1], x[2], x[3]),
                _samples.Real(DType.Float32, 2, 5, 3), targets, ND.Array([5, steps]), ND.Array([2, length]));
        }
    }

    [Theory]
    [InlineData(-1)]
    [InlineData(7)]
    [InlineData(1L << 32)]
    [InlineData(long.MinValue)]
    public void ABadLabelIsRefused(long label)
    {
        NDarray labels = ND.Array([6L, 0, label, 3, 3]);
        Compare.WithGradients(small: false, DType.Float32)
            .Refuses(x => Losses.CrossEntropy(x[0], x[1]), _samples.Real(DType.Float32, 5, 7), labels);
        new Comparison().Refuses(x => x[0].OneHot(7, DType.Bool), labels);
    }
}
