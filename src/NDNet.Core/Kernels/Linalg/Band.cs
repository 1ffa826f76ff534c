using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// A symmetric tridiagonal matrix or an upper bidiagonal one, and the QR iteration with Wilkinson's shift that makes it diagonal.
/// Its rotations are applied to the rows of the matrices of vectors, which have no columns if only the values are wanted.
/// </summary>
internal readonly unsafe struct Band(double* diagonal, double* beside, int order)
{
    private const double Epsilon = 1.1102230246251565e-16;

    /// <summary>Two are usual.</summary>
    private const int MostSweepsPerValue = 60;

    public double* Diagonal { get; } = diagonal;

    /// <summary>Element i lies between those at i and i + 1 of the diagonal.</summary>
    public double* Beside { get; } = beside;

    /// <summary>As a tridiagonal matrix: leaves its eigenvalues on the diagonal, in ascending order.</summary>
    public void FindEigenvalues(in MatrixView vectors)
    {
        double floor = Floor();
        long sweeps = 0;
        for (int last = order - 1; NextBlock(ref last, out int first, floor); CountSweep(ref sweeps))
        {
            SweepTridiagonal(first, last, vectors);
        }

        Sort(1, vectors, vectors.Block(0, 0, order, 0));
    }

    /// <summary>As a bidiagonal matrix: leaves its singular values on the diagonal, in descending order.</summary>
    public void FindSingularValues(in MatrixView left, in MatrixView right)
    {
        double floor = Floor();
        long sweeps = 0;
        for (int last = order - 1; NextBlock(ref last, out int first, floor); CountSweep(ref sweeps))
        {
            int zero = first;
            while (zero <= last && Math.Abs(Diagonal[zero]) > floor)
            {
                zero++;
            }

            if (zero > last)
            {
                SweepBidiagonal(first, last, left, right);
            }
            else if (zero < last)
            {
                SplitAtZero(zero, last, left);
            }
            else
            {
                SplitAtZero(zero, first, right);
            }
        }

        for (int i = 0; i < order; i++)
        {
            right.Row(i).DivideBy(Math.CopySign(1, Diagonal[i]));
            Diagonal[i] = Math.Abs(Diagonal[i]);
        }

        Sort(-1, left, right);
    }

    /// <summary>The rotation that takes (x, z) to (r, 0).</summary>
    [MethodImpl(Kernel.Inline)]
    private static (double Cos, double Sin, double R) Givens(double x, double z)
    {
        double squares = x * x + z * z, r = squares > 1e-280 ? Math.Sqrt(squares) : double.Hypot(x, z);
        return r > 1e-290 ? (x / r, z / r, r) : (1, 0, x);
    }

    /// <summary>The eigenvalue of [[a, b], [b, c]] that is nearer to c.</summary>
    private static double Shift(double a, double b, double c)
    {
        double half = (a - c) / 2;
        return c - b * (b / (half + Math.CopySign(double.Hypot(half, b), half)));
    }

    private static void Rotate(in MatrixView vectors, int first, int second, double cos, double sin) =>
        VectorLoops.Rotate(vectors.At(first), vectors.At(second), cos, sin, vectors.Columns);

    /// <summary>Elements below this count as zero, even beside others as small.</summary>
    private double Floor() => Epsilon * Epsilon * Math.Max(
        new MatrixView(Diagonal, 1, order, 0).LargestMagnitude(), new MatrixView(Beside, 1, order - 1, 0).LargestMagnitude());

    private void CountSweep(ref long sweeps)
    {
        sweeps++;
        if (sweeps > (long)MostSweepsPerValue * order)
        {
            throw Errors.LinAlg($"the QR iteration did not converge in {sweeps - 1} sweeps.");
        }
    }

    /// <summary>Finds the last block that does not fall apart into smaller ones. False once the matrix is diagonal.</summary>
    [MethodImpl(Kernel.Hot)]
    private bool NextBlock(ref int last, out int first, double floor)
    {
        for (first = last; first > 0; first--)
        {
            if (Math.Abs(Beside[first - 1]) <= Math.Max(floor, Epsilon * (Math.Abs(Diagonal[first - 1]) + Math.Abs(Diagonal[first]))))
            {
                Beside[first - 1] = 0;
                if (first < last)
                {
                    break;
                }

                last--;
            }
        }

        return first < last;
    }

    /// <summary>The first rotation makes a bulge z outside the band, and the others chase it off the end.</summary>
    [MethodImpl(Kernel.Hot)]
    private void SweepTridiagonal(int first, int last, in MatrixView vectors)
    {
        double* d = Diagonal, e = Beside;
        double x = d[first] - Shift(d[last - 1], e[last - 1], d[last]), z = e[first];
        for (int k = first; k < last; k++)
        {
            var (cos, sin, r) = Givens(x, z);
            if (k > first)
            {
                e[k - 1] = r;
            }

            double change = sin * (d[k + 1] - d[k]) + 2 * cos * e[k];
            d[k] += sin * change;
            d[k + 1] -= sin * change;
            x = cos * change - e[k];
            if (k + 1 < last)
            {
                z = sin * e[k + 1];
                e[k + 1] *= cos;
            }

            Rotate(vectors, k, k + 1, cos, sin);
        }

        e[last - 1] = x;
    }

    /// <summary>Golub and Kahan's step, which is one on Bᵀ·B without forming that.</summary>
    [MethodImpl(Kernel.Hot)]
    private void SweepBidiagonal(int first, int last, in MatrixView left, in MatrixView right)
    {
        double* d = Diagonal, e = Beside;
        double above = last - 1 > first ? e[last - 2] : 0;
        double shift = Shift(
            d[last - 1] * d[last - 1] + above * above, d[last - 1] * e[last - 1], d[last] * d[last] + e[last - 1] * e[last - 1]);
        double x = d[first] * d[first] - shift, z = d[first] * e[first];
        for (int k = first; k < last; k++)
        {
            var (cos, sin, r) = Givens(x, z);
            if (k > first)
            {
                e[k - 1] = r;
            }

            x = cos * d[k] + sin * e[k];
            e[k] = cos * e[k] - sin * d[k];
            z = sin * d[k + 1];
            d[k + 1] *= cos;
            Rotate(right, k, k + 1, cos, sin);

            (cos, sin, d[k]) = Givens(x, z);
            x = cos * e[k] + sin * d[k + 1];
            d[k + 1] = cos * d[k + 1] - sin * e[k];
            if (k + 1 < last)
            {
                z = sin * e[k + 1];
                e[k + 1] *= cos;
            }

            Rotate(left, k, k + 1, cos, sin);
        }

        e[last - 1] = x;
    }

    /// <summary>A zero on the diagonal stops a sweep. This rotates the element next to it away, towards one end of the block.</summary>
    private void SplitAtZero(int zero, int end, in MatrixView vectors)
    {
        int step = Math.Sign(end - zero);
        double* onward = step > 0 ? Beside : Beside - 1;
        double bulge = onward[zero];
        Diagonal[zero] = 0;
        onward[zero] = 0;
        for (int j = zero + step; j != end + step; j += step)
        {
            (double cos, double sin, Diagonal[j]) = Givens(Diagonal[j], bulge);
            if (j != end)
            {
                bulge = -sin * onward[j];
                onward[j] *= cos;
            }

            Rotate(vectors, j, zero, cos, sin);
        }
    }

    /// <summary>A selection sort, which moves each vector at most once.</summary>
    [MethodImpl(Kernel.Hot)]
    private void Sort(int direction, in MatrixView left, in MatrixView right)
    {
        for (int i = 0; i < order; i++)
        {
            int next = i;
            for (int j = i + 1; j < order; j++)
            {
                next = direction * Diagonal[j] < direction * Diagonal[next] ? j : next;
            }

            (Diagonal[i], Diagonal[next]) = (Diagonal[next], Diagonal[i]);
            left.SwapRows(i, next);
            right.SwapRows(i, next);
        }
    }
}
