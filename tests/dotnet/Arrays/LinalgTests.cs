namespace NDNet.Tests;

/// <summary>Linear algebra, einsum and order statistics, as a C# user writes them.</summary>
public class LinalgTests
{
    private readonly NDarray<float> _x = ND.Array([4f, 2, 2, 10], [2, 2]);

    [Fact]
    public void FunctionsThatKeepTheDTypeAreTyped()
    {
        Assert.Equal([20f, 28, 28, 104], ND.Einsum("ij,jk", _x, _x).ToArray());
        Assert.Equal([4f, 10], _x.Diag().ToArray());
        Assert.Equal([4f, 10], _x.TopK(1).Values.ToArray());
        Assert.Equal([4f, 2, 8, 22], _x.ScatterAdd(0, ND.Array([1, 1]), _x).ToArray());
        Assert.Equal([0f, float.MaxValue], ND.Array([float.NaN, float.PositiveInfinity]).NanToNum().ToArray());
    }

    [Fact]
    public void NumbersAndNamesPickTheNormOrTheQuantile()
    {
        Assert.Equal(12, ND.Linalg.MatrixNorm(_x, 1).Item());
        Assert.Equal(14, ND.Linalg.Norm(_x, MatrixNormKind.Nuclear).Item(), 1e-5);
        Assert.Equal([4f, 10], ND.Linalg.Norm(_x, double.PositiveInfinity, axis: 0).As<float>().ToArray());
        Assert.Equal(3, _x.Median().Item());
        Assert.Equal(10, _x.Quantile(0.7, method: QuantileMethod.Higher).Item());
    }

    [Fact]
    public void TheGradientOfALogDeterminantIsTheTransposedInverse()
    {
        NDarray a = ND.Array([2.0, 1, 0, 4], [2, 2]);
        a.RequiresGrad = true;
        Assert.Equal([0.5, 0, -0.125, 0.25], ND.Grad(ND.Linalg.SlogDet(a).LogAbsDet, a).As<double>().ToArray());
    }

    [Fact]
    public void EachRowOfLogitsGivesItsOwnDraws() =>
        Assert.Equal([0L, 1, 0, 1], ND.Random.Categorical(_x * 1000, [2, 2]).ToArray());

    [Fact]
    public void ASingularMatrixIsABadArgument() => Assert.Equal(
        "inv: the matrix is singular.", Assert.Throws<ArgumentException>(() => ND.Linalg.Inv(ND.Ones([2, 2]))).Message);

    [Theory]
    [Trait("Category", "Kernels")]
    [InlineData(3)]
    [InlineData(19)]
    [InlineData(71)]
    public void FactorsMultiplyBackToTheMatrix(int n)
    {
        NDarray a = ND.Sin(ND.Square(ND.Arange(n * n).AsType(DType.Float64))).Reshape(n, n), square = a.MatMul(a.Transpose()) + ND.Eye(n);
        var (q, r) = ND.Linalg.Qr(a);
        var (u, s, vh) = ND.Linalg.Svd(a);
        var (values, vectors) = ND.Linalg.Eigh(square);
        NDarray lower = ND.Linalg.Cholesky(square);
        AssertNear(a, q.MatMul(r));
        AssertNear(a, (u * s).MatMul(vh));
        AssertNear(a, square.MatMul(ND.Linalg.Solve(square, a)));
        AssertNear(square, (vectors * values).MatMul(vectors.Transpose()));
        AssertNear(square, lower.MatMul(lower.Transpose()));

        static void AssertNear(NDarray expected, NDarray actual) => Assert.InRange((expected - actual).Abs().Max().Item(), 0, 1e-11);
    }
}
