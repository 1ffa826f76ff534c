using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>Ops that sum or choose along axes.</summary>
internal sealed partial class Tensor
{
    /// <summary>Applies a reduction over these axes. The result has this tensor's dtype, unless another is given.</summary>
    public Tensor Reduce(Op op, int[] axes, bool keepDims, DType? dtype = null)
    {
        int[] places = Resolve(axes, Rank);
        Expr[] shape = keepDims
            ? [.. Shape.Select((length, axis) => places.Contains(axis) ? 1 : length)]
            : [.. Shape.Where((_, axis) => !places.Contains(axis))];
        if (places.Length == Rank && Elements is [_, ..] && DType != DType.Bool && Combiner(op) is { } combine)
        {
            Tensor flat = Reshape(Elements.Length);
            return Enumerable.Range(0, Elements.Length).Select(index => flat.Select(0, index))
                .Aggregate((total, item) => total.Map(combine, item)).Reshape(shape);
        }

        return Builder.Emit(op, [this], dtype ?? DType, shape, ("axes", places), ("keepdims", keepDims));
    }

    /// <summary>The matrix product, as in NumPy: either side may be a vector.</summary>
    public Tensor MatMul(Tensor other)
    {
        Require(Rank > 0 && other.Rank > 0, $"a matrix product needs arrays with at least one axis.");
        if (other.Rank == 1 || Rank == 1)
        {
            return other.Rank == 1 ? MatMul(other.ExpandDims(1)).Squeeze(-1) : ExpandDims(0).MatMul(other).Squeeze(-2);
        }

        _ = Builder.Match(Shape[^1], other.Shape[^2]);
        Expr[] batch = Builder.Broadcast(Shape[..^2], other.Shape[..^2]);
        return Builder.Emit(MatMulOps.MatMul, [this, other], DType, [.. batch, Shape[^2], other.Shape[^1]]);
    }

    private static ElementwiseOp? Combiner(Op reduction) => reduction.Name switch
    {
        "sum" => ArithmeticOps.Add,
        "prod" => ArithmeticOps.Multiply,
        "min" => ArithmeticOps.Minimum,
        "max" => ArithmeticOps.Maximum,
        _ => null,
    };
}
