using System.Runtime.Intrinsics;
using NDNet.Autograd;
using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet.Tests;

/// <summary>The integer kernels against exact references, at each vector width that this processor can run.</summary>
[Trait("Category", "Kernels")]
public class ByteProductTests
{
    private readonly Samples _samples = new(29);

    public static TheoryData<int> Widths => Product.VectorBits > 128 ? [128, 256, 512] : [128];

    [Fact]
    public void NoSumOfTwoProductsSaturates()
    {
        var weight = NarrowWeight.FromCodes(NarrowForm.Int8, ND.Array(new sbyte[] { 127, 127 }, [1, 2]).Value, null, null);
        Value x = ND.Array(new byte[] { 255, 255 }, [1, 2]).Value;
        Assert.Equal([64_770], weight.IntegerLinear(x, x.Constant(0)).AsArray().As<int>().ToArray());
    }

    [Theory]
    [MemberData(nameof(Widths))]
    public void AnExactProductIsExactAtExtremesAndOddSizes(int bits)
    {
        for (int round = 0; round < 60; round++)
        {
            var (rows, outputs, depth) = Sizes();
            DType dtype = _samples.Pick(DType.Int8, DType.UInt8);
            NDarray codes = _samples.Extremes(dtype, [outputs, depth]);
            NDarray? zero = _samples.Toss() ? _samples.Extremes(dtype, [_samples.Pick(1, outputs), 1]) : null;
            NDarray x = NarrowSamples.Of(DType.Int16, [rows, depth], _ => _samples.Pick(-255, 255, _samples.Next(-255, 256)));
            NarrowSamples.Product(Grid.Of(x), Grid.Of(Centered(codes, zero)))
                .AssertMatches(Multiply(bits, x, NarrowWeight.FromCodes(NarrowForm.Int8, codes.Value, null, zero?.Value)));
        }
    }

    /// <summary>In each 16 inputs one group is at the bound, so the scale is 1 and rounding changes nothing.</summary>
    [Theory]
    [MemberData(nameof(Widths))]
    public void InputsThatNeedNoRoundingGiveTheExactProduct(int bits)
    {
        for (int round = 0; round < 60; round++)
        {
            var (rows, outputs, depth) = Sizes();
            depth = Math.Min(depth, 150);
            var (weight, values) = _samples.Weight(_samples.Pick("int8", "int4"), outputs, depth);
            NDarray x = NarrowSamples.Of(DType.Float32, [rows, depth], i => (i[1] % 16) switch
            {
                0 => _samples.Pick(-126, 126),
                1 or 4 or 5 => 0,
                _ => _samples.Pick(-31, 31, _samples.Next(-31, 32)),
            });
            NarrowSamples.Product(Grid.Of(x), Grid.Of(values)).AssertMatches(Multiply(bits, x, weight));
        }
    }

    /// <summary>All four inputs of a group are rounded away from zero, and meet the largest code.</summary>
    [Theory]
    [MemberData(nameof(Widths))]
    public void TheWorstRoundingStaysWithinSixteenBits(int bits)
    {
        NDarray codes = NarrowSamples.Of(DType.UInt8, [1, 64], _ => 255);
        NDarray x = NarrowSamples.Of(DType.Float32, [2, 64], i => 31.5 - 63 * i[0]);
        var weight = NarrowWeight.FromCodes(NarrowForm.Int8, codes.Value, x.Value.Constant(1), null);
        Assert.Equal([64 * 32 * 255, -64 * 32 * 255], Multiply(bits, x, weight).As<float>().ToArray());
    }

    [Fact]
    public void PortableVectorsGiveTheExactDotProduct()
    {
        for (int round = 0; round < 500; round++)
        {
            byte[] codes = _samples.Extremes(DType.UInt8, [32]).As<byte>().ToArray();
            sbyte[] x = [.. codes.Select(_ => (sbyte)_samples.Pick(-32, 32, _samples.Next(-32, 33)))];
            Vector128<float> sums = ByteDot128.PortableDot(
                Vector128.Create(round).AsSingle(), Vector128.Create(codes, 0).AsSingle(), Vector128.Create(x, 0).AsSingle(),
                Vector128.Create(codes, 16).AsSingle(), Vector128.Create(x, 16).AsSingle());
            Assert.All(Enumerable.Range(0, 4), lane => Assert.Equal(
                round + Enumerable.Range(4 * lane, 4).Sum(k => codes[k] * x[k] + codes[k + 16] * x[k + 16]), sums.AsInt32()[lane]));
        }
    }

    [Fact]
    public void TheExactOpsEqualThoseOfFloat64()
    {
        for (int round = 0; round < 50; round++)
        {
            int[] taps = _samples.Pick<int[]>([], [1, 1], [3, 3], [2, 3], [3]);
            int groups = taps.Length == 0 ? 1 : _samples.Pick(1, 1, 2);
            int inputs = _samples.Pick(1, 3, 16, 70), outputs = 2 * _samples.Pick(1, 9);
            DType dtype = _samples.Pick(DType.Int8, DType.UInt8), weightDType = _samples.Pick(DType.Int8, DType.UInt8);
            NDarray x = _samples.Extremes(dtype, [2, groups * inputs, .. taps.Select(_ => _samples.Pick(5, 8))]);
            NDarray xZero = _samples.Extremes(dtype, taps.Length == 0 ? [2, 1] : []);
            NDarray codes = _samples.Extremes(weightDType, [outputs, inputs, .. taps]), zero = _samples.Extremes(weightDType, [outputs, 1]);
            var weight = NarrowWeight.FromCodes(NarrowForm.Int8, codes.Value, null, zero.Value);
            Attributes a = _samples.Windows(taps.Length, groups);
            Op wide = taps.Length switch { 0 => LinearOps.Linear, 1 => ConvolutionOps.Conv1D, _ => ConvolutionOps.Conv2D };
            NDarray values = Centered(codes, zero.Reshape([outputs, 1, .. taps.Select(_ => 1)]));
            Term actual = taps.Length == 0 ? weight.IntegerLinear(x.Value, xZero.Value) : weight.IntegerConv(x.Value, xZero.Value, a);
            Assert.Equal(DType.Int32, actual.DType);
            Grid.Of(NDarray.Apply(wide, a, Centered(x, xZero).Value, values.Value)).AssertMatches(actual.AsArray());
        }
    }

    private static NDarray Centered(NDarray codes, NDarray? zero) =>
        zero is null ? codes.AsType(DType.Float64) : codes.AsType(DType.Float64) - zero.AsType(DType.Float64);

    private static NDarray Multiply(int bits, NDarray x, NarrowWeight weight)
    {
        NarrowMatrix matrix = weight.Format.Matrix;
        var y = Value.Allocate(new(matrix.HasScales ? DType.Float32 : DType.Int32, [x.Shape[0], weight.Format.Shape[0]]));
        Eager.Change([y, x.Value, .. weight.Parts.Cast<Value>()], (e, operands) =>
        {
            var (p, a, _) = NarrowProducts.Lay(e, isConvolution: false, weight.Format, operands[1], y.Spec, Attributes.None);
            Kernel kernel = bits switch
            {
                512 => new ByteProductKernel<Vector512<float>, Simd512<float>, ByteDot512>(p, matrix),
                256 => new ByteProductKernel<Vector256<float>, Simd256<float>, ByteDot256>(p, matrix),
                _ => new ByteProductKernel<Vector128<float>, Simd128<float>, ByteDot128>(p, matrix),
            };
            e.Run(kernel, NarrowProducts.Operands(e, operands[0], a, [], operands[2..]));
        });
        return NDarray.Of(y);
    }

    private (int Rows, int Outputs, int Depth) Sizes() =>
        (_samples.Pick(1, 2, 3, 4, 5, 7, 75), _samples.Pick(1, 3, 8, 16, 21, 33, 50), _samples.Pick(1, 7, 16, 33, 64, 129, 1031));
}
