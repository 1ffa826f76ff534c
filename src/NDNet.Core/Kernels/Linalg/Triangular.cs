using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>Triangular systems and Cholesky's factorization. Both halve their rows, so that most of the work is matrix products.</summary>
internal static unsafe class Triangular
{
    /// <summary>This many rows or columns are worked through one by one.</summary>
    public const int Leaf = 16;

    /// <summary>About half, in whole leaves.</summary>
    public static int FirstHalf(int count) => (count / 2 + Leaf - 1) / Leaf * Leaf;

    /// <summary>Replaces b with t⁻¹·b. Only t's own triangle is read, and with a unit diagonal not that.</summary>
    [MethodImpl(Kernel.Hot)]
    public static void Solve(in MatrixView t, in MatrixView b, bool isLower, bool hasUnitDiagonal = false)
    {
        int n = t.Rows;
        if (n > Leaf)
        {
            int half = FirstHalf(n);
            var (first, firstCount, second, secondCount) = isLower ? (0, half, half, n - half) : (half, n - half, 0, half);
            MatrixView solved = b.From(first, 0).Top(firstCount), rest = b.From(second, 0).Top(secondCount);
            Solve(t.Block(first, first, firstCount, firstCount), solved, isLower, hasUnitDiagonal);
            rest.AddProduct(-1, t.Block(second, first, secondCount, firstCount), solved);
            Solve(t.Block(second, second, secondCount, secondCount), rest, isLower, hasUnitDiagonal);
            return;
        }

        for (int done = 0; done < n; done++)
        {
            var (row, known) = isLower ? (done, 0) : (n - 1 - done, n - done);
            VectorLoops.AddRows(b.At(row), -1, t.At(row, known), t.ColumnStride, b.Block(known, 0, done, b.Columns));
            if (!hasUnitDiagonal)
            {
                VectorLoops.Divide(b.At(row), t[row, row], b.Columns);
            }
        }
    }

    /// <summary>Gives the lower L for which L·Lᵀ has the input's lower triangle. It works on Lᵀ, whose rows are contiguous.</summary>
    public static void Cholesky(ReadOnlySpan<MatrixView> results, ReadOnlySpan<MatrixView> inputs, MatrixScratch scratch)
    {
        MatrixView upper = scratch.Copy(inputs[0].Transposed);
        FactorRows(upper, 0, upper.Rows);
        upper.ClearBelowDiagonal();
        results[0].CopyFrom(upper.Transposed);
    }

    /// <summary>The rows above <paramref name="first"/> have been subtracted from these already.</summary>
    [MethodImpl(Kernel.Hot)]
    private static void FactorRows(in MatrixView a, int first, int count)
    {
        if (count > Leaf)
        {
            int half = FirstHalf(count), middle = first + half;
            FactorRows(a, first, half);
            MatrixView above = a.From(first, middle).Top(half);
            a.From(middle, middle).Top(count - half).AddProduct(-1, above.Transposed.Top(count - half), above);
            FactorRows(a, middle, count - half);
            return;
        }

        for (int row = first; row < first + count; row++)
        {
            VectorLoops.AddRows(a.At(row, row), -1, a.At(first, row), a.RowStride, a.From(first, row).Top(row - first));
            double pivot = a[row, row];
            if (pivot is not > 0)
            {
                throw Errors.LinAlg($"the matrix is not positive definite: the pivot of row {row} is {pivot}.");
            }

            a[row, row] = Math.Sqrt(pivot);
            VectorLoops.Divide(a.At(row, row + 1), a[row, row], a.Columns - row - 1);
        }
    }
}
