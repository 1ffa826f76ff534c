namespace NDNet.Ops;

/// <summary>
/// The gradients of <see cref="LinalgOps"/>. As in PyTorch, an op that reads one triangle of a symmetric matrix gives a symmetric
/// gradient, and that of eigenvectors or singular vectors is not finite where two of their values are equal.
/// </summary>
internal static class LinalgGradients
{
    public static void Solve(Backward b) => GiveSolution(b, LinalgOps.SolveUnchecked, gradient => gradient);

    public static void SolveTriangular(Backward b, bool isLower) =>
        GiveSolution(b, isLower ? LinalgOps.SolveUpper : LinalgOps.SolveLower, isLower ? Lower : Upper);

    public static void Det(Backward b) => b.Give(0, () => AsMatrices(b.Grad) * b.X.Apply(LinalgOps.Cofactors));

    public static void SlogDet(Backward b) => b.Give(0, () => b.GradOf(1) is { } g
        ? AsMatrices(g) * b.X.Transposed().Apply(LinalgOps.SolveUnchecked, Diagonal(b.X).AsType(g.DType))
        : b.X.Constant(0).BroadcastTo(b.X.Shape));

    /// <summary>With C = det(A)·A⁻ᵀ: A⁻ᵀ·(⟨G, C⟩·I − Gᵀ·C).</summary>
    public static void Cofactors(Backward b) => b.Give(0, () => b.X.Transposed().Apply(
        LinalgOps.Solve, (b.Grad * b.Y).Sum([-2, -1], keepDims: true).Where(Diagonal(b.X)) - b.Grad.Transposed().MatMul(b.Y)));

    /// <summary>L⁻ᵀ·Φ·L⁻¹, where Φ is half the symmetric matrix that has the lower triangle of Lᵀ·G.</summary>
    public static void Cholesky(Backward b) => b.Give(0, () =>
    {
        Term upper = b.Y.Transposed(), phi = MirrorLower(upper.MatMul(b.Grad)) * 0.5;
        return upper.Apply(LinalgOps.SolveUpper, upper.Apply(LinalgOps.SolveUpper, phi).Transposed());
    });

    public static void Qr(Backward b) => b.Give(0, () =>
    {
        var (rows, columns) = (b.Inputs[0].Shape[^2], b.Inputs[0].Shape[^1]);
        if (rows > columns && b.Attributes.Flag("complete"))
        {
            throw Errors.State($"qr has no gradient in mode 'complete' with more rows than columns. Use mode 'reduced'.");
        }

        Term q = b.Output(0), r = b.Output(1), gradQ = OrZeros(b, 0), gradR = OrZeros(b, 1);
        Term m = r.MatMul(gradR.Transposed()) - gradQ.Transposed().MatMul(q);
        if (rows >= columns)
        {
            return OverTransposed(gradQ + q.MatMul(MirrorLower(m)), r);
        }

        // Q depends on the first columns alone.
        Term first = OverTransposed(q.MatMul(Lower(m - m.Transposed())), Head(r, -1, rows));
        return q.MatMul(gradR) + first.Apply(SlicingOps.SliceBackward, SliceOp.Of(-1, 0, rows).With("shape", b.Inputs[0].Shape));

        static Term OverTransposed(Term x, Term upper) => upper.Apply(LinalgOps.SolveUpper, x.Transposed()).Transposed();
    });

    public static void Eigh(Backward b) => b.Give(0, () =>
    {
        Term values = b.Output(0), v = b.Output(1), inner = AsRows(OrZeros(b, 0)).Where(Diagonal(v));
        if (b.GradOf(1) is { } g)
        {
            inner += OffDiagonalQuotient(Skew(v.Transposed().MatMul(g)) * 0.5, AsRows(values) - AsColumns(values));
        }

        return v.MatMul(inner).MatMul(v.Transposed());
    });

    public static void EigValsh(Backward b) => b.Give(0, () =>
    {
        Term v = b.X.ApplyAll(LinalgOps.Eigh, Attributes.None)[1];
        return (v * AsRows(b.Grad)).MatMul(v.Transposed());
    });

    /// <summary>The vectors that only complete a square U or V get no gradient.</summary>
    public static void Svd(Backward b) => b.Give(0, () =>
    {
        Term s = b.Output(1), across = AsRows(s), down = AsColumns(s);
        int count = s.Shape[^1];
        Term u = Head(b.Output(0), -1, count), v = Head(b.Output(2), -2, count).Transposed();
        Term total = (u * AsRows(OrZeros(b, 1))).MatMul(v.Transposed());
        total = b.GradOf(0) is { } gradU ? total + ThroughVectors(u, v, Head(gradU, -1, count)) : total;
        return b.GradOf(2) is { } gradV ? total + ThroughVectors(v, u, Head(gradV, -2, count).Transposed()).Transposed() : total;

        Term ThroughVectors(Term own, Term other, Term g)
        {
            // The two quotients stand for one by a difference of squares, which could overflow.
            Term within = own.Transposed().MatMul(g);
            Term part = own.MatMul(OffDiagonalQuotient(Skew(within), across - down) * OffDiagonalQuotient(across, across + down));
            return (own.Shape[^2] > count ? part + (g - own.MatMul(within)) / across : part).MatMul(other.Transposed());
        }
    });

    public static void SvdVals(Backward b) => b.Give(0, () =>
    {
        Term[] factors = b.X.ApplyAll(LinalgOps.Svd, Attributes.None);
        return (factors[0] * AsRows(b.Grad)).MatMul(factors[2]);
    });

    /// <summary>Golub and Pereyra's formula, which holds while the rank stays the same, whatever singular values are equal.</summary>
    public static void PInv(Backward b)
    {
        b.Give(0, () => b.Inputs[0].Shape[^2] <= b.Inputs[0].Shape[^1]
            ? OfWide(b.X, b.Y, b.Grad)
            : OfWide(b.X.Transposed(), b.Y.Transposed(), b.Grad.Transposed()).Transposed());

        static Term OfWide(Term a, Term p, Term g)
        {
            Term k = g.Transposed().MatMul(p), spread = k.MatMul(p.Transposed());
            return spread - a.MatMul(p).MatMul(spread) - p.MatMul(k).Transposed()
                + p.Transposed().MatMul(p).MatMul(g.Transposed() - k.MatMul(a));
        }
    }

    /// <summary>For X = A⁻¹·B, B gets A⁻ᵀ·G, and the part of A that was read gets minus that times Xᵀ.</summary>
    private static void GiveSolution(Backward b, Op solveTransposed, Func<Term, Term> partRead)
    {
        Term gradB = b.X.Transposed().Apply(solveTransposed, b.Grad);
        b.Give(0, () => partRead(b.Inputs[0].Rank == 2
            ? MatMulOp.AsMatrix(-gradB.Transposed()).Transposed().MatMul(MatMulOp.AsMatrix(b.Y.Transposed()))
            : (-gradB).MatMul(b.Y.Transposed())));
        b.Give(1, () => gradB);
    }

    private static Term OrZeros(Backward b, int result) =>
        b.GradOf(result) ?? b.Output(result).Constant(0).Beside(b.Output(result)).BroadcastTo(b.Output(result).Shape);

    private static Term Head(Term x, int axis, int count) => x.Apply(SlicingOps.Slice, SliceOp.Of(axis, 0, count));

    private static Term AsMatrices(Term numbers) => numbers.Reshape([.. numbers.Shape, 1, 1]);

    private static Term AsRows(Term vectors) => vectors.Reshape([.. vectors.Shape[..^1], 1, vectors.Shape[^1]]);

    private static Term AsColumns(Term vectors) => vectors.Reshape([.. vectors.Shape, 1]);

    private static Term Skew(Term x) => x - x.Transposed();

    private static Term Lower(Term x) => x.Where(Compare(x, ComparisonOps.LessEqual));

    private static Term Upper(Term x) => x.Where(Compare(x, ComparisonOps.LessEqual).Transposed());

    private static Term MirrorLower(Term x) => Compare(x, ComparisonOps.LessEqual).Apply(ConversionOps.Where, x, x.Transposed());

    private static Term Diagonal(Term square) => Compare(square, ComparisonOps.Equal);

    /// <summary>The divisor's diagonal counts as ones.</summary>
    private static Term OffDiagonalQuotient(Term x, Term divisor) =>
        x / Diagonal(divisor).Apply(ConversionOps.Where, divisor.Constant(1), divisor);

    /// <summary>A mask of square matrices, which compares each column's number with each row's.</summary>
    private static Term Compare(Term square, Op comparison)
    {
        Term zero = square.Constant(0).AsType(DType.Int64).Beside(square);
        Term numbers = zero.Apply(CountingOps.Count, new Attributes(("shape", square.Shape[^1..])));
        return numbers.Apply(comparison, AsColumns(numbers));
    }
}
