namespace NDNet.Tests.Gpu;

[Trait("Category", "Gpu")]
public class GpuIndexingTests
{
    private static readonly Comparison Usual = Compare.WithGradients(small: false, DType.Float32);

    private readonly Samples _samples = new(25);

    /// <summary>The longer lists of ids are sorted, in several merges on the small device, and their rows have whole blocks.</summary>
    [Theory]
    [MemberData(nameof(Compare.Devices), MemberType = typeof(Compare))]
    public void AnEmbeddingAndItsGradientMatch(bool small, DType dtype)
    {
        foreach (var (rows, ids) in new[] { (6, 0), (6, 9), (4, 300), (200, 259) })
        {
            Comparison comparison = Compare.WithGradients(small, dtype, $"{ids} of {rows}");
            comparison.Run(x => Embed(x[0], x[1], padding: 1), _samples.Real(dtype, rows, 3), Indices(0, rows, ids));
        }
    }

    [Theory]
    [InlineData(0, new[] { 3, 4, 5 }, new[] { 7, 4, 5 })]
    [InlineData(1, new[] { 3, 4, 5 }, new[] { 3, 2, 1 })]
    [InlineData(2, new[] { 1, 4, 5 }, new[] { 3, 1, 2 })]
    [InlineData(1, new[] { 2, 5, 2 }, new[] { 1, 260, 2 })]
    [InlineData(1, new[] { 3, 5, 2 }, new[] { 3, 1, 1 })]
    public void TakingAlongAnAxisBroadcasts(int axis, int[] shape, int[] indices) => Usual.Run(
        x => x[0].TakeAlongAxis(x[1], axis), _samples.Real(DType.Float32, shape), Indices(-shape[axis], shape[axis], indices));

    [Fact]
    public void SeveralIndexArraysPickFromAView() => Usual.Run(
        x => [x[0].At(Subscript.Slice(null, null, -1), x[1], x[2]), x[0].Transpose(2, 0, 1).At(x[2], .., x[1])],
        _samples.Real(DType.Float32, 3, 4, 5), Indices(-4, 4, 3, 1), Indices(-5, 5, 2));

    [Theory]
    [InlineData(false, DType.Bool)]
    [InlineData(false, DType.Int16)]
    [InlineData(true, DType.Float64)]
    public void AnyDTypeIsPickedAndWrittenAndTheLastValueStays(bool small, DType dtype) => Compare.Exactly(small).Run(
        x => [x[0].Take(x[1], 1), Written(x[0], [Range.All, x[1]], x[2])],
        _samples.Dense(dtype, 2, 4), Indices(-4, 4, 21), _samples.Dense(dtype, 21));

    [Fact]
    public void OnlyTheValuesThatStayHaveGradients() => Usual.Run(
        x => Written(x[0], [x[1], Range.All, x[2]], x[3]),
        _samples.Real(DType.Float32, 2, 2, 3), Indices(-2, 2, 4, 1), Indices(-3, 3, 3), _samples.Real(DType.Float32, 4, 3, 2));

    [Theory]
    [InlineData(PadMode.Constant)]
    [InlineData(PadMode.Reflect)]
    public void PaddingAndItsGradientMatch(PadMode mode) =>
        Usual.Run(x => x[0].Pad([(1, 2), (5, 0)], mode), _samples.Real(DType.Float32, 3, 4));

    [Theory]
    [InlineData(4)]
    [InlineData(-5)]
    [InlineData(1L << 32)]
    [InlineData(long.MinValue)]
    public void AnIndexOutOfRangeIsRefused(long index)
    {
        NDarray table = _samples.Real(DType.Float32, 4, 4), indices = ND.Array([1L, index, 3]);
        Usual.Refuses(x => Embed(x[0], x[1]), table, indices);
        Usual.Refuses(x => x[0].TakeAlongAxis(x[1].ExpandDims(0), 1), table, indices);
        Usual.Refuses(x => x[0].At(ND.Array([0L, 1, 2]), x[1]), table, indices);
        new Comparison().Refuses(x => Written(x[0], [Range.All, x[1]], 1), table, indices);
    }

    [Fact]
    public void ANegativeIdAndAnyIndexOfAnEmptyAxisAreRefused()
    {
        Usual.Refuses(x => Embed(x[0], x[1]), _samples.Real(DType.Float32, 4, 4), ND.Array([1L, -1, 3]));
        new Comparison().Refuses(x => x[0].Take(x[1], 0), _samples.Real(DType.Float32, 0, 4), ND.Array([0L]));
    }

    [Theory]
    [InlineData(false)]
    [InlineData(true)]
    public void PositionsAreCountedMarkedAndSearchedFor(bool small)
    {
        NDarray sorted = ND.Array([-1f, 0, 0, 2, float.PositiveInfinity, float.NaN, float.NaN]);
        Compare.Exactly(small).Run(
            x => [ND.Arange(-3, 40), x[0].OneHot(5, DType.Bool), x[1].SearchSorted(x[2]), x[1].SearchSorted(x[2], SearchSide.Right)],
            Indices(0, 5, 3, 4), sorted, ND.Array([-2f, -0f, 1, 2, float.NaN, float.PositiveInfinity]));
    }

    internal static NDarray Embed(NDarray table, NDarray ids, int? padding = null) =>
        NDarray.Apply(Ops.EmbeddingOps.Embedding, new(("padding", padding)), table.Value, ids.Value);

    private static NDarray Written(NDarray x, Subscript[] subscripts, NDarray values)
    {
        NDarray copy = x.Copy();
        copy.SetAt(subscripts, values);
        return copy;
    }

    private NDarray Indices(int least, int end, params int[] shape) =>
        ND.Array(Grid.Of(shape, _ => _samples.Next(least, end)).Values, shape).AsType(DType.Int64);
}
