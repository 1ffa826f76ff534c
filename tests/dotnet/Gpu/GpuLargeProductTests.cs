namespace NDNet.Tests.Gpu;

/// <summary>Products that take the largest tiles, or the vendor's library where there is one. Whole numbers keep the sums exact.</summary>
[Trait("Category", "GpuLarge")]
public class GpuLargeProductTests
{
    private readonly Samples _samples = new(17);

    [Theory]
    [MemberData(nameof(Samples.Floats), MemberType = typeof(Samples))]
    public void LargeMatricesMultiplyEachWayRound(DType dtype)
    {
        DType used = TestDevices.Usual.Limits.HasFloat64 ? dtype : DType.Float32;
        new Comparison().Run(
            x => [x[0].MatMul(x[1]), x[0].MatMul(Turned(x[0])), Turned(x[0]).MatMul(x[0]), Turned(x[1]).MatMul(Turned(x[0]))],
            _samples.Dense(used, 2, 333, 350), _samples.Dense(used, 2, 350, 301));

        static NDarray Turned(NDarray x) => x.Transpose(0, 2, 1);
    }

    /// <summary>TF32 keeps ten bits of each factor, and so would lose the last of 4,097.</summary>
    [Fact]
    public void Float32KeepsAllItsBits() => new Comparison().Run(
        x => x[0].MatMul(x[1]), _samples.Dense(DType.Float32, 512, 256) + 4097, _samples.Dense(DType.Float32, 256, 512));
}
