namespace NDNet.Tests;

/// <summary>The static types that the compiler gives, and the dtypes that NumPy 2's rules give.</summary>
public class TypeTests
{
    private readonly NDarray<float> _floats = ND.Array([1f, 2f], [2]);
    private readonly NDarray<int> _ints = ND.Array([1, 2]);

    [Fact]
    public void FloatArithmeticStaysTyped()
    {
        NDarray<float> x = _floats;
        NDarray<float>[] results =
            [x * 0.5, 2 * x, x + 1f, 1 - x, x / 4L, 2.0 / x, x * x, x / x, -x, ND.Pow(x, 2), ND.Maximum(x, 1.5), x.Square().Sqrt()];
        Assert.Equal([1, 4, 3, -1, 0.5f, 1, 4, 1, -2, 4, 2, 2], results.Select(result => result[1]));
        NDarray<float>[] totals = [x.Sum(0), x.Sum([0]), x.Mean(), x.Max(-1), x.MatMul(x), ND.SumAxis(x, 0)];
        Assert.Equal([3, 3, 1.5f, 2, 5, 3], totals.Select(total => total.Item()));
    }

    [Fact]
    public void IntegerArithmeticStaysTypedUntilItNeedsFractions()
    {
        NDarray<int>[] results = [_ints * 3, 1 - _ints, _ints + _ints, -_ints];
        Assert.Equal([6, -1, 4, -2], results.Select(result => result[1]));
        Assert.All(
            [_ints * 0.5, _ints / 2, _ints / (_ints * 0 + 2), _ints * _floats / (2 * _floats)],
            half => Assert.Equal([0.5, 1], half.As<double>().ToArray()));
        Assert.Equal((DType.Int64, DType.Float64), (_ints.Sum().DType, _ints.Mean().DType));
    }

    [Fact]
    public void ComparisonsGiveBoolsAndEqualityStaysByReference()
    {
        NDarray<bool> above = _floats > 1;
        Assert.Equal([false, true], above.ToArray());
        Assert.Equal([true, true], ND.Equal(_floats, _ints).ToArray());
#pragma warning disable NDNET001
        Assert.False(_floats == _floats.Copy());
#pragma warning restore NDNET001
    }

    [Fact]
    public void IntegersCompareWithNumbersOutsideTheirRange()
    {
        NDarray<byte> pixels = ND.Array<byte>([0, 255]);
        Assert.All(
            [pixels < 256, pixels > -1, ND.NotEqual(pixels, -1), 256 >= pixels],
            result => Assert.Equal([true, true], result.ToArray()));
    }

    [Theory]
    [InlineData(DType.Bool, DType.Int8, DType.Int8)]
    [InlineData(DType.Int8, DType.UInt8, DType.Int16)]
    [InlineData(DType.Int64, DType.UInt8, DType.Int64)]
    [InlineData(DType.Int16, DType.UInt32, DType.Int64)]
    [InlineData(DType.Int8, DType.UInt64, DType.Float64)]
    [InlineData(DType.UInt8, DType.UInt32, DType.UInt32)]
    [InlineData(DType.UInt16, DType.Float32, DType.Float32)]
    [InlineData(DType.Int32, DType.Float32, DType.Float64)]
    [InlineData(DType.Float32, DType.Float64, DType.Float64)]
    public void DTypesPromote(DType a, DType b, DType expected) =>
        Assert.Equal((expected, expected), ((ND.Ones([1], a) + ND.Ones([], b)).DType, (ND.Ones([1], b) + ND.Ones([], a)).DType));

    [Fact]
    public void LargeIntegersStayExact()
    {
        Assert.Equal(long.MaxValue, (ND.Full([], long.MaxValue - 1).As<long>() + 1).Item());
        Assert.Equal(ulong.MaxValue, ND.Array([ulong.MaxValue - 1, 1UL]).Sum().As<ulong>().Item());
    }

    [Fact]
    public void ShapesCompareByValueAndPrintAsInPython()
    {
        Shape shape = ND.Zeros([2, 3, 4]).Shape;
        Assert.True(shape[1..] == [3, 4]);
        Assert.Equal((4, 24), (shape[^1], shape.Size));
        Assert.Equal(
            ["(2, 3, 4)", "(2,)", "()"],
            [$"{shape}", $"{shape[..1]}", $"{default(Shape)}"]);
    }
}
