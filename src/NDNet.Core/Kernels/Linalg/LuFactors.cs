using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>P·A = L·U of a square matrix, with partial pivoting. It halves the columns, so that most work is matrix products.</summary>
internal readonly unsafe struct LuFactors
{
    /// <summary>U, and below the diagonal L.</summary>
    private readonly MatrixView _factors;

    /// <summary>For each step, the row that was swapped with the step's own.</summary>
    private readonly int* _pivots;

    public LuFactors(in MatrixView a, ref MatrixScratch scratch)
    {
        _factors = scratch.Copy(a);
        _pivots = (int*)scratch.Take(a.Rows);
        FactorColumns(0, a.Rows, scratch);
    }

    public bool IsSingular
    {
        get
        {
            bool hasZero = false;
            for (int i = 0; i < _factors.Rows; i++)
            {
                hasZero |= _factors[i, i] == 0;
            }

            return hasZero;
        }
    }

    /// <summary>The determinant is Fraction·2^Exponent. Kept apart, no partial product overflows.</summary>
    public (double Fraction, long Exponent) Determinant()
    {
        double fraction = 1;
        long exponent = 0;
        for (int i = 0; i < _factors.Rows; i++)
        {
            double pivot = _pivots[i] == i ? _factors[i, i] : -_factors[i, i];
            fraction = WithoutExponent(fraction * WithoutExponent(pivot, ref exponent), ref exponent);
        }

        return (fraction == 0 ? 0 : fraction, exponent);

        static double WithoutExponent(double x, ref long total)
        {
            int own = Math.Abs(x) is (> 0 and < 1e-100) or (> 1e100 and <= double.MaxValue) ? Math.ILogB(x) : 0;
            total += own;
            return own == 0 ? x : Math.ScaleB(x, -own);
        }
    }

    /// <summary>Replaces b with A⁻¹·b.</summary>
    public void Solve(in MatrixView b)
    {
        for (int row = 0; row < b.Rows; row++)
        {
            b.SwapRows(row, _pivots[row]);
        }

        Triangular.Solve(_factors, b, isLower: true, hasUnitDiagonal: true);
        Triangular.Solve(_factors, b, isLower: false);
    }

    /// <summary>The columns before <paramref name="first"/> have been subtracted from these already.</summary>
    [MethodImpl(Kernel.Hot)]
    private void FactorColumns(int first, int count, MatrixScratch scratch)
    {
        MatrixView a = _factors.Block(first, first, _factors.Rows - first, count);
        if (count <= Triangular.Leaf)
        {
            MatrixView panel = scratch.Copy(a.Transposed);
            FactorPanel(panel, first);
            a.CopyFrom(panel.Transposed);
            return;
        }

        int half = Triangular.FirstHalf(count);
        FactorColumns(first, half, scratch);
        MatrixView upper = a.From(0, half).Top(half);
        Triangular.Solve(a.Block(0, 0, half, half), upper, isLower: true, hasUnitDiagonal: true);
        a.From(half, half).AddProduct(-1, a.Block(half, 0, a.Rows - half, half), upper);
        FactorColumns(first + half, count - half, scratch);
    }

    /// <summary>The panel's rows are a few columns of the matrix, whose own rows are swapped along the way.</summary>
    [MethodImpl(Kernel.Hot)]
    private void FactorPanel(in MatrixView panel, int first)
    {
        for (int j = 0; j < panel.Rows; j++)
        {
            double* column = panel.At(j);
            for (int k = 0; k < j; k++)
            {
                for (int i = k + 1; i < j; i++)
                {
                    column[i] = double.MultiplyAddEstimate(-column[k], panel[k, i], column[i]);
                }
            }

            VectorLoops.AddRows(column + j, -1, column, 1, panel.From(0, j).Top(j));
            int pivot = j + VectorLoops.Largest(column + j, panel.Columns - j);
            _pivots[first + j] = first + pivot;
            _factors.SwapRows(first + j, first + pivot);
            for (int k = 0; k < panel.Rows; k++)
            {
                (panel[k, j], panel[k, pivot]) = (panel[k, pivot], panel[k, j]);
            }

            if (column[j] != 0)
            {
                VectorLoops.Divide(column + j + 1, column[j], panel.Columns - j - 1);
            }
        }
    }
}
