using NDNet.Gpu;

namespace NDNet.Tests.Gpu;

[Trait("Category", "Gpu")]
public class GpuFusionTests
{
    private static readonly Dictionary<string, (int Launches, Func<NDarray[], NDarray[]> Code)> Programs = new()
    {
        ["a chain"] = (1, x => [ND.Tanh(x[0] * 2 + x[1]).AsType(DType.Int32)]),
        ["a diamond with two results"] = (1, x => Twice(x[0].Exp(), y => [y, y * y + y.Sqrt()])),
        ["a chain through views"] = (1, x => [(x[0] + 1).Transpose(1, 0).Reshape(3, 2, 6) * 2]),
        ["a row that is broadcast"] = (1, x => [x[0] * (x[1][0] + 1).Sqrt()]),
        ["a result and its transpose"] = (2, x => Twice(x[0] + 1, y => [y * y.Transpose(1, 0)])),
        ["a product's epilogue"] = (1, x => [(x[0].MatMul(x[1]) + x[1][0]).Gelu()]),
        ["two products"] = (2, x => [x[0].MatMul(x[1]) * x[1].MatMul(x[0])]),
        ["both sides of a sum"] = (1, x => [(x[0] - x[1]).Square().Mean(1).Sqrt()]),
        ["a normalization"] = (3, x => Twice(x[0] - x[0].Mean(1, true), d => [d / (d.Square().Mean(1, true) + 1e-5).Sqrt() * x[1][0]])),
        ["siblings"] = (1, x => [x[0] + 1, x[1] * 2]),
        ["sums of one kind"] = (1, x => [x[0].Sum(0), x[1].Sum(1), x[0].Sum()]),
    };

    public static TheoryData<string> Names => [.. Programs.Keys];

    [Theory]
    [MemberData(nameof(Names))]
    public void FusionSavesLaunchesAndChangesNoBit(string name)
    {
        GpuBackend usual = TestDevices.Usual;
        var samples = new Samples(4);
        GpuBackend unfused = TestDevices.Named(device => new(device, usual.Host, usual.Programs, usual.Limits) { Fuses = false });
        var comparison = new Comparison { Reference = unfused };
        GpuPlan plan = comparison.Run(Programs[name].Code, samples.Real(DType.Float32, 6, 6), samples.Real(DType.Float32, 6, 6));
        Assert.Equal(Programs[name].Launches, plan.Launches);
    }

    [Fact]
    public void WhatIsFusedTakesNoMemory() => Assert.Equal(
        64, new Comparison().Run(x => (x[0].Reshape(-1, 1) * x[0] + 1).Sum(), new Samples(1).Dense(DType.Float32, 20)).ArenaBytes);

    [Fact]
    public void ALongChainIsCutWhereTheArgumentsRunOut()
    {
        var samples = new Samples(2);
        NDarray[] terms = [.. Enumerable.Range(0, 100).Select(_ => samples.Dense(DType.Float32, 3))];
        Assert.InRange(new Comparison { Device = TestDevices.Small }.Run(x => x.Aggregate((a, b) => a + b), terms).Launches, 2, 4);
    }

    [Fact]
    public void ACheckSurvivesAReaderThatSkipsItsElement() =>
        new Comparison().Refuses(x => ND.Pow(x[0], x[0])[..1] + 1, ND.Array([2, -1]));

    /// <summary>Integers wrap, so the results are exact whatever the program.</summary>
    [Theory]
    [InlineData(false)]
    [InlineData(true)]
    public void RandomProgramsOfViewsSumsAndProductsMatch(bool small)
    {
        for (int seed = 0; seed < (TestDevices.IsSimulated ? 3 : 6); seed++)
        {
            var samples = new Samples(2 * seed + (small ? 1 : 0));
            (GpuReductionTests.On(small) with { Context = $"seed {seed}" }).Run(
                x => RandomProgram(samples, [.. x]), samples.Dense(DType.Int64, 4, 4), samples.Dense(DType.Int64, 4, 4));
        }
    }

    private static NDarray[] Twice(NDarray shared, Func<NDarray, NDarray[]> code) => code(shared);

    private static NDarray[] RandomProgram(Samples samples, List<NDarray> values)
    {
        for (int step = 0; step < 14; step++)
        {
            NDarray a = Viewed(values[^samples.Next(1, 3)]), b = Viewed(samples.Pick([.. values]));
            values.Add(samples.Next(8) switch
            {
                0 => a.Sum(samples.Next(2), keepDims: true) + b,
                1 => a.MatMul(b),
                2 => ND.Concat([a[..1], b[1..]]),
                3 => ND.Where(a < b, a, -b),
                4 => a[1] * 3 - b,
                _ => a * b + 1,
            });
        }

        return [values[^1], samples.Pick([.. values])];

        NDarray Viewed(NDarray x) => samples.Next(8) switch
        {
            0 => x.Transpose(1, 0),
            1 => x.At(Subscript.Slice(null, null, -1)),
            2 => x.Reshape(2, 2, 4).Transpose(1, 0, 2).Reshape(4, 4),
            _ => x,
        };
    }
}
