using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>The discrete Fourier transform along the last axis, as products with small matrices.</summary>
internal static class Fourier
{
    /// <summary>Up to this length, one product is faster than the copies that several need.</summary>
    private const int MaxDirect = 512;

    private const int MaxRadix = 256;

    /// <summary>The first <paramref name="bins"/> frequencies, of which there are at most as many as points.</summary>
    public static ComplexTensor Transform(ComplexTensor x, Expr bins)
    {
        if (x.Length.Constant <= MaxDirect)
        {
            return Direct(x, bins);
        }

        ComplexTensor all = x.Length.Constant is { } length && Factors(length) is { } factors ? CooleyTukey(x, factors) : Bluestein(x);
        return all.Map(part => part.Narrow(-1, 0, bins));
    }

    /// <summary>Null if a prime factor is too large.</summary>
    private static Expr[]? Factors(long length)
    {
        if (length <= MaxDirect)
        {
            return [length];
        }

        int radix = Enumerable.Range(1, (int)Math.Min(Math.Sqrt(length), MaxRadix)).Last(divisor => length % divisor == 0);
        return radix > 1 && Factors(length / radix) is { } rest ? [radix, .. rest] : null;
    }

    /// <summary>The roots of unity for each product of a row's number and a column's.</summary>
    private static ComplexTensor Twiddles(GraphBuilder builder, Expr rows, Expr columns, Expr period) =>
        ComplexTensor.Roots(builder.Positions(rows, 0, 2) * builder.Range(columns), period);

    private static ComplexTensor Direct(ComplexTensor x, Expr bins) => x.MatMul(Twiddles(x.Real.Builder, x.Length, bins, x.Length));

    /// <summary>Lays the points out as a matrix, and transforms its columns and then its rows.</summary>
    private static ComplexTensor CooleyTukey(ComplexTensor x, Expr[] factors)
    {
        if (factors.Length == 1)
        {
            return Direct(x, x.Length);
        }

        Expr radix = factors[0], rest = Expr.Product(factors[1..]);
        ComplexTensor columns = Direct(x.Map(part => part.Reshape([.. part.Shape[..^1], radix, rest]).Swap(-1, -2)), radix);
        ComplexTensor rows = (columns * Twiddles(x.Real.Builder, rest, radix, x.Length)).Map(part => part.Swap(-1, -2));
        return CooleyTukey(rows, factors[1..]).Map(part => part.Swap(-1, -2).Flatten(part.Rank - 2, part.Rank - 1));
    }

    /// <summary>
    /// For a length that is dynamic or has a large prime factor: the transform as a convolution with a chirp, which is done by
    /// transforms whose length is a cube.
    /// </summary>
    private static ComplexTensor Bluestein(ComplexTensor x)
    {
        GraphBuilder builder = x.Real.Builder;
        Expr length = x.Length;
        Tensor least = builder.Integer(2 * length, DType.Float64);
        Expr radix = builder.Range((least.Map(ArithmeticOps.Pow, least.Like(1.0 / 3)).Cast(DType.Int64) + 1).Items()[0]).Shape[0];
        Expr[] factors = [radix, radix, radix];
        Expr cube = Expr.Product(factors);

        Tensor places = builder.Range(cube), distances = places.Map(ArithmeticOps.Minimum, builder.Integer(cube) - places);
        ComplexTensor chirp = Chirp(builder.Range(length));
        ComplexTensor product = CooleyTukey((x * chirp).Resize(cube), factors) * CooleyTukey(Chirp(distances).Conjugate, factors);
        return CooleyTukey(product.Conjugate, factors).Conjugate.Map(part => part.Narrow(-1, 0, length) / part.LikeInteger(cube)) * chirp;

        ComplexTensor Chirp(Tensor steps) => ComplexTensor.Roots(steps * steps, Expr.Max(2 * length, 1));
    }
}
