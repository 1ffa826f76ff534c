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

    private GpuPlan Multiply(Comparison comparison, DType dtype, int[] left, int[] right) =>
        RunOnViews(comparison, _samples, dtype, [left, right], x => x[0].MatMul(x[1]));
}
