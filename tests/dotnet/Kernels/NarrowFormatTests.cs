using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet.Tests;

/// <summary>How weights are rounded and stored, and that they come back as they were stored.</summary>
[Trait("Category", "Kernels")]
public class NarrowFormatTests
{
    private readonly Samples _samples = new(17);

    [Theory]
    [MemberData(nameof(NarrowSamples.Forms), MemberType = typeof(NarrowSamples))]
    public void CodesComeBackUnchangedAsAWholeAndByRows(string form)
    {
        foreach (int[] shape in new int[][] { [1, 1], [16, 32], [17, 9], [35, 300], [3, 601], [5, 3, 2], [19, 4, 3, 2] })
        {
            for (int round = 0; round < 4; round++)
            {
                var (weight, values) = _samples.Weight(form, shape);
                Grid.Of(values).AssertMatches(weight.Dequantize().AsArray(), form);
                if (shape.Length == 2)
                {
                    NDarray ids = NarrowSamples.Of(DType.Int64, [2, 5], _ => _samples.Next(shape[0]));
                    Grid id = Grid.Of(ids), table = Grid.Of(values);
                    Grid.Of([2, 5, shape[1]], i => table[(int)id[i[0], i[1]], i[2]]).AssertMatches(weight.Embed(ids.Value).AsArray());
                }
            }
        }
    }

    [Fact]
    public void EachCodeLiesWhereTheFormatSays()
    {
        NDarray codes = NarrowSamples.Of(DType.UInt8, [32, 16], i => (3 * i[0] + 5 * i[1] + i[0] / 16) % 16);
        Grid code = Grid.Of(codes);
        Grid.Of([2, 4, 16, 4], i => code[16 * i[0] + i[2], 4 * i[1] + i[3]]).AssertMatches(Stored(NarrowForm.Int8));
        Grid.Of([2, 2, 16, 4], i => code[16 * i[0] + i[2], 8 * i[1] + i[3]] + 16 * code[16 * i[0] + i[2], 8 * i[1] + 4 + i[3]])
            .AssertMatches(Stored(NarrowForm.Int4));
        Grid.Of([2, 8, 16, 2], i => code[16 * i[0] + i[2], 2 * i[1] + i[3]])
            .AssertMatches(NarrowWeight.FromCodes(NarrowForm.Float16, codes.AsType(DType.UInt16).Value, null, null).Parts[0].AsArray());

        NDarray Stored(NarrowForm form) => NarrowWeight.FromCodes(form, codes.Value, codes.Value.Constant(1), null).Parts[0].AsArray();
    }

    [Fact]
    public void EveryHalfIsWidenedExactly()
    {
        NDarray bits = NarrowSamples.Of(DType.UInt16, [256, 256], i => 256 * i[0] + i[1]);
        Check(NarrowForm.Float16, code => (float)BitConverter.UInt16BitsToHalf((ushort)code));
        Check(NarrowForm.BFloat16, code => BitConverter.Int32BitsToSingle(code << 16));

        void Check(NarrowForm form, Func<int, float> widen) => Assert.Equal(
            Enumerable.Range(0, 1 << 16).Select(widen).Select(Canonical),
            NarrowWeight.FromCodes(form, bits.Value, null, null).Dequantize().AsArray().As<float>().ToArray().Select(Canonical));

        static int Canonical(float x) => BitConverter.SingleToInt32Bits(float.IsNaN(x) ? float.NaN : x);
    }

    [Fact]
    public void HalvesAreRoundedToTheNearestAndTiesToEven()
    {
        Assert.Equal([2048, 2052, 2050, 65504, 0, 5.9604645e-8f], Rounded(NarrowForm.Float16, 2049, 2051, 2049.01f, 65519, 2e-8f, 4e-8f));
        Assert.Equal([256, 260, 258, -260], Rounded(NarrowForm.BFloat16, 257, 259, 257.01f, -259));
        Assert.Equal([254, 0, 4, 4, -8, 6], Rounded(NarrowForm.Int8, 254, 1, 3, 5, -7, 5.1f));
    }

    [Theory]
    [MemberData(nameof(NarrowSamples.Forms), MemberType = typeof(NarrowSamples))]
    public void ZerosAndTinyNumbersStayFinite(string form)
    {
        Assert.All(Rounded(NarrowFormat.ParseForm(form), 0, 0, 0), value => Assert.Equal(0, value));
        Assert.All(Rounded(NarrowFormat.ParseForm(form), 1e-45f, -3e-44f, 0), value => Assert.InRange(value, -1e-43, 1e-43));
    }

    [Fact]
    public void TheSearchBeatsPlainRoundingToFourBits()
    {
        NDarray weight = _samples.Real(DType.Float32, 40, 96) * _samples.Real(DType.Float32, 40, 96);
        NDarray rounded = NarrowWeight.Quantize(weight.Value, NarrowForm.Int4, "weight").Dequantize().AsArray();
        double searched = 0, plain = 0;
        foreach (var (block, result) in Grid.Of(weight).Values.Chunk(32).Zip(Grid.Of(rounded).Values.Chunk(32)))
        {
            double scale = block.MaxBy(Math.Abs) / -8;
            double ours = block.Zip(result, (a, b) => (a - b) * (a - b)).Sum();
            double theirs = block.Sum(x => Math.Pow(x - scale * Math.Min(Math.Round(x / scale), 7), 2));
            Assert.True(ours <= theirs * 1.0001, $"{ours} > {theirs}");
            searched += ours;
            plain += theirs;
        }

        Assert.InRange(searched / plain, 0.5, 0.92);
    }

    [Theory]
    [InlineData("int8", float.NaN, "'head.weight' holds a NaN")]
    [InlineData("int4", float.NegativeInfinity, "'head.weight' holds an infinity")]
    [InlineData("float16", 65520f, "'head.weight' holds 65520, but float16 ends at 65504")]
    [InlineData("bfloat16", float.MaxValue, "too near infinity")]
    public void AWeightThatDoesNotFitIsRefusedByName(string form, float value, string message)
    {
        NDarray weight = NarrowSamples.Of(DType.Float32, [300, 301], i => i is [290, 77] ? value : 1);
        var error = Assert.Throws<ArgumentException>(
            () => NarrowWeight.Quantize(weight.Value, NarrowFormat.ParseForm(form), "head.weight"));
        Assert.Contains(message, error.Message, StringComparison.Ordinal);
    }

    [Fact]
    public void PartsThatDoNotMatchTheFormatAreRefused()
    {
        NarrowWeight weight = NarrowWeight.Quantize(_samples.Real(DType.Float32, 20, 64).Value, NarrowForm.Int4, "weight");
        Attributes a = weight.Format.Attributes;
        foreach (Attributes forged in new[]
        {
            a.With("shape", new[] { 33, 64 }), a.With("shape", new[] { 20, 65 }), a.With("shape", new[] { 20 }), a.With("block", 16),
            a.With("block", 40), a.With("block", -32), a.With("block", null), a.With("form", "int8"), a.With("form", "int2"),
            a.With("zero_points", true),
        })
        {
            Assert.Throws<ArgumentException>(() => weight.Parts[0].Apply(NarrowOps.Dequantize, forged, weight.Parts[1]));
        }

        Assert.Throws<ArgumentException>(() => weight.Linear(_samples.Real(DType.Float32, 2, 63).Value, null));
        Assert.Throws<ArgumentException>(() => weight.Linear(_samples.Real(DType.Float64, 2, 64).Value, null));
        Assert.Throws<ArgumentException>(() => weight.Embed(NarrowSamples.Of(DType.Int64, [1], _ => 20).Value));
    }

    /// <summary>These ops are stored, so a file may give them any attributes and inputs.</summary>
    [Theory]
    [InlineData(0)]
    [InlineData(2)]
    public void AnExactProductRefusesWhatDoesNotMatchItsCodes(int axes)
    {
        int[] taps = [.. Enumerable.Repeat(1, axes)];
        Op op = axes == 0 ? IntegerProductOps.Linear : IntegerProductOps.Conv;
        var weight = NarrowWeight.FromCodes(NarrowForm.Int8, Signed([20, 64, .. taps]), null, null);
        Attributes a = weight.Format.AddTo(_samples.Windows(axes, groups: 1));
        Term x = Signed([2, 64, .. taps]), zero = Signed([]), codes = weight.Parts[0];
        Assert.Equal(20, x.Apply(op, a, zero, codes).Shape[1]);

        foreach (Attributes forged in new[]
        {
            Shaped([33, 64, .. taps]), Shaped([20, 63, .. taps]), Shaped([20, 64, 1, 1, 1]), Shaped([20, 0, .. taps]),
            Shaped([-20, -64, .. taps]), Shaped([20, 1 << 30, .. taps]), Shaped([20]), a.With("block", 16), a.With("form", "int4"),
            a.With("form", "float16"), a.With("zero_points", true),
        })
        {
            Assert.Throws<ArgumentException>(() => x.Apply(op, forged, zero, codes));
        }

        Assert.Throws<ArgumentException>(() => Signed([2, 65, .. taps]).Apply(op, a, zero, codes));
        Assert.Throws<ArgumentException>(() => x.AsType(DType.Int16).Apply(op, a, zero.AsType(DType.Int16), codes));
        Assert.Throws<ArgumentException>(() => x.Apply(op, a, Signed([3]), codes));
        Assert.Throws<ArgumentException>(() => x.Apply(op, a, zero, codes.AsType(DType.Int8)));
        Assert.Throws<ArgumentException>(() => x.Apply(op, a.With("zero_points", true), zero, codes, zero.AsType(DType.UInt8)));

        Term Signed(int[] shape) => _samples.Extremes(DType.Int8, shape).Value;

        Attributes Shaped(int[] shape) => a.With("shape", shape);
    }

    private static float[] Rounded(NarrowForm form, params float[] row) =>
        NarrowWeight.Quantize(ND.Array(row, [1, row.Length]).Value, form, "weight").Dequantize().AsArray().As<float>().ToArray();
}
