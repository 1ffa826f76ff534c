using NDNet.Ops;
using NDNet.Storage;

namespace NDNet;

public static partial class ND
{
    public static partial class Linalg
    {
        /// <summary>
        /// (Σ |x|^ord)^(1/ord) along some axes, without overflow on the way. ±∞ gives the largest or the smallest magnitude, and 0
        /// counts the elements that are not zero. Where the norm is zero, so is its gradient.
        /// </summary>
        public static NDarray VectorNorm(NDarray x, AxisList axis = default, bool keepDims = false, double ord = 2) =>
            Named("vector_norm", () =>
        {
            x = Floats(x);
            return ord switch
            {
                2 => NDarray.Apply(NormOps.L2Norm, Along(axis, keepDims), x.Value),
                1 => x.Abs().Sum(axis, keepDims),
                0 => x.CountNonzero(axis, keepDims).AsType(x.DType),
                double.PositiveInfinity or double.NegativeInfinity => Extreme(x.Abs(), axis, keepDims, ord),
                double.NaN => throw Errors.Value($"ord must not be NaN."),
                _ => PNorm(x.Abs(), axis, keepDims, ord),
            };
        });

        /// <summary>A norm of each matrix; by default, Frobenius's.</summary>
        public static NDarray MatrixNorm(NDarray x, MatrixNormKind kind = MatrixNormKind.Frobenius, bool keepDims = false) =>
            Named("matrix_norm", () => Norm(x, kind, MatrixAxes(x), keepDims));

        /// <summary>A norm of each matrix.</summary>
        /// <param name="x">The matrices.</param>
        /// <param name="ord">
        /// 1 is the largest sum of magnitudes in a column, ∞ that in a row, and 2 the largest singular value. Their negatives give the
        /// smallest.
        /// </param>
        /// <param name="keepDims">Whether the last two axes stay, with length 1.</param>
        public static NDarray MatrixNorm(NDarray x, double ord, bool keepDims = false) =>
            Named("matrix_norm", () => Norm(x, ord, MatrixAxes(x), keepDims));

        /// <summary>
        /// NumPy's norm: <see cref="VectorNorm"/> along one axis, or <see cref="MatrixNorm(NDarray, double, bool)"/> along two. Without
        /// an order, it is the root of the sum of squares along any axes.
        /// </summary>
        public static NDarray Norm(NDarray x, double? ord = null, AxisList axis = default, bool keepDims = false) => Named("norm", () =>
        {
            x = Floats(x);
            if (ord is not { } order || (axis.Items?.Length ?? x.Rank) == 1)
            {
                return VectorNorm(x, axis, keepDims, ord ?? 2);
            }

            return OfMatrices(x, axis, keepDims, matrices => Extreme(
                Math.Abs(order) switch
                {
                    1 => matrices.Abs().Sum(-2),
                    2 => SvdVals(matrices),
                    double.PositiveInfinity => matrices.Abs().Sum(-1),
                    _ => throw Errors.Value($"a matrix has norms of order ±1, ±2 and ±inf, and 'fro' and 'nuc'; got {order}."),
                },
                -1, keepDims: false, order));
        });

        /// <summary>A norm of the matrices along two axes.</summary>
        public static NDarray Norm(NDarray x, MatrixNormKind kind, AxisList axis = default, bool keepDims = false) =>
            Named("norm", () => OfMatrices(Floats(x), axis, keepDims, matrices => kind switch
            {
                MatrixNormKind.Frobenius => VectorNorm(matrices, [-2, -1]),
                MatrixNormKind.Nuclear => SvdVals(matrices).Sum(-1),
                _ => throw Errors.Value($"{kind} is not a kind of norm."),
            }));

        private static AxisList MatrixAxes(NDarray x)
        {
            RequireMatrices(x);
            return [-2, -1];
        }

        private static NDarray OfMatrices(NDarray x, AxisList axis, bool keepDims, Func<NDarray, NDarray> norm)
        {
            int[] axes = Resolved(axis.Items ?? Axes.Range(x.Rank), x);
            Require(axes.Length == 2, $"this norm cannot be taken over {axes.Length} axes of shape {x.Shape}. A matrix norm takes two.");
            NDarray result = norm(x.MoveAxis(axes, [-2, -1]));
            return keepDims ? result.ExpandDims(axes) : result;
        }

        /// <summary>The smallest of some magnitudes for a negative order, and else the largest, which is 0 if there are none.</summary>
        private static NDarray Extreme(NDarray magnitudes, AxisList axis, bool keepDims, double ord)
        {
            if (ord < 0)
            {
                return magnitudes.Min(axis, keepDims);
            }

            // A saved model cannot branch on a length, so every row gets a zero to start from.
            var reduction = new ReductionAxes(magnitudes.Shape, Along(axis, keepDims));
            NDarray rows = AsRows(magnitudes, reduction.Axes);
            NDarray largest = rows.Pad([.. Enumerable.Repeat((0, 0), rows.Rank - 1), (0, 1)]).Max(-1);
            return keepDims ? largest.ExpandDims(reduction.Axes) : largest;
        }

        /// <summary>Divides by the magnitude with the largest power. Zeros skip each power, whose slope there may be infinite.</summary>
        private static NDarray PNorm(NDarray magnitudes, AxisList axis, bool keepDims, double ord)
        {
            NDarray scale = Extreme(magnitudes.Detach(), axis, keepDims: true, ord);
            scale = Where(LogicalAnd(IsFinite(scale), Greater(scale, 0)), scale, 1);
            NDarray norm = Power(Power(magnitudes / scale, ord).Sum(axis, keepDims: true), 1 / ord) * scale;
            return keepDims ? norm : norm.Squeeze(axis.Items ?? Axes.Range(norm.Rank));

            static NDarray Power(NDarray x, double exponent)
            {
                NDarray isZero = Equal(x, 0);
                return Where(isZero, Math.Pow(0, exponent), Pow(Where(isZero, 1, x), exponent));
            }
        }
    }
}
