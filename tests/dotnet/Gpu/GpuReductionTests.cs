namespace NDNet.Tests.Gpu;

[Trait("Category", "Gpu")]
public class GpuReductionTests
{
    private readonly Samples _samples = new(21);

    public static TheoryData<bool, DType> Cases => new()
    {
        { false, DType.Float64 }, { false, DType.Int8 }, { true, DType.Float32 }, { true, DType.UInt64 }, { true, DType.Bool },
    };

    [Theory]
    [InlineData(false)]
    [InlineData(true)]
    public void AnyAxesOfAnyViewAreSummed(bool small)
    {
        for (int round = 0; round < (TestDevices.IsSimulated ? 5 : 30); round++)
        {
            int[] shape = [.. Enumerable.Range(0, 3).Select(_ => _samples.Pick(0, 1, 2, 2, 3, 3, 5, 5, 17, 17, 34))];
            int[] axes = [.. Enumerable.Range(0, 3).Where(_ => _samples.Toss())];
            bool keeps = _samples.Toss();
            Comparison comparison = On(small) with { Context = $"axes {string.Join(' ', axes)}" };
            GpuProductTests.RunOnViews(comparison, _samples, DType.Float32, [shape], x => x[0].Sum(axes, keeps));
        }
    }

    [Theory]
    [MemberData(nameof(Cases))]
    public void EveryFoldMatches(bool small, DType dtype) => On(small).Run(
        x => [x[0].Sum(0), x[0].Prod(0), x[0].Max(1), x[0].Min(1), x[0].ArgMax(1), x[0].ArgMin(), x[0].All(0), x[0].Any(0)],
        _samples.Dense(dtype, 5, 19));

    [Fact]
    public void NaNWinsAndATieGoesToTheFirst() => new Comparison().Run(
        x => [x[0].Max(1), x[0].Min(1), x[0].ArgMax(1), x[0].ArgMin(1)],
        ND.Array([1, float.NaN, 3, float.NaN, 2, 5, 5, 2, .. Enumerable.Repeat(float.NegativeInfinity, 4)]).Reshape(3, 4));

    [Fact]
    public void AnEmptyAxisGivesTheIdentity() =>
        new Comparison().Run(x => [x[0].Sum(1), x[0].Prod(1), x[0].All(1), x[0].Any(1), x[0].Mean(1)], _samples.Dense(DType.Float32, 2, 0));

    [Theory]
    [InlineData(1, 1100, 1)]
    [InlineData(2, 300, 3)]
    public void ALongAxisIsFoldedAndScannedInPieces(int outer, int length, int inner) => On(small: true).Run(
        x => [x[0].Sum(1), x[0].CumulativeSum(1), x[0].CumulativeSum(1, includeInitial: true)],
        _samples.Dense(DType.Float32, outer, length, inner));

    [Fact]
    public void StatisticsScansAndTheirGradientsMatch() => new Comparison { Gradients = true, Tolerance = 1e-5 }.Run(
        x => [x[0].Std(1, correction: 1), x[1].LogSumExp(0), x[2].CumulativeProd(0), x[3].CumulativeSum(1)],
        [.. Enumerable.Range(0, 4).Select(_ => _samples.Real(DType.Float32, 4, 7))]);

    [Fact]
    public void RunningTotalsWrapAndStartFromNothing() => new Comparison().Run(
        x => [x[0].CumulativeProd(1, includeInitial: true, dtype: DType.Int8), x[1].CumulativeSum(1, includeInitial: true)],
        ND.Full([2, 9], 7, DType.Int8), _samples.Dense(DType.Float32, 2, 0));

    internal static Comparison On(bool small) => new() { Device = small ? TestDevices.Small : TestDevices.Usual };
}

[Trait("Category", "GpuLarge")]
public class GpuLongReductionTests
{
    /// <summary>One float32 after another would be off by several percent.</summary>
    [Theory]
    [InlineData(false)]
    [InlineData(true)]
    public void MillionsOfTermsLoseFewDigits(bool small) => (GpuReductionTests.On(small) with { Tolerance = 5e-6 }).Run(
        x => [x[0].Sum(), x[0].Sum(0), x[0].Reshape(-1).CumulativeSum()[^1..]], ND.Full([1 << 20, 3], 0.1, DType.Float32));
}
