using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>The <see cref="MatrixRoutine"/>s that solve a square system, or find a determinant on the way to that.</summary>
internal static class LinearSystems
{
    public static void Solve(ReadOnlySpan<MatrixView> results, ReadOnlySpan<MatrixView> inputs, MatrixScratch scratch) =>
        SolveGeneral(results[0], inputs, scratch, refusesSingular: true);

    /// <summary>A singular matrix gives infinities and NaN.</summary>
    public static void SolveUnchecked(ReadOnlySpan<MatrixView> results, ReadOnlySpan<MatrixView> inputs, MatrixScratch scratch) =>
        SolveGeneral(results[0], inputs, scratch, refusesSingular: false);

    public static void SolveLower(ReadOnlySpan<MatrixView> results, ReadOnlySpan<MatrixView> inputs, MatrixScratch scratch) =>
        SolveTriangular(results[0], inputs, scratch, isLower: true);

    public static void SolveUpper(ReadOnlySpan<MatrixView> results, ReadOnlySpan<MatrixView> inputs, MatrixScratch scratch) =>
        SolveTriangular(results[0], inputs, scratch, isLower: false);

    public static void Determinant(ReadOnlySpan<MatrixView> results, ReadOnlySpan<MatrixView> inputs, MatrixScratch scratch)
    {
        var (fraction, exponent) = new LuFactors(inputs[0], ref scratch).Determinant();
        results[0][0, 0] = Math.ScaleB(fraction, int.CreateSaturating(exponent));
    }

    /// <summary>Results: the sign, and the logarithm of the magnitude.</summary>
    public static void LogDeterminant(ReadOnlySpan<MatrixView> results, ReadOnlySpan<MatrixView> inputs, MatrixScratch scratch)
    {
        var (fraction, exponent) = new LuFactors(inputs[0], ref scratch).Determinant();
        results[0][0, 0] = fraction > 0 ? 1 : fraction < 0 ? -1 : fraction;
        results[1][0, 0] = Math.Log(Math.Abs(fraction)) + exponent * Math.Log(2);
    }

    /// <summary>det(A)·A⁻ᵀ. The errors of the two factors cancel, so it is accurate however near A is to a singular matrix.</summary>
    [MethodImpl(Kernel.Hot)]
    public static void Cofactors(ReadOnlySpan<MatrixView> results, ReadOnlySpan<MatrixView> inputs, MatrixScratch scratch)
    {
        MatrixScratch own = scratch;
        var factors = new LuFactors(inputs[0], ref own);
        MatrixView inverse = own.Identity(inputs[0].Rows, inputs[0].Rows);
        factors.Solve(inverse);
        if (!double.IsFinite(inverse.LargestMagnitude()) && double.IsFinite(inputs[0].LargestMagnitude()))
        {
            CofactorsWithoutInverse(results[0], inputs, scratch);
            return;
        }

        var (fraction, exponent) = factors.Determinant();
        for (int row = 0; row < inverse.Rows; row++)
        {
            for (int column = 0; column < inverse.Rows; column++)
            {
                results[0][column, row] = Math.ScaleB(fraction * inverse[row, column], int.CreateSaturating(exponent));
            }
        }
    }

    /// <summary>From the SVD: det(U·Vᵀ)·U·Γ·Vᵀ, where Γ has for each singular value the product of the others.</summary>
    private static void CofactorsWithoutInverse(in MatrixView result, ReadOnlySpan<MatrixView> inputs, MatrixScratch scratch)
    {
        int n = result.Rows;
        MatrixView u = scratch.Take(n, n), values = scratch.Take(1, n), vh = scratch.Take(n, n);
        Spectra.Svd([u, values, vh], inputs, scratch);
        result.Clear();
        result.AddProduct(1, u, vh);
        double sign = Math.CopySign(1, new LuFactors(result, ref scratch).Determinant().Fraction);
        result.Clear();
        for (int i = 0; i < n; i++)
        {
            // From the smallest up, so that a zero comes before any overflow.
            double others = sign;
            for (int j = n - 1; j >= 0; j--)
            {
                others *= j == i ? 1 : values[0, j];
            }

            for (int column = 0; column < n; column++)
            {
                vh[i, column] *= others;
            }
        }

        result.AddProduct(1, u, vh);
    }

    private static void SolveGeneral(in MatrixView result, ReadOnlySpan<MatrixView> inputs, MatrixScratch scratch, bool refusesSingular)
    {
        var factors = new LuFactors(inputs[0], ref scratch);
        if (refusesSingular && factors.IsSingular)
        {
            throw Errors.LinAlg($"the matrix is singular.");
        }

        MatrixView x = scratch.Copy(inputs[1]);
        factors.Solve(x);
        result.CopyFrom(x);
    }

    private static void SolveTriangular(in MatrixView result, ReadOnlySpan<MatrixView> inputs, MatrixScratch scratch, bool isLower)
    {
        MatrixView x = scratch.Copy(inputs[1]);
        Triangular.Solve(inputs[0], x, isLower);
        result.CopyFrom(x);
    }
}
