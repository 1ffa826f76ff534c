using System.Numerics;

namespace NDNet.Tests;

[Trait("Category", "Kernels")]
public class TranscendentalTests
{
    private static readonly double[] Edges =
    [
        0, 1, 20, 87.3, 88.72, 88.73, 89, 103.2, 103.97, 104, 105, 708.3, 709.78, 709.79, 710, 745.1, 745.2, 747,
        float.Epsilon, double.Epsilon, float.MaxValue, double.MaxValue, double.PositiveInfinity, double.NaN,
    ];

    private readonly Samples _samples = new(4);

    [Fact]
    public void ExpIsWithinTwoUnitsInTheLastPlace() => Check(x => x.Exp(), Math.Exp, 2);

    [Fact]
    public void LogIsWithinTwoUnitsInTheLastPlace() => Check(x => x.Log(), Math.Log, 2);

    [Fact]
    public void TanhIsWithinFourUnitsInTheLastPlace() => Check(x => x.Tanh(), Math.Tanh, 4);

    [Fact]
    public void SigmoidIsWithinFourUnitsInTheLastPlace() =>
        Check(x => x.Sigmoid(), x => x < 0 ? Math.Exp(x) / (1 + Math.Exp(x)) : 1 / (1 + Math.Exp(-x)), 4);

    [Fact]
    public void ErfIsWithinFourUnitsInTheLastPlace() => Check(x => x.Erf(), Erf, 4);

    [Fact]
    public void EluIsWithinFourUnitsInTheLastPlace() =>
        Check(x => x.Elu(), x => x > -1e-17 ? x : x > -1 ? 2 * Math.Sinh(x / 2) * Math.Exp(x / 2) : Math.Exp(x) - 1, 4);

    [Fact]
    public void SoftplusIsWithinFourUnitsInTheLastPlace() => Check(
        x => x.Softplus(threshold: double.PositiveInfinity),
        x => Math.Max(x, 0) + (Math.Exp(-Math.Abs(x)) is var e && 1 + e == 1 ? e : Math.Log(1 + e) - (1 + e - 1 - e) / (1 + e)),
        4);

    [Theory]
    [InlineData(DType.Float32, -12, 1.2e-7)]
    [InlineData(DType.Float64, -37, 2.3e-16)]
    public void GeluKeepsItsRelativeAccuracyInTheLowerTail(DType dtype, int least, double epsilon)
    {
        // Sixteenths have exact squares, so the reference loses nothing in its exponential.
        double[] x = [.. Enumerable.Range(0, -16 * (least + 2)).Select(i => least + i / 16.0)];
        double[] y = ND.Array(x).AsType(dtype).Gelu().AsType<double>().ToArray();
        for (int i = 0; i < x.Length; i++)
        {
            Assert.InRange(y[i] / (x[i] * NormalTail(-x[i], Math.Exp(-x[i] * x[i] / 2))), 1 - 8 * epsilon, 1 + 8 * epsilon);
        }
    }

    [Fact]
    public void Float32GeluAndItsSlopeFollowFloat64Everywhere()
    {
        NDarray narrow = ND.Arange(-7 * 512, 7 * 512 + 1).AsType(DType.Float32) / 512, wide = narrow.AsType(DType.Float64);
        narrow.RequiresGrad = wide.RequiresGrad = true;
        NDarray actual = narrow.Gelu(), expected = wide.Gelu();
        (actual.Sum() + expected.Sum()).Backward();
        Assert.True(ND.LessEqual(ND.Abs(actual - expected), ND.Abs(expected) * 1e-6).All().Item());
        Grid.Of(wide.Grad!).AssertMatches(narrow.Grad!, tolerance: 3e-7);
    }

    /// <summary>Without AVX-512 its vectors run in software. The inputs cross each piece and the end, and fill no whole vector.</summary>
    [Fact]
    public unsafe void TheGeluTableFollowsFloat64OnAnyProcessor()
    {
        float[] x = [.. Enumerable.Range(-7 * 512, 14 * 512).Select(i => i / 512f), -12, 1e30f, -1e30f, float.NaN, 0.1f];
        NDarray wide = ND.Array(x).AsType(DType.Float64);
        wide.RequiresGrad = true;
        wide.Gelu().Sum().Backward();
        double[] gelu = wide.Detach().Gelu().As<double>().ToArray(), slopes = wide.Grad!.As<double>().ToArray();

        // Both work in place, and must leave the element after the last alone.
        float[] values = [.. x, 9], gradients = [.. x.Select(_ => 2f), 9];
        fixed (float* inputs = values, given = gradients)
        {
            Kernels.GeluTable.Gradients(given, given, inputs, x.Length);
            Kernels.GeluTable.Values(inputs, inputs, x.Length);
        }

        Assert.Equal((9f, 9f), (values[^1], gradients[^1]));
        for (int i = 0; i < x.Length; i++)
        {
            Assert.Equal(gelu[i], values[i], tolerance: float.IsNaN(x[i]) ? 0 : 8 * 1.2e-7 * Math.Abs(gelu[i]));
            Assert.Equal(slopes[i], gradients[i] / 2, tolerance: 3e-7);
        }
    }

    [Fact]
    public void Float32GeluFadesThroughTheSubnormalsToZero()
    {
        NDarray narrow = ND.Array([-13, -13.5f, -14, -14.5f, -15, -1e30f]);
        float[] actual = narrow.Gelu().As<float>().ToArray(), expected = narrow.AsType(DType.Float64).Gelu().AsType<float>().ToArray();
        for (int i = 0; i < actual.Length; i++)
        {
            Assert.Equal(expected[i], actual[i], tolerance: 1e-6f * -expected[i] + 16 * float.Epsilon);
        }
    }

    [Theory]
    [InlineData(DType.Float32, 1e-6)]
    [InlineData(DType.Float64, 1e-14)]
    public void SoftmaxWorksAlongEveryAxisAndDoesNotOverflow(DType dtype, double tolerance)
    {
        foreach (int[] shape in (int[][])[[1, 1], [3, 10], [17, 33], [2, 300]])
        {
            NDarray x = _samples.Array(dtype, shape);
            Grid values = Grid.Of(x);
            for (int axis = 0; axis < 2; axis++)
            {
                Grid totals = new(axis == 0 ? [1, shape[1]] : [shape[0], 1]);
                Grid.ForEach(shape, at => totals[at] += Math.Exp(values[at]));
                Grid.Of(shape, at => Math.Exp(values[at]) / totals[at]).AssertMatches((x + 1000).Softmax(axis), tolerance: tolerance);
                Grid.Of(shape, at => values[at] - Math.Log(totals[at])).AssertMatches(x.LogSoftmax(axis), tolerance: tolerance);
            }
        }
    }

    /// <summary>By the Maclaurin series, summed from its small end, or by the tail.</summary>
    private static double Erf(double x)
    {
        double size = Math.Abs(x), sum = 0;
        if (!(size < 1))
        {
            return Math.CopySign(size > 7 ? 1 : 1 - 2 * NormalTail(size * Math.Sqrt(2), Math.Exp(-x * x)), x);
        }

        for (int n = 24; n >= 0; n--)
        {
            sum = 1.0 / (2 * n + 1) - sum * x * x / (n + 1);
        }

        return x * (sum * (2 / Math.Sqrt(Math.PI)));
    }

    /// <summary>1 − Φ(x) for x above 1, given exp(−x²/2), by Laplace's continued fraction.</summary>
    private static double NormalTail(double x, double bell)
    {
        double fraction = x;
        for (int n = 400; n > 0; n--)
        {
            fraction = x + n / fraction;
        }

        return bell / Math.Sqrt(2 * Math.PI) / fraction;
    }

    private static void Check<T>(double[] points, Func<NDarray, NDarray> actual, Func<double, double> expected, int units)
        where T : unmanaged, IFloatingPointIeee754<T>
    {
        T[] x = Array.ConvertAll(points, T.CreateTruncating), y = actual(ND.Array(x)).As<T>().ToArray();
        for (int i = 0; i < x.Length; i++)
        {
            T right = T.CreateTruncating(expected(double.CreateTruncating(x[i]))), unit = T.BitIncrement(T.Abs(right)) - T.Abs(right);
            if (!right.Equals(y[i]) && !(T.Abs(y[i] - right) <= T.CreateTruncating(units) * unit))
            {
                Assert.Fail($"{typeof(T).Name} at {x[i]}: expected {right}, got {y[i]}");
            }
        }
    }

    /// <summary>At the edges, over all bit patterns of both dtypes, and densely where the functions bend.</summary>
    private void Check(Func<NDarray, NDarray> actual, Func<double, double> expected, int units)
    {
        double[] sizes = [.. Edges, .. Enumerable.Range(0, 40_000).Select(i => (i % 4) switch
        {
            0 => BitConverter.Int64BitsToDouble(_samples.NextInt64()),
            1 => BitConverter.Int32BitsToSingle(_samples.Next()),
            _ => _samples.NextDouble() * _samples.Pick(1, 2, 25, 110, 750),
        })];
        double[] points = [.. sizes, .. sizes.Select(size => -size)];
        Check<float>(points, actual, expected, units);
        Check<double>(points, actual, expected, units);
    }
}
