using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet;

public static partial class ND
{
    /// <summary>
    /// Linear algebra on the matrices in the last two axes, with gradients. Bools and integers give float64. Factorizations are
    /// computed in float64, on the processor, and throw <see cref="ArgumentException"/> for a matrix that has none.
    /// </summary>
    public static partial class Linalg
    {
        /// <summary>The x for which a·x = b. A b of one axis is a vector; otherwise it holds matrices, which broadcast with a's.</summary>
        /// <exception cref="ArgumentException">A matrix is singular.</exception>
        public static NDarray Solve(NDarray a, NDarray b)
        {
            DType dtype = DTypes.Promote(Floats(a).DType, Floats(b).DType);
            bool isVector = b.Rank == 1;
            NDarray x = NDarray.Apply(LinalgOps.Solve, Attributes.None, Promotion.To(dtype, a, isVector ? b.ExpandDims(1) : b));
            return isVector ? x.Squeeze(-1) : x;
        }

        /// <summary>The inverse. To multiply by it, <see cref="Solve"/> is faster and more accurate.</summary>
        /// <exception cref="ArgumentException">A matrix is singular.</exception>
        public static NDarray Inv(NDarray x) => Named("inv", () => Solve(x, IdentityFor(Floats(x))));

        /// <summary>The determinant.</summary>
        public static NDarray Det(NDarray x) => Factor(LinalgOps.Det, x)[0];

        /// <summary>The determinant as a sign and the logarithm of its magnitude, which is −∞ for a singular matrix.</summary>
        public static (NDarray Sign, NDarray LogAbsDet) SlogDet(NDarray x)
        {
            NDarray[] parts = Factor(LinalgOps.SlogDet, x);
            return (parts[0], parts[1]);
        }

        /// <summary>The lower triangular L for which x = L·Lᵀ, or its transpose. Only the same triangle of x is read.</summary>
        /// <exception cref="ArgumentException">A matrix is not positive definite.</exception>
        public static NDarray Cholesky(NDarray x, bool upper = false) => Named(
            "cholesky", () => upper ? Cholesky(x.MatrixTranspose()).MatrixTranspose() : Factor(LinalgOps.Cholesky, x)[0]);

        /// <summary>x = Q·R, where Q has orthonormal columns and R is upper triangular.</summary>
        /// <param name="x">Matrices of m rows and n columns.</param>
        /// <param name="complete">Whether Q has m columns, and not min(m, n).</param>
        public static (NDarray Q, NDarray R) Qr(NDarray x, bool complete = false)
        {
            NDarray[] parts = Factor(LinalgOps.Qr, x, new(("complete", complete)));
            return (parts[0], parts[1]);
        }

        /// <summary>
        /// The eigenvalues of a symmetric matrix in ascending order, and its eigenvectors as columns, each with its largest element
        /// positive. Only the lower triangle is read.
        /// </summary>
        /// <exception cref="ArgumentException">A matrix is not finite.</exception>
        public static (NDarray Eigenvalues, NDarray Eigenvectors) Eigh(NDarray x)
        {
            NDarray[] parts = Factor(LinalgOps.Eigh, x);
            return (parts[0], parts[1]);
        }

        /// <summary>The eigenvalues that <see cref="Eigh"/> finds.</summary>
        public static NDarray EigValsh(NDarray x) => Factor(LinalgOps.EigValsh, x)[0];

        /// <summary>x = U·diag(S)·Vh, with S in descending order. Each row of Vh has its largest element positive.</summary>
        /// <param name="x">Matrices of m rows and n columns.</param>
        /// <param name="fullMatrices">Whether U and Vh are square. Otherwise they hold min(m, n) vectors.</param>
        /// <exception cref="ArgumentException">A matrix is not finite.</exception>
        public static (NDarray U, NDarray S, NDarray Vh) Svd(NDarray x, bool fullMatrices = true)
        {
            NDarray[] parts = Factor(LinalgOps.Svd, x, new(("full_matrices", fullMatrices)));
            return (parts[0], parts[1], parts[2]);
        }

        /// <summary>The singular values that <see cref="Svd"/> finds.</summary>
        public static NDarray SvdVals(NDarray x) => Factor(LinalgOps.SvdVals, x)[0];

        /// <summary>The Moore–Penrose inverse. Times b, it gives the shortest x that brings a·x nearest to b.</summary>
        /// <param name="x">Matrices of m rows and n columns.</param>
        /// <param name="rtol">
        /// Singular values up to this share of the largest count as zero: a number, or one for each matrix. By default it is
        /// max(m, n) times the dtype's epsilon. A trace cannot refuse one in an array that is negative or NaN, and takes it as 0.
        /// </param>
        public static NDarray PInv(NDarray x, NDarray? rtol = null) => Named("pinv", () =>
        {
            x = Floats(x);
            return NDarray.Apply(LinalgOps.PInv, Attributes.None, x.Value, Tolerance(x, rtol).ExpandDims([-2, -1]).Value);
        });

        /// <summary>How many singular values do not count as zero.</summary>
        /// <inheritdoc cref="PInv" path="/param"/>
        public static NDarray<long> MatrixRank(NDarray x, NDarray? rtol = null) => Named("matrix_rank", () =>
        {
            x = Floats(x).Detach();
            NDarray values = SvdVals(x);
            return Greater(values, values.At(Subscript.Ellipsis, ..1) * Tolerance(x, rtol).ExpandDims(-1)).CountNonzero(-1);
        });

        /// <summary>The product of n copies, by repeated squaring; for a negative n, of the inverse. Otherwise the dtype stays.</summary>
        public static NDarray MatrixPower(NDarray x, long n) => Named("matrix_power", () =>
        {
            _ = LinalgOps.Order(Promotion.Given(x).Shape);
            if (n is 0 or 1)
            {
                // Chosen from x, the identity has a gradient of zero, as in PyTorch.
                return Where(n == 0, IdentityFor(x), x);
            }

            NDarray square = n < 0 ? Inv(x) : x;
            NDarray? product = n % 2 == 0 ? null : square;
            for (long rest = n / 2; rest != 0; rest /= 2)
            {
                square = square.MatMul(square);
                if (rest % 2 != 0)
                {
                    product = product?.MatMul(square) ?? square;
                }
            }

            return product!;
        });

        /// <summary>A copy of each matrix's diagonal. Those above the main one have a positive offset.</summary>
        public static TArray Diagonal<TArray>(TArray x, int offset = 0)
            where TArray : NDarray => (TArray)Named("diagonal", () =>
        {
            RequireMatrices(x);
            NDarray corner = x.At(Subscript.Ellipsis, Subscript.Slice(Math.Max(-(long)offset, 0)), Math.Max(offset, 0)..);

            // Cutting the positions of one axis to the other's length finds the smaller without a branch on lengths.
            return DiagonalOf(corner, x.Rank - 2, x.Rank - 1, Arange(corner.Shape[^1]).At(..corner.Shape[^2]));
        });

        /// <summary>The sum of each matrix's <see cref="Diagonal"/>, in the dtype of a sum.</summary>
        public static NDarray Trace(NDarray x, int offset = 0, DType? dtype = null) =>
            Named("trace", () => Diagonal(x, offset).Sum(-1, dtype: dtype));

        /// <summary>The cross products of the vectors of 3 elements along one axis of each array. The other axes broadcast.</summary>
        public static NDarray Cross(NDarray a, NDarray b, int axis = -1) => Named("cross", () =>
        {
            NDarray[] p = Components(a), q = Components(b);
            return Stack([p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0]], axis);

            NDarray[] Components(NDarray x) => Promotion.Given(x).Shape[Axes.Resolve(axis, x.Rank)] == 3
                ? x.Unstack(axis)
                : throw Errors.Value($"axis {axis} must have length 3, got shapes {a.Shape} and {Promotion.Given(b).Shape}.");
        });

        private static NDarray Floats(NDarray x) => x.AsType(Promotion.Mean(Promotion.Given(x).DType));

        private static NDarray[] Factor(Op op, NDarray x, Attributes? attributes = null) =>
            System.Array.ConvertAll(Engine.Apply(op, attributes ?? Attributes.None, Floats(x).Value), NDarray.Of);

        private static void RequireMatrices(NDarray x) =>
            Require(Promotion.Given(x).Rank >= 2, $"expected a matrix or a stack of them, got shape {x.Shape}.");

        private static NDarray IdentityFor(NDarray x)
        {
            NDarray positions = Arange(LinalgOps.Order(x.Shape)).Beside(x);
            return Equal(positions.ExpandDims(1), positions).AsType(x.DType);
        }

        private static NDarray Tolerance(NDarray x, NDarray? rtol)
        {
            RequireMatrices(x);
            double epsilon = Math.ScaleB(1, x.DType == DType.Float32 ? -23 : -52);
            rtol ??= Maximum(Full([], x.Shape[^2], x.DType), Full([], x.Shape[^1], x.DType)) * epsilon;
            Require(
                rtol.Number is { } number ? number.Real >= 0 : Recorder.Current is not null || GreaterEqual(rtol, 0).All().Item(),
                $"rtol must be 0 or more.");
            rtol = rtol.AsType(x.DType).Detach().Beside(x);
            return Where(Greater(rtol, 0), rtol, 0);
        }
    }
}
