using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// An orthogonal matrix as a product of Householder reflections, Q = H₀·H₁⋯ with Hⱼ = I − τⱼ·vⱼ·vⱼᵀ. Row j of
/// <paramref name="vectors"/> holds vⱼ from the diagonal on, where it is 1. What lies before that is not read.
/// </summary>
internal readonly unsafe struct Reflectors(MatrixView vectors, double* tau)
{
    /// <summary>How many reflections are applied together, as matrix products.</summary>
    public const int BlockSize = 32;

    /// <summary>With fewer reflections or vectors than this, they are applied one by one.</summary>
    private const int Few = 8;

    /// <summary>Turns x into the v whose reflection takes x to (β, 0, 0, …), and returns β. The signs are LAPACK's.</summary>
    public static double Make(in MatrixView x, double* tau)
    {
        double* head = x.Data, tail = head + 1;
        int count = x.Columns - 1;
        double squares = VectorLoops.Dot(head, head, x.Columns), unit = 1;
        if (!new Span<double>(tail, count).ContainsAnyExcept(0))
        {
            double kept = *head;
            *head = 1;
            *tau = 0;
            return kept;
        }

        if (squares is < 1e-200 or > 1e300)
        {
            // The squares have lost digits or overflowed. Only β depends on the scale.
            unit = Math.ScaleB(1, squares < 1 ? -600 : 600);
            x.DivideBy(unit);
            squares = VectorLoops.Dot(head, head, x.Columns);
        }

        double beta = -Math.CopySign(Math.Sqrt(squares), *head);
        *tau = (beta - *head) / beta;
        VectorLoops.Divide(tail, *head - beta, count);
        *head = 1;
        return beta * unit;
    }

    /// <summary>Factors aᵀ = Q·R. The reflections take a's place, and <paramref name="r"/> has at least as many rows as they are.</summary>
    public static Reflectors Factor(in MatrixView a, in MatrixView r, ref MatrixScratch scratch)
    {
        int count = Math.Min(a.Rows, a.Columns);
        double* tau = scratch.Take(count), diagonal = scratch.Take(count);
        FactorRows(a, count, tau, diagonal, scratch);
        r.Top(count).CopyFrom(a.Transposed.Top(count));
        r.ClearBelowDiagonal();
        for (int i = 0; i < count; i++)
        {
            r[i, i] = diagonal[i];
        }

        return new(a.Top(count), tau);
    }

    /// <summary>Results: Q and R, whose shapes say whether Q is square.</summary>
    public static void Qr(ReadOnlySpan<MatrixView> results, ReadOnlySpan<MatrixView> inputs, MatrixScratch scratch)
    {
        Reflectors q = Factor(scratch.Copy(inputs[0].Transposed), results[1], ref scratch);
        MatrixView columns = scratch.Identity(results[0].Columns, results[0].Rows);
        q.Apply(columns, scratch, isIdentity: true);
        results[0].CopyFrom(columns.Transposed);
    }

    /// <summary>Replaces each row x with Q·x. Of the identity's rows, a reflection leaves those before its own alone.</summary>
    public void Apply(in MatrixView rows, MatrixScratch scratch, bool isIdentity = false)
    {
        for (int end = vectors.Rows; end > 0; end -= BlockSize)
        {
            int first = Math.Max(end - BlockSize, 0);
            new Reflectors(vectors.From(first, first).Top(end - first), tau + first)
                .ApplyBlock(rows.From(isIdentity ? first : 0, first), transposed: false, scratch);
        }
    }

    /// <summary>Makes the reflections of the first rows a block at a time, each block in the same way from smaller ones.</summary>
    private static void FactorRows(in MatrixView a, int count, double* tau, double* diagonal, MatrixScratch scratch)
    {
        int step = count > BlockSize ? BlockSize : count > Few ? Few : 1;
        for (int first = 0; first < count; first += step)
        {
            MatrixView block = a.From(first, first).Top(Math.Min(step, count - first));
            if (step == 1)
            {
                diagonal[first] = Make(block, tau + first);
            }
            else
            {
                FactorRows(block, block.Rows, tau + first, diagonal + first, scratch);
            }

            new Reflectors(block, tau + first).ApplyBlock(a.From(first + block.Rows, first), transposed: true, scratch);
        }
    }

    /// <summary>
    /// Together the reflections subtract Σ yⱼ·vⱼ from x, where yⱼ / τⱼ + Σ (vⱼ·vᵢ)·yᵢ = vⱼ·x, summed over the reflections i that come
    /// before j. So y solves a triangular system in the vectors' Gram matrix.
    /// </summary>
    private void ApplyBlock(in MatrixView rows, bool transposed, MatrixScratch scratch)
    {
        int count = vectors.Rows;
        if (count < Few || rows.Rows < 2 * Few)
        {
            ApplyOneByOne(rows, transposed);
            return;
        }

        MatrixView v = scratch.Copy(vectors), gram = scratch.Zeros(count, count), y = scratch.Zeros(count, rows.Rows);
        v.ClearBelowDiagonal();
        gram.AddProduct(1, v, v.Transposed);
        for (int j = 0; j < count; j++)
        {
            gram[j, j] = 1 / tau[j];
        }

        y.AddProduct(1, v, rows.Transposed);
        Triangular.Solve(gram, y, isLower: transposed);
        rows.AddProduct(-1, y.Transposed, v);
    }

    [MethodImpl(Kernel.Hot)]
    private void ApplyOneByOne(in MatrixView rows, bool transposed)
    {
        for (int step = 0; step < vectors.Rows; step++)
        {
            int j = transposed ? step : vectors.Rows - 1 - step, length = rows.Columns - j;
            for (int row = 0; row < rows.Rows && tau[j] != 0; row++)
            {
                double* x = rows.At(row, j), v = vectors.At(j, j);
                VectorLoops.AddMultiple(x, -tau[j] * VectorLoops.Dot(v, x, length), v, length);
            }
        }
    }
}
