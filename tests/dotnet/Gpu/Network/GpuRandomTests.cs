namespace NDNet.Tests.Gpu;

[Trait("Category", "Gpu")]
public class GpuRandomTests
{
    private readonly Samples _samples = new(24);

    [Theory]
    [MemberData(nameof(Compare.Devices), MemberType = typeof(Compare))]
    public void FloatsAreTheProcessors(bool small, DType dtype)
    {
        Compare.Exactly(small).Run(_ => [ND.Random.Uniform([3, 13], dtype: dtype), ND.Random.Uniform([], dtype: dtype)]);

        // With float64 to compute in, a float32 rounds the last bits of the logarithm away.
        double tolerance = small ? 2e-6 : dtype == DType.Float64 ? 1e-14 : 0;
        (Compare.Exactly(small) with { Tolerance = tolerance }).Run(_ => ND.Random.Normal([3, 67], dtype: dtype));
    }

    [Theory]
    [InlineData(false)]
    [InlineData(true)]
    public void IntegersAndPermutationsAreTheProcessors(bool small) => Compare.Exactly(small).Run(_ =>
    [
        ND.Random.Integers([50], -3, 4), ND.Random.Integers([50], long.MinValue, long.MaxValue),
        ND.Random.Permutation(1), ND.Random.Permutation(2), ND.Random.Permutation(300),
    ]);

    [Theory]
    [MemberData(nameof(Compare.Devices), MemberType = typeof(Compare))]
    public void DropoutDropsWhatTheProcessorDoesInAnyLayout(bool small, DType dtype) =>
        (Compare.Exactly(small) with { Gradients = true }).Run(
            x => [ND.Dropout(x[0], 0.3), ND.Dropout(x[0], 1), ND.Dropout(x[0], training: false), ND.Dropout(x[0].Transpose(1, 0), 0.6)],
            _samples.Real(dtype, 5, 9));
}
