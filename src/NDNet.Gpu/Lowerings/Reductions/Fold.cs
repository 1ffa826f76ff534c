using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>An associative function that folds an axis.</summary>
/// <param name="DType">What it computes in.</param>
/// <param name="Combine">Joins a and b, in the dialect.</param>
/// <param name="Identity">What it makes of no elements.</param>
/// <param name="Term">What an element x counts as, once it has the dtype.</param>
internal sealed record Fold(DType DType, string Combine, Scalar Identity, string Term = "x")
{
    private static readonly DeviceKernel Kernel = new("fold.cl", "fold") { IsBatchable = true };

    public static Fold Sum(DType dtype) => new(dtype, dtype.IsFloat() ? "a + b" : "(u64)a + (u64)b", 0);

    public static Fold Product(DType dtype) => new(dtype, dtype.IsFloat() ? "a * b" : "(u64)a * (u64)b", 1);

    public static Fold Maximum(DType dtype) => new(dtype, "maximum(a, b)", Scalar.Range(dtype).Lowest, TermOf(dtype));

    public static Fold Minimum(DType dtype) => new(dtype, "minimum(a, b)", Scalar.Range(dtype).Highest, TermOf(dtype));

    /// <summary>Folds a dense block that is not empty, in as many launches as it takes. The result is dense too.</summary>
    public Operand All(GpuEmitter e, Operand x, FoldedBlock block)
    {
        Operand pieces = e.Temp(DType, block.Outer, block.Pieces, block.Inner);
        Pieces(e, pieces, x, block);
        return block.Pieces == 1 ? pieces : (this with { Term = "x" }).All(e, pieces, block.OfPieces(e.Limits));
    }

    /// <summary>One launch, which folds each piece.</summary>
    public void Pieces(GpuEmitter e, Operand to, Operand x, FoldedBlock block)
    {
        DeviceKernel kernel = Kernel.Of(DType).With("INPUT", x.DType).With("COMBINE(a, b)", Combine).With("TERM(x)", Term);
        e.Launch(
            kernel, block.Results * block.Lanes,
            to, x, block.Results, block.Pieces, block.Length, block.Inner, block.PieceLength, block.Lanes, Identity);
    }

    private static string TermOf(DType dtype) => dtype == DType.Bool ? "x != 0" : "x";
}
