namespace NDNet.Kernels;

/// <summary>The <see cref="MatrixRoutine"/>s for eigenvalues and singular values. They keep vectors as contiguous rows.</summary>
internal static unsafe class Spectra
{
    /// <summary>Results: the eigenvalues of the symmetric matrix that has the input's lower triangle, and optionally its vectors.</summary>
    public static void Eigh(ReadOnlySpan<MatrixView> results, ReadOnlySpan<MatrixView> inputs, MatrixScratch scratch)
    {
        int n = inputs[0].Rows;
        MatrixView a = scratch.Copy(inputs[0]), values = results[0], vectors = scratch.Identity(n, results.Length > 1 ? n : 0);
        for (int row = 0; row < n - 1; row++)
        {
            a.Row(row, row + 1).CopyFrom(inputs[0].Transposed.Row(row, row + 1));
        }

        double unit = Normalize(a);
        var band = new Band(values.Data, scratch.Take(n), n);
        Reflectors q = BandReduction.Tridiagonalize(a, band, ref scratch);
        band.FindEigenvalues(vectors);
        values.DivideBy(1 / unit);
        if (results.Length > 1)
        {
            q.Apply(vectors.From(0, 1), scratch);
            FixSigns(vectors, default);
            results[1].CopyFrom(vectors.Transposed);
        }
    }

    /// <summary>Results: U, the singular values and Vᵀ, whose shapes say whether U and V are square.</summary>
    public static void Svd(ReadOnlySpan<MatrixView> results, ReadOnlySpan<MatrixView> inputs, MatrixScratch scratch)
    {
        MatrixView left = scratch.Identity(results[0].Columns, results[0].Rows), right = results[2];
        right.SetIdentity();
        Decompose(inputs[0], results[1], left, right, scratch);
        FixSigns(right, left);
        results[0].CopyFrom(left.Transposed);
    }

    public static void SingularValues(ReadOnlySpan<MatrixView> results, ReadOnlySpan<MatrixView> inputs, MatrixScratch scratch)
    {
        MatrixView none = scratch.Take(results[0].Columns, 0);
        Decompose(inputs[0], results[0], none, none, scratch);
    }

    /// <summary>Inputs: the matrix, and the share of the largest singular value up to which the others count as zero.</summary>
    public static void PseudoInverse(ReadOnlySpan<MatrixView> results, ReadOnlySpan<MatrixView> inputs, MatrixScratch scratch)
    {
        MatrixView a = inputs[0];
        int count = Math.Min(a.Rows, a.Columns), rank = 0;
        MatrixView values = scratch.Take(1, count), left = scratch.Identity(count, a.Rows), right = scratch.Identity(count, a.Columns);
        Decompose(a, values, left, right, scratch);
        for (; rank < count && values[0, rank] > inputs[1][0, 0] * values[0, 0]; rank++)
        {
            right.Row(rank).DivideBy(values[0, rank]);
        }

        results[0].Clear();
        results[0].AddProduct(1, right.Top(rank).Transposed, left.Top(rank));
    }

    /// <summary>The vectors come in as rows of the identity, and have no columns if they are not wanted.</summary>
    private static void Decompose(in MatrixView a, in MatrixView values, in MatrixView left, in MatrixView right, MatrixScratch scratch)
    {
        if (values.Columns == 0)
        {
            return;
        }

        bool isTall = a.Rows >= a.Columns;
        MatrixView columns = scratch.Copy(isTall ? a.Transposed : a);
        double unit = Normalize(columns);
        DecomposeTall(columns, values, isTall ? left : right, isTall ? right : left, scratch);
        values.DivideBy(1 / unit);
    }

    /// <summary>The matrix is given by its columns, which are overwritten.</summary>
    private static void DecomposeTall(
        in MatrixView columns, in MatrixView values, in MatrixView left, in MatrixView right, MatrixScratch scratch)
    {
        int n = columns.Rows;
        bool hasVectors = right.Columns > 0;
        MatrixView corner = left.Block(0, 0, n, right.Columns);
        Reflectors q;
        if (columns.Columns >= 2L * n)
        {
            // QR is all matrix products, and leaves a far smaller matrix with the same singular values.
            MatrixView r = scratch.Take(n, n);
            q = Reflectors.Factor(columns, r, ref scratch);
            DecomposeTall(scratch.Copy(r.Transposed), values, corner, right, scratch);
        }
        else
        {
            var band = new Band(values.Data, scratch.Take(n), n);
            (q, Reflectors p) = BandReduction.Bidiagonalize(columns, band, ref scratch);
            band.FindSingularValues(corner, right);
            if (hasVectors)
            {
                p.Apply(right.From(0, 1), scratch);
            }
        }

        if (hasVectors)
        {
            q.Apply(left, scratch);
        }
    }

    /// <summary>
    /// Divides by a power of two, which it returns. The largest element is then near 2²⁰⁰, where fourth powers do not overflow and
    /// the most room is left below.
    /// </summary>
    private static double Normalize(in MatrixView a)
    {
        double largest = a.LargestMagnitude();
        if (!double.IsFinite(largest))
        {
            throw Errors.LinAlg($"the matrix holds NaN or an infinity.");
        }

        double unit = largest == 0 ? 1 : Math.ScaleB(1, Math.Max(Math.ILogB(largest) - 200, -1000));
        a.DivideBy(unit);
        return unit;
    }

    /// <summary>Makes each vector's largest element positive, so that a small change to the matrix seldom turns one round.</summary>
    private static void FixSigns(in MatrixView vectors, in MatrixView partners)
    {
        for (int i = 0; i < vectors.Rows; i++)
        {
            if (vectors[i, VectorLoops.Largest(vectors.At(i), vectors.Columns)] < 0)
            {
                vectors.Row(i).DivideBy(-1);
                if (i < partners.Rows)
                {
                    partners.Row(i).DivideBy(-1);
                }
            }
        }
    }
}
