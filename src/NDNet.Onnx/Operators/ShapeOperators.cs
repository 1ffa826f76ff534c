namespace NDNet.Onnx;

/// <summary>Operators that read shapes, or rearrange elements.</summary>
internal static class ShapeOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("Shape", 1, n => n.Builder.Vector(n[0].Shape).Slice(0, n.Int("start", 0), n.Int("end", n[0].Rank)));
        table.Add("Concat", OperatorTable.Any, n => Tensor.Concat(n.Tensors(), n.Int("axis")));
        table.Add("Reshape", 2, Reshape);
    }

    private static Tensor Reshape(Use n)
    {
        Tensor x = n[0];
        Expr[] shape = n[1].Items();
        return x.Reshape(n.Flag("allowzero") ? shape : [.. shape.Select(CopyIfZero)]);

        // A 0 that was worked out from lengths is that of an empty axis.
        Expr CopyIfZero(Expr length, int axis) => length == 0 ? x.Shape[x.Axis(axis)]
            : length.ReadsData && axis < x.Rank ? Expr.Select(Expr.Equal(length, 0), x.Shape[axis], length)
            : length;
    }
}
