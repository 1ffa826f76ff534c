using NDNet.Autograd;
using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet.Tests;

/// <summary>Narrow weights for tests, each with the values that it stands for, worked out by plain loops.</summary>
internal static class NarrowSamples
{
    public static TheoryData<string> Forms => ["float16", "bfloat16", "int8", "int4"];

    public static TheoryData<string> IntegerForms => ["int8", "int4"];

    public static NDarray AsArray(this Term term) => NDarray.Of((Value)term);

    public static NDarray Of(DType dtype, int[] shape, Func<int[], double> element) =>
        ND.Array(Grid.Of(shape, element).Values, shape).AsType(dtype);

    /// <summary>The whole range of a dtype of so many bits, and half the time one of its ends.</summary>
    public static NDarray Extremes(this Samples random, DType dtype, int[] shape, int bits = 8)
    {
        int count = 1 << bits, least = dtype == DType.Int8 ? -count / 2 : 0;
        return Of(dtype, shape, _ => least + random.Pick(0, count - 1, random.Next(count), random.Next(count)));
    }

    /// <summary>Any format of a form. The scales are powers of two, so that small sums stay exact.</summary>
    public static (NarrowWeight Weight, NDarray Values) Weight(this Samples random, string name, params int[] shape)
    {
        NarrowForm form = NarrowFormat.ParseForm(name);
        if (form is NarrowForm.Float16 or NarrowForm.BFloat16)
        {
            NDarray values = random.Dense(DType.Float32, shape) / 4;
            return (NarrowWeight.Quantize(values.Value, form, "weight"), values);
        }

        DType dtype = random.Pick(DType.Int8, DType.UInt8);
        int bits = form == NarrowForm.Int8 ? 8 : 4, block = shape.Length > 2 ? 0 : random.Pick(0, 0, 16, 32, 48, 128);
        int[] blocks = [random.Pick(1, shape[0]), block == 0 ? 1 : (shape[1] + block - 1) / block];
        NDarray codes = random.Extremes(dtype, shape, bits), scales = Of(DType.Float32, blocks, _ => random.Pick(0.5, 1, -1));
        NDarray? zeroPoints = random.Toss() ? random.Extremes(dtype, blocks, bits) : null;
        Grid code = Grid.Of(codes), scale = Grid.Of(scales), zero = zeroPoints is null ? new([1, 1]) : Grid.Of(zeroPoints);
        return (
            NarrowWeight.FromCodes(form, codes.Value, scales.Value, zeroPoints?.Value, block),
            Of(DType.Float32, shape, i => (code[i] - zero[i[0], i[1] / Math.Max(block, 1)]) * scale[i[0], i[1] / Math.Max(block, 1)]));
    }

    /// <summary>The attributes of a convolution along so many axes.</summary>
    public static Attributes Windows(this Samples random, int axes, int groups) => new(
        ("stride", random.Some(axes, 1)), ("dilation", random.Some(axes, 1)), ("padding", random.Some(2 * axes, 0)), ("groups", groups));

    /// <summary>x·Wᵀ for matrices.</summary>
    public static Grid Product(Grid x, Grid weight) => Grid.Of([x.Shape[0], weight.Shape[0]], i =>
    {
        double sum = 0;
        for (int k = 0, depth = x.Shape[1]; k < depth; k++)
        {
            sum += x.Values[i[0] * depth + k] * weight.Values[i[1] * depth + k];
        }

        return sum;
    });

    private static int[] Some(this Samples random, int count, int least) =>
        [.. Enumerable.Range(0, count).Select(_ => least + random.Next(2))];
}
