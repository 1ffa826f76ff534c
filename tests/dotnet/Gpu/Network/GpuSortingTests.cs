namespace NDNet.Tests.Gpu;

[Trait("Category", "Gpu")]
public class GpuSortingTests
{
    private readonly Samples _samples = new(31);

    /// <summary>The lengths take one, two and three merges, whose last runs are short. Most elements have equals.</summary>
    [Theory]
    [InlineData(1, false)]
    [InlineData(7, true)]
    [InlineData(65, true)]
    [InlineData(530, false)]
    public void RowsAreSortedStablyWithNaNAtItsEnd(int length, bool small)
    {
        double[] kinds = [double.NaN, double.NegativeInfinity, -1, -0.0, 0, 2, 3, double.PositiveInfinity];
        NDarray values = ND.Array(Grid.Of([length, 2], _ => kinds[_samples.Next(0, kinds.Length)]).Values, [length, 2]);
        Compare.Exactly(small).Run(
            x => [
                x[0].ArgSort(0), x[0].ArgSort(0, descending: true), x[0].TopK(Math.Min(length, 3), 0).Indices,
                x[0].TopK((length + 1) / 2, 0, largest: false).Indices],
            values.AsType(DType.Float32));
    }

    [Theory]
    [InlineData(DType.Bool)]
    [InlineData(DType.Int8)]
    [InlineData(DType.UInt64)]
    public void SoAreOtherDTypes(DType dtype)
    {
        NDarray values = ND.Array(Grid.Of([2, 70], _ => _samples.Next(-2, 3)).Values, [2, 70]).AsType(DType.Int64).AsType(dtype);
        Compare.Exactly(small: false).Run(x => [x[0].ArgSort(), x[0].TopK(2).Values], values);
    }
}
