using NDNet.Kernels;

namespace NDNet.Ops;

internal static class LinalgOps
{
    public static readonly Op Solve = Solver("solve", LinearSystems.Solve, LinalgGradients.Solve, stored: true);

    public static readonly Op SolveUnchecked = Solver("solve_unchecked", LinearSystems.SolveUnchecked, LinalgGradients.Solve);

    public static readonly Op SolveLower = Solver(
        "solve_lower", LinearSystems.SolveLower, b => LinalgGradients.SolveTriangular(b, isLower: true));

    public static readonly Op SolveUpper = Solver(
        "solve_upper", LinearSystems.SolveUpper, b => LinalgGradients.SolveTriangular(b, isLower: false));

    public static readonly Op Det = new LinalgOp("det", LinearSystems.Determinant, (x, _) => Numbers(x[0], 1), LinalgGradients.Det);

    public static readonly Op SlogDet = new LinalgOp(
        "slogdet", LinearSystems.LogDeterminant, (x, _) => Numbers(x[0], 2), LinalgGradients.SlogDet, results: 2);

    public static readonly Op Cofactors = new LinalgOp(
        "cofactors", LinearSystems.Cofactors, SameSquare, LinalgGradients.Cofactors, spare: 3, stored: false);

    public static readonly Op Cholesky = new LinalgOp("cholesky", Triangular.Cholesky, SameSquare, LinalgGradients.Cholesky);

    /// <summary>Attribute: complete.</summary>
    public static readonly Op Qr = new LinalgOp("qr", Reflectors.Qr, QrShapes, LinalgGradients.Qr, results: 2);

    public static readonly Op Eigh = new LinalgOp(
        "eigh", Spectra.Eigh, (x, _) => [[Order(x[0])], x[0][^2..]], LinalgGradients.Eigh, results: 2);

    public static readonly Op EigValsh = new LinalgOp("eigvalsh", Spectra.Eigh, (x, _) => [[Order(x[0])]], LinalgGradients.EigValsh);

    /// <summary>Attribute: full_matrices.</summary>
    public static readonly Op Svd = new LinalgOp("svd", Spectra.Svd, SvdShapes, LinalgGradients.Svd, results: 3, spare: 2);

    public static readonly Op SvdVals = new LinalgOp(
        "svdvals", Spectra.SingularValues, (x, _) => [[Shorter(x[0])]], LinalgGradients.SvdVals, spare: 2);

    /// <summary>Inputs: the matrices, and for each a relative tolerance as a 1×1 matrix.</summary>
    public static readonly Op PInv = new LinalgOp("pinv", Spectra.PseudoInverse, PInvShapes, LinalgGradients.PInv, inputs: 2, spare: 3);

    /// <summary>The number of rows of square matrices.</summary>
    public static int Order(Shape shape) => shape is [.., var rows, var columns] && rows == columns
        ? rows
        : throw Errors.LinAlg($"expected a square matrix or a stack of them, got shape {shape}.");

    private static LinalgOp Solver(string name, MatrixRoutine routine, Action<Backward> gradient, bool stored = false) =>
        new(name, routine, SolutionShapes, gradient, inputs: 2, stored: stored) { IsSystem = true };

    private static Shape[] SolutionShapes(Shape[] x, Attributes a) => Order(x[0]) == x[1][^2]
        ? [x[1][^2..]]
        : throw Errors.Value($"a matrix of shape {x[0]} needs right-hand sides of {x[0][^1]} rows, got shape {x[1]}.");

    private static int Shorter(Shape shape) => Math.Min(shape[^2], shape[^1]);

    private static Shape[] SameSquare(Shape[] x, Attributes a) => [[Order(x[0]), x[0][^1]]];

    private static Shape[] Numbers(Shape square, int count)
    {
        _ = Order(square);
        return new Shape[count];
    }

    private static Shape[] QrShapes(Shape[] x, Attributes a)
    {
        int inner = a.Flag("complete") ? x[0][^2] : Shorter(x[0]);
        return [[x[0][^2], inner], [inner, x[0][^1]]];
    }

    private static Shape[] SvdShapes(Shape[] x, Attributes a)
    {
        var (rows, columns, count) = (x[0][^2], x[0][^1], Shorter(x[0]));
        return a.Flag("full_matrices") ? [[rows, rows], [count], [columns, columns]] : [[rows, count], [count], [count, columns]];
    }

    private static Shape[] PInvShapes(Shape[] x, Attributes a) => x[1] is [.., 1, 1]
        ? [[x[0][^1], x[0][^2]]]
        : throw Errors.Value($"expected one tolerance for each matrix, got shape {x[1]}.");
}
