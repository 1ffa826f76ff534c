using NDNet.Layers;

namespace NDNet.Tests.Layers;

/// <summary>The C# forms of the 3-D layers, sampling and CTC, on inputs small enough to work out by hand.</summary>
public class VolumeTests
{
    private static readonly NDarray<float> Cube = ND.Arange(8).AsType<float>().Reshape(1, 1, 2, 2, 2);

    [Fact]
    public void SizesGoDepthFirst()
    {
        Assert.Equal([4, 5, 6, 7], ND.MaxPool3D(Cube, (2, 1, 1)).ToArray());
        Assert.Equal([1.5f, 5.5f], ND.AvgPool3D(Cube, (1, 2, 2)).ToArray());
        Assert.Equal([6, 28, 22], ND.Conv3D(Cube, ND.Ones<float>([1, 1, 2, 2, 2]), padding: (1, 0, 0)).ToArray());
        Assert.Equal([1, 3, 1, 2, 2], new Conv3D(1, 3, 3, new() { Stride = (2, 1, 1), Padding = "same" }).Forward(Cube).Shape);
    }

    [Fact]
    public void AnAdaptivePoolKeepsAnAxisThatIsNull() =>
        Assert.Equal([0.5f, 2.5f, 4.5f, 6.5f], ND.AdaptiveAvgPool2D(Cube.Reshape(1, 1, 4, 2), (null, 1)).ToArray());

    [Fact]
    public void AGridNamesTheLastAxisFirst()
    {
        NDarray grid = ND.Array([1f, -1, -1, -1, -1, 1, 0, 0, 0], [1, 1, 1, 3, 3]);
        Assert.Equal([1, 4, 3.5f], ND.GridSample(Cube, grid, alignCorners: true).ToArray());
    }

    [Fact]
    public void CausalPaddingGoesInFront() => Assert.Equal(
        [1, 3, 7, 14], ND.Conv1D(ND.Array([1f, 2, 4, 8], [1, 1, 4]), ND.Ones<float>([1, 1, 3]), padding: Padding.Causal).ToArray());

    [Fact]
    public void ThreeOfFourPathsSpellOneLabel()
    {
        NDarray loss = Losses.CtcLoss(ND.Zeros<double>([1, 2, 2]), ND.Array([1], [1, 1]), ND.Array([2]), ND.Array([1]));
        Assert.Equal(-Math.Log(0.75), loss.Item(), 1e-15);
    }
}
