using NDNet.Gpu;
using NDNet.Storage;

namespace NDNet.Tests.Gpu;

/// <summary>Small whole numbers keep the sums exact, so the device must match the processor to the bit.</summary>
[Trait("Category", "Gpu")]
public class GpuProductTests
{
    private readonly Samples _samples = new(7);

    public static TheoryData<bool> Devices => [false, true];

    /// <summary>The usual device has the compute units of a large GPU, whatever runs the tests.</summary>
    internal static Comparison On(bool small) =>
        new() { Device = small ? TestDevices.Small : TestDevices.With(TestDevices.Usual.Limits with { ComputeUnits = 100 }) };

    /// <summary>Compares some code on views in random layouts.</summary>
    internal static GpuPlan RunOnViews(Comparison comparison, Samples samples, DType dtype, int[][] shapes, Func<NDarray[], NDarray> code)
    {
        var windows = Array.ConvertAll(shapes, shape => samples.Window(dtype, shape));
        return (comparison with { Context = $"{comparison.Context} {string.Join(' ', shapes.Select(shape => Shape.Create(shape)))}" })
            .Run(x => code([.. windows.Zip(x, (window, whole) => window.View(whole))]), [.. windows.Select(window => window.Whole)]);
    }

    [Theory]
    [MemberData(nameof(Devices))]
    public void MatricesOfAnySizeAndStridesMultiply(bool small)
    {
        int[] lengths = [1, 2, 5, 8, 9, 17, 33];
        for (int round = 0; round < (TestDevices.IsSimulated ? 10 : 60); round++)
        {
            int m = _samples.Pick(lengths), n = _samples.Pick(lengths), k = _samples.Pick(lengths);
            Multiply(On(small), DType.Float32, [m, k], [k, n]);
        }
    }

    [Theory]
    [MemberData(nameof(Devices))]
    public void BatchesBroadcastAndIntegersWrap(bool small)
    {
        Multiply(On(small), DType.Float32, [2, 1, 9, 5], [3, 5, 10]);
        Multiply(On(small), DType.Float32, [2, 2, 1, 3, 5], [2, 2, 5, 4]);
        On(small).Run(x => x[0].MatMul(x[0]), ND.Full([9, 9], 101, DType.Int8));
    }

    [Theory]
    [InlineData(9, 515, 10)]
    [InlineData(2, 1030, 33)]
    public void ALongKIsCutIntoPiecesThatASecondLaunchAdds(int m, int k, int n) => Assert.Equal(
        2, On(small: false).Run(x => x[0].MatMul(x[1]), _samples.Dense(DType.Float32, m, k), _samples.Dense(DType.Float32, k, n)).Launches);

    /// <summary>With one compute unit, each tiling is the best for a result that just fails to fill its tile.</summary>
    [Fact]
    public void EveryTilingServesAProductAndAConvolution()
    {
        const int Channels = 6, Taps = 3, K = Channels * Taps;
        var comparison = new Comparison { Device = TestDevices.With(TestDevices.Usual.Limits with { ComputeUnits = 1 }) };
        foreach (Tiling tiling in Tiling.Fitting(comparison.Device.Limits, DType.Float32))
        {
            int m = tiling.Rows - 1, n = tiling.Columns - 1;
            Assert.Equal(tiling, Tiling.For(comparison.Device.Limits, DType.Float32, m, n, K, batch: 1));
            (comparison with { Context = $"{tiling}" }).Run(
                x => [x[0].MatMul(x[1]), ND.Conv2D(x[2], x[3], padding: (0, 1))],
                _samples.Dense(DType.Float32, m, K), _samples.Dense(DType.Float32, K, n),
                _samples.Dense(DType.Float32, 1, Channels, 1, m), _samples.Dense(DType.Float32, n, Channels, 1, Taps));
        }
    }

    private GpuPlan Multiply(Comparison comparison, DType dtype, int[] left, int[] right) =>
        RunOnViews(comparison, _samples, dtype, [left, right], x => x[0].MatMul(x[1]));
}
