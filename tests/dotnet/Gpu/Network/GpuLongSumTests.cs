using NDNet.Kernels;

namespace NDNet.Tests.Gpu;

/// <summary>Sizes at which a plain float32 sum loses digits, and at which work that grows too fast would never end.</summary>
[Trait("Category", "GpuLarge")]
public class GpuLongSumTests
{
    private const int Million = 1 << 20;

    private static readonly Comparison Close = new() { Tolerance = 1e-6 };

    private readonly Samples _samples = new(26);

    [Fact]
    public void AMillionEqualTermsAtOnePlaceAddUp()
    {
        using Generator.Scope seeded = new Generator(1).Use();
        NDarray ids = ND.Where(ND.Random.Bernoulli([Million, 1], 0.9), 7, ND.Random.Integers([Million, 1], 0, 100_000));
        Close.Run(
            x => NDarray.Apply(Ops.TakeOps.ScatterAdd, new(("axis", 0), ("shape", Shape.From([100_000, 2]))), x[0].Value, x[1].Value),
            ND.Full([Million, 2], 0.1f), ids);
    }

    [Fact]
    public void LongLinesKeepTheirDigits()
    {
        NDarray line = _samples.Real(DType.Float32, 1, 1, 512, 512) + 3;
        Close.Run(x => [x[0].Flatten().LogSoftmax(), ND.LayerNorm(x[0], [512, 512]), ND.AvgPool2D(x[0], 512)], line);
        GpuNormalizationTests.Norm(Close, line.Reshape([-1, 4]), 4, (norm, x) => norm(x));
    }

    [Fact]
    public void TheGradientsOfManyRowsMatch()
    {
        // Sums of this many random terms are in the hundreds, and some cancel.
        var comparison = new Comparison { Gradients = true, Tolerance = 1e-4 };
        NDarray rows = _samples.Real(DType.Float32, 3000, 40), weight = _samples.Real(DType.Float32, 40);
        comparison.Run(x => ND.LayerNorm(x[0], [40], x[1], x[2]), rows, weight, -weight);
        GpuNormalizationTests.Norm(comparison, rows, 40, (norm, x) => norm(x));
    }

    [Fact]
    public void ALongPermutationIsTheProcessors() => new Comparison().Run(_ => ND.Random.Permutation(Million));
}
