using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Tests.Gpu;

/// <summary>Every elementwise op of the catalogue, on every pair of some awkward numbers.</summary>
[Trait("Category", "Gpu")]
public class GpuElementwiseTests
{
    private static readonly double[] Reals =
    [
        0, -0.0, 1, -1, 2, 3, -3, 0.1, 0.5, -0.5, 2.5, -1.5, 0.999, 7.25, -20, 90, -110, 1e-10, 127.5, 256, -129, 3e9, -3e9, 1e19, 2e19,
        1e30, double.PositiveInfinity, double.NegativeInfinity, double.NaN,
    ];

    private static readonly long[] Wholes =
    [
        0, 1, -1, 2, -2, 3, 7, -7, 8, 15, 16, 31, 32, 63, 64, 127, -128, 255, 32767, -32768, int.MaxValue, int.MinValue, long.MaxValue,
        long.MinValue,
    ];

    private static readonly Op[] Refusing = [ArithmeticOps.Pow, LikelihoodOps.BinaryCrossEntropy];

    private readonly Samples _samples = new(3);

    [Theory]
    [MemberData(nameof(Samples.DTypes), MemberType = typeof(Samples))]
    public void EveryFunctionHasTheProcessorsEdgeCases(DType dtype)
    {
        Op[] ops =
        [
            .. OpCatalogue.Stored.Values.OfType<ElementwiseOp>().Where(op => ((int)op.Domain >> dtype.Kind() & 1) != 0).Except(Refusing),
        ];
        NDarray numbers = Awkward(dtype);
        NDarray square = numbers.BroadcastTo([numbers.Shape[0], numbers.Shape[0]]);
        new Comparison { Tolerance = ToleranceOf(dtype), Context = string.Join(' ', ops.Select((op, i) => $"{i}:{op.Name}")) }.Run(
            x => [.. ops.Select(op => Apply(op, Attributes.None, InputsOf(op, x)))], square.Transpose(1, 0).Copy(), square.Copy());

        static NDarray[] InputsOf(Op op, NDarray[] x) => op.Inputs.Most switch
        {
            4 => [.. x, x[1].At(0, 2), x[1].At(0, 1)],
            3 => op == ConversionOps.Where ? [x[1].AsType(DType.Bool), .. x] : [.. x, x[1].At(0, 3)],
            var count => x[..count],
        };
    }

    [Theory]
    [MemberData(nameof(Samples.Floats), MemberType = typeof(Samples))]
    public void ZerosKeepTheirSigns(DType dtype)
    {
        Op[] ops = [ArithmeticOps.Maximum, ArithmeticOps.Minimum, ArithmeticOps.FloorDivide, ArithmeticOps.Remainder];
        NDarray left = ND.Array([0, 0, -0.0, -0.0, 0, -0.0, 4, -4]).AsType(dtype);
        NDarray right = ND.Array([0, -0.0, 0, -0.0, -2, 2, -2, 2]).AsType(dtype);
        new Comparison().Run(x => [.. ops.Select(op => 1 / Apply(op, Attributes.None, x))], left, right);
    }

    [Theory]
    [MemberData(nameof(Samples.Floats), MemberType = typeof(Samples))]
    public void ActivationsAndTheirGradientsMatch(DType dtype) => new Comparison { Gradients = true, Tolerance = ToleranceOf(dtype) }.Run(
        x => [.. NamedActivation.All.Zip(x, (activation, input) => Apply(activation.Op, activation.Defaults, input))],
        [.. NamedActivation.All.Select(_ => Awkward(dtype))]);

    [Theory]
    [MemberData(nameof(Samples.DTypes), MemberType = typeof(Samples))]
    public void EveryDTypeConvertsToEveryOther(DType dtype) =>
        new Comparison().Run(x => [.. Enum.GetValues<DType>().Select(to => x[0].AsType(to))], Awkward(dtype));

    [Fact]
    public void ADeviceWithoutFloat64ConvertsAndSelectsIt() => new Comparison { Device = TestDevices.Small }.Run(
        x => [x[0].AsType(DType.Float32), x[1].AsType(DType.Float64), ND.Where(x[2], x[0], x[1].AsType(DType.Float64))],
        ND.Array([.. Reals, 1e300, -1e-300, 1e-40]), ND.Array([.. Reals, 1e-40, -1e-44, 3e38]).AsType(DType.Float32),
        _samples.Dense(DType.Bool, Reals.Length + 3));

    [Fact]
    public void ADeviceWithoutFloat64LosesNoDigits() => new Comparison { Device = TestDevices.Small, MayFallBack = true }.Run(
        x => [x[0].AsType(DType.Int64), x[0].AsType(DType.Bool), x[0] + x[1].AsType(DType.Float64)],
        ND.Array([16777217.0, 1e-300]), ND.Array([16777217, 3]));

    [Theory]
    [InlineData(DType.Int8)]
    [InlineData(DType.UInt64)]
    [InlineData(DType.Float32)]
    [InlineData(DType.Float64)]
    public void PowersMatch(DType dtype) => new Comparison { Tolerance = ToleranceOf(dtype) }.Run(
        x => ND.Pow(x[0].Reshape(-1, 1), dtype.IsSigned() ? ND.Maximum(x[0], 0) : x[0]), Awkward(dtype));

    [Fact]
    public void BinaryCrossEntropyMatches() => new Comparison { Gradients = true, Tolerance = 1e-5 }.Run(
        x => Apply(LikelihoodOps.BinaryCrossEntropy, Attributes.None, x),
        ND.Array([0, 1, 0.3f, 1, float.NaN]), ND.Array([1, 0, 0.6f, 1, 0]));

    [Fact]
    public void BadExponentsAndProbabilitiesAreRefused()
    {
        var comparison = new Comparison();
        NDarray good = ND.Array([0.2f, 1f]), bad = ND.Array([0.2f, 1.1f]);
        comparison.Refuses(x => ND.Pow(x[0], x[0]), ND.Array([2, -1]));
        comparison.Refuses(x => Apply(LikelihoodOps.BinaryCrossEntropy, Attributes.None, x), bad, good);
        comparison.Refuses(x => Apply(LikelihoodOps.BinaryCrossEntropy, Attributes.None, x), good, bad);
    }

    private static double ToleranceOf(DType dtype) => dtype == DType.Float32 ? 2e-6 : 1e-14;

    private static NDarray Awkward(DType dtype) => (dtype.IsFloat() ? ND.Array(Reals) : (NDarray)ND.Array(Wholes)).AsType(dtype);

    private static NDarray Apply(Op op, Attributes attributes, params NDarray[] inputs) =>
        NDarray.Of(Engine.Apply(op, attributes, Array.ConvertAll(inputs, input => input.Value))[0]);
}
