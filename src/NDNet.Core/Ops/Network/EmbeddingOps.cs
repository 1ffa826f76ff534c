using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class EmbeddingOps
{
    public static readonly Op Embedding = new EmbeddingOp();
}

/// <summary>Inputs: a (count, features) table, and int64 ids. The row of the optional attribute padding gets no gradient.</summary>
internal sealed class EmbeddingOp() : Op("embedding", 2)
{
    private static readonly Attributes Rows = new(("axis", 0));

    public override string Title => "Embedding";

    public static ArgumentException OutOfRange(long id, int count) =>
        Errors.Index($"id {id} is out of range: ids run from 0 to {count - 1}.");

    /// <summary>The ids as one column, once they are known to be in a table of so many rows.</summary>
    public static Operand CheckIds(Emitter e, Operand ids, int count)
    {
        Operand given = e.Arrange(ids), column = e.Temp(DType.Int64, given.Shape.Size, 1);
        e.Run(new RangeCheckKernel(given.Shape.Size, count, id => OutOfRange(id, count)), column, given);
        return column;
    }

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [e.Apply(TakeOps.TakeAlongAxis, Rows, x[0], CheckIds(e, x[1], x[0].Shape[0])).View(y[0].Shape)];

    public override void Gradient(Backward b) => b.Give(0, () =>
    {
        Term g = MatMulOp.AsMatrix(b.Grad), ids = b.Input(1).Reshape([g.Shape[0], 1]);
        g = b.Attributes.Has("padding") ? g.Where(ids.Apply(ComparisonOps.NotEqual, ids.Constant(b.Attributes.Whole("padding")))) : g;
        return g.Apply(TakeOps.ScatterAdd, Rows.With("shape", b.Inputs[0].Shape), ids);
    });

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(x[0].Rank == 2 && x[1].DType == DType.Int64, $"expected a table of two axes and int64 ids, got {x[0]} and {x[1]}.");
        Require(!a.Has("padding") || (ulong)a.Whole("padding") < (ulong)x[0].Shape[0], $"the padding id is not in the table.");
        _ = Shape.Length(x[1].Shape.Size);
        return [new(Common(x.AsSpan(0, 1), Domain.Float), [.. x[1].Shape, x[0].Shape[1]])];
    }
}
