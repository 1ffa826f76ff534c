using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// Reflects a matrix from both sides until it is tridiagonal or bidiagonal. Each step changes the rest of the matrix by two outer
/// products. Those are collected, and subtracted a block at a time as one matrix product.
/// </summary>
internal static unsafe class BandReduction
{
    /// <summary>A = Q·T·Qᵀ for a symmetric, non-empty A. Q, which takes its place, acts on all coordinates but the first.</summary>
    [MethodImpl(Kernel.Hot)]
    public static Reflectors Tridiagonalize(in MatrixView a, in Band band, ref MatrixScratch scratch)
    {
        int n = a.Rows;
        double* tau = scratch.Take(n);
        MatrixScratch own = scratch;
        var pending = new PendingUpdates(a, ref own);
        for (int i = 0; i < n - 1; i++)
        {
            pending.From(i, i).ReadFirstRow(a.Row(i, i));
            MatrixView v = a.Row(i, i + 1), w = pending.NextRight(i + 1);
            band.Diagonal[i] = a[i, i];
            band.Beside[i] = Reflectors.Make(v, tau + i);

            // H·A·H = A − v·wᵀ − w·vᵀ
            pending.From(i + 1, i + 1).Multiply(w, tau[i], v, own);
            VectorLoops.AddMultiple(w.Data, -tau[i] / 2 * VectorLoops.Dot(w.Data, v.Data, v.Columns), v.Data, v.Columns);
            pending.NextLeft(i + 1).CopyFrom(v);
            pending.Keep(i + 1);
            pending.NextLeft(i + 1).CopyFrom(w);
            pending.NextRight(i + 1).CopyFrom(v);
            pending.Keep(i + 1);
        }

        pending.From(n - 1, n - 1).ReadFirstRow(new(band.Diagonal + n - 1, 1, 1, 1));
        return new(a.From(0, 1).Top(n - 1), tau);
    }

    /// <summary>
    /// aᵀ = Q·B·Pᵀ with B upper bidiagonal, for a matrix that is not empty and has no more rows than columns. Q takes its place, and P
    /// acts on all coordinates but the first.
    /// </summary>
    [MethodImpl(Kernel.Hot)]
    public static (Reflectors Q, Reflectors P) Bidiagonalize(in MatrixView a, in Band band, ref MatrixScratch scratch)
    {
        int n = a.Rows;
        double* tauQ = scratch.Take(n), tauP = scratch.Take(n);
        MatrixView p = scratch.Take(n - 1, n - 1);
        MatrixScratch own = scratch;
        var pending = new PendingUpdates(a, ref own);
        for (int i = 0; ; i++)
        {
            MatrixView v = a.Row(i, i);
            pending.From(i, i).ReadFirstRow(v);
            band.Diagonal[i] = Reflectors.Make(v, tauQ + i);
            if (i == n - 1)
            {
                return (new(a, tauQ), new(p, tauP));
            }

            pending.From(i + 1, i).Transposed.Multiply(pending.NextLeft(i + 1), tauQ[i], v, own);
            pending.NextRight(i).CopyFrom(v);
            pending.Keep(i + 1);

            MatrixView u = p.Row(i, i);
            pending.From(i + 1, i).Transposed.ReadFirstRow(u);
            band.Beside[i] = Reflectors.Make(u, tauP + i);
            pending.From(i + 1, i + 1).Multiply(pending.NextRight(i + 1), tauP[i], u, own);
            pending.NextLeft(i + 1).CopyFrom(u);
            pending.Keep(i + 1);
        }
    }

    /// <summary>A matrix, and the outer products that have yet to be subtracted from it.</summary>
    private struct PendingUpdates
    {
        private readonly MatrixView _matrix, _left, _right;
        private int _count;

        public PendingUpdates(in MatrixView matrix, ref MatrixScratch scratch)
        {
            // An even number, so that the block is full only at the end of a step.
            int capacity = 2 * Math.Min(matrix.Rows, Reflectors.BlockSize / 2);
            _matrix = matrix;
            _left = scratch.Take(capacity, matrix.Rows);
            _right = scratch.Take(capacity, matrix.Columns);
        }

        public readonly Difference From(int row, int column) =>
            new(_matrix.From(row, column), _left.From(0, row).Top(_count), _right.From(0, column).Top(_count));

        /// <summary>Where the next product's first factor goes, from a row of the matrix on.</summary>
        public readonly MatrixView NextLeft(int row) => _left.Row(_count, row);

        public readonly MatrixView NextRight(int column) => _right.Row(_count, column);

        /// <summary>Counts the next product in. A full block is subtracted from the rows and columns that are still to come.</summary>
        public void Keep(int next)
        {
            _count++;
            if (_count == _left.Rows)
            {
                From(next, next).Subtract();
                _count = 0;
            }
        }
    }

    /// <summary>a − leftᵀ·right, without forming it.</summary>
    private readonly struct Difference(MatrixView a, MatrixView left, MatrixView right)
    {
        public Difference Transposed => new(a.Transposed, right, left);

        public void Subtract() => a.AddProduct(-1, left.Transposed, right);

        public void ReadFirstRow(in MatrixView row)
        {
            row.CopyFrom(a.Row(0));
            row.AddProduct(-1, left.Transposed.Row(0), right);
        }

        /// <summary>Sets a row to α·v·this.</summary>
        public void Multiply(in MatrixView row, double alpha, in MatrixView v, MatrixScratch scratch)
        {
            MatrixView weights = scratch.Zeros(1, left.Rows);
            weights.AddProduct(1, v, left.Transposed);
            row.Clear();
            row.AddProduct(alpha, v, a);
            row.AddProduct(-alpha, weights, right);
        }
    }
}
