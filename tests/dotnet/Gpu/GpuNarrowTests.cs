using NDNet.Autograd;
using NDNet.Gpu;
using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet.Tests.Gpu;

/// <summary>Small whole numbers and scales that are powers of two keep the sums exact, so the device must match to the bit.</summary>
[Trait("Category", "Gpu")]
public class GpuNarrowTests
{
    private readonly Samples _samples = new(29);

    /// <summary>Each form, zero points or none, and the device. Every such choice compiles programs of its own.</summary>
    public static TheoryData<string, bool, bool> Formats =>
        new() { { "float16", false, false }, { "bfloat16", false, true }, { "int8", false, true }, { "int4", true, false } };

    [Theory]
    [MemberData(nameof(Formats))]
    public void AWeightIsWidenedAsAWholeAndByRows(string form, bool hasZeroPoints, bool small)
    {
        NarrowWeight table = Weight(form, hasZeroPoints, 19, 70), filters = Weight(form, hasZeroPoints, 5, 3, 2, 2);
        GpuProductTests.On(small).Run(
            x => [table.Embed(x[0].Value).AsArray(), table.Dequantize().AsArray(), filters.Dequantize().AsArray()],
            ND.Array([18L, 0, 16, 3, 15, 18], [2, 3]));
    }

    [Fact]
    public void AnIdPastTheLastRowIsRefusedThoughItsPanelGoesOn()
    {
        NarrowWeight table = Weight("float16", hasZeroPoints: false, 19, 8);
        new Comparison().Refuses(x => table.Embed(x[0].Value).AsArray(), ND.Array([0L, 19]));
    }

    [Fact]
    public void EveryFloat16IsWidenedExactly()
    {
        int step = TestDevices.IsSimulated ? 127 : 1;
        NDarray bits = NarrowSamples.Of(DType.UInt16, [256 / step, 256], i => (256 * i[0] + i[1]) * step);
        var weight = NarrowWeight.FromCodes(NarrowForm.Float16, bits.Value, null, null);
        new Comparison().Run(_ => weight.Dequantize().AsArray());
    }

    [Theory]
    [MemberData(nameof(Formats))]
    public void ProductsOfOneRowAFewAndManyMatch(string form, bool hasZeroPoints, bool small)
    {
        for (int round = 0; round < (TestDevices.IsSimulated ? 3 : 24); round++)
        {
            int[] rows = (round % 3) switch { 0 => [], 1 => [_samples.Pick(2, 5, 8)], _ => [3, _samples.Pick(3, 5)] };
            int outputs = _samples.Pick(9, 16, 35), depth = TestDevices.IsSimulated ? 53 : _samples.Pick(1, 7, 16, 53, 200);
            NarrowWeight weight = Weight(form, hasZeroPoints, outputs, depth);
            GpuProductTests.RunOnViews(
                GpuProductTests.On(small), _samples, DType.Float32, [[.. rows, depth]], x => Linear(weight, x[0]));
        }
    }

    [Theory]
    [InlineData(1, 16_403, 3)]
    [InlineData(9, 515, 10)]
    public void ALongKIsCutIntoPieces(int m, int k, int n)
    {
        NarrowWeight weight = Weight("int4", hasZeroPoints: true, n, k);
        Assert.Equal(2, GpuProductTests.On(small: false).Run(x => Linear(weight, x[0]), _samples.Dense(DType.Float32, m, k)).Launches);
    }

    /// <summary>A slice of a weight, or a file, may leave anything there.</summary>
    [Theory]
    [InlineData(1)]
    [InlineData(9)]
    public void NaNsInThePaddingOfASliceAreLeftOut(int rows)
    {
        NDarray bits = NarrowSamples.Of(DType.UInt16, [32, 24], i => i[0] < 27 && i[1] < 19 ? 0x4000 + 0x100 * (i[0] % 9) : 0x7E00);
        Term codes = NarrowWeight.FromCodes(NarrowForm.Float16, bits.Value, null, null).Parts[0];
        GpuProductTests.On(small: false).Run(
            x => Linear(new(new(NarrowForm.Float16, [11, 19]), [codes.Apply(SlicingOps.Slice, SliceOp.Of(0, 1, 2))]), x[0]),
            _samples.Dense(DType.Float32, rows, 19));
    }

    [Theory]
    [InlineData("int4", false, 2, 7, 3, 2, 3)]
    [InlineData("int4", false, 19, 1, 1, 3, 3)]
    [InlineData("bfloat16", true, 1, 19, 5, 3)]
    public void AConvolutionMatches(string form, bool small, int groups, int outputs, params int[] filter)
    {
        NarrowWeight weight = Weight(form, hasZeroPoints: false, [groups * outputs, .. filter]);
        for (int round = 0; round < (TestDevices.IsSimulated ? 1 : 4); round++)
        {
            Attributes a = _samples.Windows(filter.Length - 1, groups);
            GpuProductTests.RunOnViews(
                GpuProductTests.On(small), _samples, DType.Float32, [[2, groups * filter[0], .. filter[1..].Select(taps => 2 * taps)]],
                x => weight.Conv(x[0].Value, null, a, roundInput: false).AsArray());
        }
    }

    [Fact]
    public void APredictionIsOneLaunchThatCopiesNoWeightAndRoundsNoInput()
    {
        NarrowWeight weight = Quantized(20, 70);
        NDarray x = _samples.Real(DType.Float32, 1, 70), bias = _samples.Real(DType.Float32, 20);
        GpuPlan plan = new Comparison { Predicts = true, Tolerance = 1e-5 }.Run(
            inputs => weight.Linear(inputs[0].Value, bias.Value, roundInput: false).Apply(ActivationOps.Relu).AsArray(), x);
        Assert.Equal(1, plan.Launches);
        Assert.Empty(plan.Held);

        Device device = TestDevices.Usual.Device;
        var there = new NarrowWeight(weight.Format, [.. weight.Parts.Select(part => part.AsArray().ToDevice(device).Value)]);
        NDarray mayRound = there.Linear(x.ToDevice(device).Value, null, roundInput: true).AsArray().ToDevice(Device.Cpu);
        Grid.Of(Linear(weight, x)).AssertMatches(mayRound, "unrounded", 1e-5);
    }

    [Fact]
    public void GradientsReachTheInputsAndTheBiases()
    {
        NarrowWeight filters = Quantized(6, 5, 3, 3), dense = Quantized(9, 54);
        Attributes a = new(("stride", new[] { 1, 1 }), ("dilation", new[] { 1, 1 }), ("padding", new[] { 1, 1, 1, 1 }), ("groups", 1));
        new Comparison { Gradients = true, Tolerance = 1e-4 }.Run(
            x =>
            {
                Term hidden = filters.Conv(x[0].Value, x[1].Value, a, roundInput: false).Apply(ActivationOps.Relu);
                return dense.Linear(hidden.Reshape([2, 54]), x[2].Value, roundInput: false).AsArray();
            },
            _samples.Real(DType.Float32, 2, 5, 3, 3), _samples.Real(DType.Float32, 6), _samples.Real(DType.Float32, 9));
    }

    [Theory]
    [InlineData(DType.UInt8, false, 1, 17, 53)]
    [InlineData(DType.Int8, true, 10, 17, 21)]
    public void AnIntegerProductIsExact(DType dtype, bool small, int m, int n, int k)
    {
        NarrowWeight weight = Integers(dtype, n, k);
        GpuProductTests.On(small).Run(
            x => weight.IntegerLinear(x[0].Value, x[1].Value).AsArray(),
            _samples.Extremes(dtype, [m, k]), _samples.Extremes(dtype, [m, 1]));
    }

    [Theory]
    [InlineData(1, 6)]
    [InlineData(3, 1)]
    public void AnIntegerConvolutionIsExact(int groups, int outputs)
    {
        NarrowWeight weight = Integers(DType.Int8, groups * outputs, 3, 2, 2);
        Attributes a = _samples.Windows(2, groups).With("padding", new[] { 1, 0, 0, 1 });
        GpuProductTests.On(small: true).Run(
            x => weight.IntegerConv(x[0].Value, x[1].Value, a).AsArray(),
            _samples.Extremes(DType.UInt8, [2, 3 * groups, 4, 3]), ND.Full([], 200, DType.UInt8));
    }

    private static NDarray Linear(NarrowWeight weight, NDarray x) => weight.Linear(x.Value, null, roundInput: false).AsArray();

    private NarrowWeight Weight(string form, bool hasZeroPoints, params int[] shape) =>
        Enumerable.Range(0, 100).Select(_ => _samples.Weight(form, shape).Weight).First(each => each.Format.HasZeroPoints == hasZeroPoints);

    private NarrowWeight Quantized(params int[] shape) =>
        NarrowWeight.Quantize(_samples.Real(DType.Float32, shape).Value, NarrowForm.Int4, "weight");

    private NarrowWeight Integers(DType dtype, params int[] shape) => NarrowWeight.FromCodes(
        NarrowForm.Int8, _samples.Extremes(dtype, shape).Value, scales: null, _samples.Extremes(dtype, [shape[0], 1]).Value);
}
