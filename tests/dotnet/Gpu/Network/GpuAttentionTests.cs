using NDNet.Gpu;
using NDNet.Ops;

namespace NDNet.Tests.Gpu;

[Trait("Category", "Gpu")]
public class GpuAttentionTests
{
    private readonly Samples _samples = new(31);

    /// <summary>Each length is past a tile's edge on that device.</summary>
    [Theory]
    [MemberData(nameof(Compare.Devices), MemberType = typeof(Compare))]
    public void CausalGroupedHeadsAreReadFromOneProjection(bool small, DType dtype)
    {
        int length = small ? 21 : TestDevices.IsSimulated ? 9 : 70;
        Compare.WithGradients(small, dtype).Run(
            x =>
            {
                NDarray heads = x[0].Reshape(1, length, 4, 9).SwapAxes(1, 2);
                var options = new AttentionOptions { IsCausal = true, EnableGqa = true };
                return ND.ScaledDotProductAttention(heads[.., ..2], heads[.., 2..3], heads[.., 3..], options).SwapAxes(1, 2).Flatten(2);
            },
            _samples.Real(dtype, 1, length, 36));
    }

    [Theory]
    [InlineData(7, 19)]
    [InlineData(1, 19)]
    [InlineData(7, 1)]
    public void AnAdditiveMaskGetsItsGradient(int rows, int columns) => Compare.WithGradients(small: true, DType.Float32).Run(
        x => ND.ScaledDotProductAttention(x[0], x[1], x[2], new() { AttnMask = x[3], Scale = 0.7 }),
        [.. Heads(DType.Float32, 2, 7, 19, 3, 18), _samples.Real(DType.Float32, rows, columns)]);

    [Theory]
    [MemberData(nameof(Compare.Devices), MemberType = typeof(Compare))]
    public void DropoutAndABoolMaskHideTheSameWeights(bool small, DType dtype)
    {
        var (queries, keys) = small ? (19, 18) : TestDevices.IsSimulated ? (5, 6) : (67, 70);
        NDarray keeps = ND.Greater(_samples.Real(DType.Float32, queries, keys), -0.5);
        keeps[2] = false;
        Compare.WithGradients(small, dtype).Run(
            x => ND.ScaledDotProductAttention(x[0], x[1], x[2], new() { AttnMask = x[3], DropoutP = 0.3 }),
            [.. Heads(dtype, 1, queries, keys, 5, 4), keeps]);
    }

    [Fact]
    public void LengthsAndOffsetsAreData() => Compare.WithGradients(small: true, DType.Float32).Run(
        x => ND.ScaledDotProductAttention(x[0], x[1], x[2], new() { IsCausal = true, KeyLengths = x[3], QueryOffsets = x[4] }),
        [.. Heads(DType.Float32, 4, 6, 24, 4, 4), ND.Array<long>([24, 17, -1, long.MaxValue]), ND.Array<long>([14, long.MaxValue, 3, -2])]);

    /// <summary>The later values are NaN, which would spread to the early queries from any tile that was multiplied.</summary>
    [Theory]
    [InlineData(false)]
    [InlineData(true)]
    public void TilesThatAreRuledOutAreSkippedBothWays(bool isCausal)
    {
        const int Length = 72, Seen = 64;
        NDarray[] heads = Heads(DType.Float32, 1, Length, Length, 2, 2);
        heads[2][.., .., Seen..] = double.NaN;
        AttentionOptions options = isCausal ? new() { IsCausal = true } : new() { KeyLengths = Seen };
        Compare.WithGradients(small: true, DType.Float32).Run(
            x => ND.ScaledDotProductAttention(x[0], x[1], x[2], options)[.., .., ..Seen], heads);
    }

    /// <summary>The cache's unfilled part holds NaN, which any read of it would spread.</summary>
    [Theory]
    [InlineData(false)]
    [InlineData(true)]
    public void OneQuerySplitsALongCacheIntoPieces(bool small)
    {
        GpuBackend device = TestDevices.With((small ? TestDevices.Small : TestDevices.Usual).Limits with { ComputeUnits = 8 });
        int capacity = small || TestDevices.IsSimulated ? 260 : 700, filled = capacity / 2;
        NDarray[] heads = Heads(DType.Float32, 1, 1, capacity, 6, 6);
        heads[1][.., .., filled..] = double.NaN;
        heads[2][.., .., filled..] = double.NaN;
        GpuPlan plan = new Comparison { Device = device, Tolerance = 2e-5 }.Run(
            x => ND.ScaledDotProductAttention(x[0], x[1], x[2], new() { IsCausal = true, QueryOffsets = x[3] }),
            [.. heads, ND.Array<long>([filled - 1])]);
        Assert.Equal(2, plan.Launches);
    }

    [Theory]
    [InlineData(0, 3, 2, 2)]
    [InlineData(3, 0, 2, 2)]
    [InlineData(3, 3, 0, 2)]
    [InlineData(3, 3, 2, 0)]
    public void AnyAxisMayBeEmpty(int queries, int keys, int features, int valueFeatures) =>
        Compare.WithGradients(small: true, DType.Float32).Run(
            x => ND.ScaledDotProductAttention(x[0], x[1], x[2]), Heads(DType.Float32, 1, queries, keys, features, valueFeatures));

    [Fact]
    public void ASecondDerivativeDrawsTheSameFactors() => Compare.Exactly(small: false).Run(
        x => NDarray.Apply(
            AttentionOps.DropoutFactors, new(("shape", new[] { 2, 3, 7 }), ("dtype", DType.Float32), ("p", 0.4)), x[0].Value),
        ND.Array<ulong>([5, 6, 7]));

    private NDarray[] Heads(DType dtype, int batch, int queries, int keys, int features, int valueFeatures) =>
    [
        _samples.Real(dtype, batch, 1, queries, features), _samples.Real(dtype, batch, 1, keys, features),
        _samples.Real(dtype, batch, 1, keys, valueFeatures),
    ];
}

/// <summary>The tilings that a large device chooses for real models, which are too slow to simulate.</summary>
[Trait("Category", "GpuLarge")]
public class GpuLargeAttentionTests
{
    /// <summary>With one compute unit the tallest tiling fills the device, and with many the shorter one is taken.</summary>
    [Theory]
    [InlineData(DType.Float32, 16, 1)]
    [InlineData(DType.Float32, 32, 132)]
    [InlineData(DType.Float32, 64, 1)]
    [InlineData(DType.Float32, 128, 1)]
    [InlineData(DType.Float32, 160, 132)]
    [InlineData(DType.Float64, 128, 1)]
    public void EachHeadSizeMatches(DType dtype, int features, int computeUnits)
    {
        var samples = new Samples(32);
        GpuBackend device = TestDevices.With(TestDevices.Usual.Limits with { ComputeUnits = computeUnits });
        (Compare.WithGradients(small: false, dtype) with { Device = device }).Run(
            x => ND.ScaledDotProductAttention(x[0], x[1], x[2], new() { IsCausal = true, EnableGqa = true, DropoutP = 0.1 }),
            samples.Real(dtype, 1, 4, 270, features), samples.Real(dtype, 1, 2, 270, features), samples.Real(dtype, 1, 2, 270, features));
    }
}
