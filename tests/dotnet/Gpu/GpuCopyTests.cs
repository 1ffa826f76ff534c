namespace NDNet.Tests.Gpu;

[Trait("Category", "Gpu")]
public class GpuCopyTests
{
    private readonly Samples _samples = new(3);

    [Theory]
    [MemberData(nameof(Samples.DTypes), MemberType = typeof(Samples))]
    public void ViewsCopiesAndFillsMoveEveryDType(DType dtype)
    {
        foreach (var device in new[] { TestDevices.Usual, TestDevices.Small })
        {
            new Comparison { Device = device }.Run(
                x => [x[0].Transpose(2, 0, 1), x[0].At(Subscript.Slice(null, null, -2)), ND.Concat([x[0], ND.Ones([1, 4, 19], dtype)])],
                _samples.Dense(dtype, 5, 4, 19));
        }
    }

    [Fact]
    public void AnEmptyArrayTakesNoLaunch() =>
        Assert.Equal(0, new Comparison().Run(x => -x[0], _samples.Dense(DType.Float32, 3, 0)).Launches);
}
