using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class MatMulOps
{
    public static readonly Op MatMul = new MatMulOp();
    public static readonly Op Gemm = new GemmOp();
}

/// <summary>The product of the last two axes of two arrays; the axes before them broadcast.</summary>
internal sealed class MatMulOp() : Op("matmul", 2)
{
    /// <summary>With fewer rows or columns, one way round may be much the faster.</summary>
    private const int WideEnough = 8;

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var (left, right, shape) = (x[0], x[1], y[0].Shape);
        if (left.Shape[^1] == 0)
        {
            return [e.Fill(e.Temp(y[0]), 0)];
        }

        int[] swap = SwapOfLastAxes(shape.Count);
        left = left.BroadcastTo([.. shape[..^1], left.Shape[^1]]);
        right = right.BroadcastTo([.. shape[..^2], .. right.Shape[^2..]]);
        if (shape[^1] == 1 && shape[^2] == 1)
        {
            // A lone dot product would fill one lane of one accumulator.
            Operand terms = e.Apply(ArithmeticOps.Multiply, left, right.Permute(swap));
            return [e.Apply(ReductionOps.Sum, new Attributes(("axes", new[] { -1 }), ("keepdims", true)), terms)];
        }

        if (x[1].Rank == 2 && shape[..^1].Size <= int.MaxValue
            && left.Layout.Reshape([(int)shape[..^1].Size, left.Shape[^1]]) is { } rows)
        {
            (left, right, swap, shape) = (left with { Layout = rows }, x[1], [1, 0], [rows.Shape[0], shape[^1]]);
        }

        if (shape[^1] == 1)
        {
            // A column lies in memory as a row does, and the lanes run along rows.
            (left, right, shape) = (right.Permute(swap), left.Permute(swap), [.. shape[..^2], 1, shape[^2]]);
        }

        return [base.Lower(e, [left, right], [y[0] with { Shape = shape }], a)[0].View(y[0].Shape)];
    }

    public override void Gradient(Backward b)
    {
        b.Give(0, () => b.Grad.MatMul(b.Input(1).Transposed()));
        b.Give(1, () => b.Inputs[1].Rank == 2 ? AsMatrix(b.X).Transposed().MatMul(AsMatrix(b.Grad)) : b.X.Transposed().MatMul(b.Grad));
    }

    /// <summary>Merges all axes but the last.</summary>
    public static Term AsMatrix(Term x) => x.Reshape([Shape.Length(x.Shape[..^1].Size), x.Shape[^1]]);

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var (left, right) = (x[0].Shape, x[1].Shape);
        Require(left.Count >= 2 && right.Count >= 2, $"both arrays need at least 2 axes, got shapes {left} and {right}.");
        Products.RequireChain(left, right);
        return [new(Common(x, Domain.Number), [.. Axes.Broadcast(left[..^2], right[..^2]), left[^2], right[^1]])];
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var (left, right, spec, rank) = (x[0], x[1], y[0], y[0].Rank);
        int[]? order = e.WantedOrder?.Length == rank && spec.Shape[^2] > 1 && left.Shape[^1] < Products.LongDepth ? e.WantedOrder : null;

        // The lanes run along rows, so a result that is wanted by columns is made as the transposed product.
        bool byColumns = order?[^1] == rank - 2 && Math.Min(spec.Shape[^2], spec.Shape[^1]) >= WideEnough && !e.IsFixed(right.Slot);
        if (order?[^1] != rank - 1 && !byColumns)
        {
            return [Products.Plain<T>(e, Batched(left, right, new(0, spec.DType, Layout.Dense(spec.Shape))), spec, left, right)];
        }

        Operand result = e.Temp(spec, order), rows = result;
        if (byColumns)
        {
            int[] swap = SwapOfLastAxes(rank);
            (left, right, rows) = (right.Permute(swap), left.Permute(swap), result.Permute(swap));
        }

        Products.Emit<T>(e, Batched(left, right, rows), rows, left, right);
        return [result];
    }

    protected override Operand[] LowerInteger<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand right = x[1].Layout.Strides[^1] == 1 ? x[1] : e.Clone(x[1]), result = e.Temp(y[0]);
        e.Run(new IntegerProductKernel<T>(Batched(x[0], right, result)), result, x[0], right);
        return [result];
    }

    private static int[] SwapOfLastAxes(int rank) => [.. Axes.Range(rank - 2), rank - 1, rank - 2];

    /// <summary>The rows of c are contiguous, and may lie anywhere.</summary>
    private static Product Batched(Operand a, Operand b, Operand c)
    {
        long items = c.Shape[..^2].Size;
        Pool.CheckFits(c.Spec.Bytes + 32 * items);
        var batch = new BatchItem[items];
        for (int item = 0; item < batch.Length; item++)
        {
            long result = 0, left = 0, right = 0;
            for (int axis = c.Rank - 3, rest = item; axis >= 0; rest /= c.Shape[axis--])
            {
                int index = rest % c.Shape[axis];
                result += index * c.Stride(axis);
                left += index * a.Stride(axis);
                right += index * b.Stride(axis);
            }

            batch[item] = new(result, left, right);
        }

        return Products.Of(a, b) with { Batch = batch, CRows = new(c.Stride(^2)) };
    }
}

/// <summary>
/// α·a·b + β·c for matrices. The input c is optional and broadcasts; with β = 0 it is not read. Attributes: alpha, beta.
/// </summary>
internal sealed class GemmOp() : Op("gemm", new Arity(2, 3))
{
    public override void Gradient(Backward b)
    {
        var scaled = new Attributes(("alpha", b.Attributes.Real("alpha")), ("beta", 0.0));
        b.Give(0, () => b.Grad.Apply(MatMulOps.Gemm, scaled, b.Input(1).Transposed()));
        b.Give(1, () => b.X.Transposed().Apply(MatMulOps.Gemm, scaled, b.Grad));
        b.Give(2, () => b.Grad * b.Attributes.Real("beta"));
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var (left, right, _, _) = (x[0].Shape, x[1].Shape, a.Real("alpha"), a.Real("beta"));
        Require(left.Count == 2 && right.Count == 2, $"expected two matrices, got shapes {left} and {right}.");
        Products.RequireChain(left, right);
        Shape shape = [left[0], right[1]];
        Require(x.Length == 2 || Axes.Broadcasts(x[2].Shape, shape), $"cannot add shape {x[^1].Shape} to a product of shape {shape}.");
        return [new(Common(x, Domain.Float), shape)];
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        [Products.Affine<T>(e, x[0], x[1], x.Length > 2 ? x[2] : null, a.Real("alpha"), a.Real("beta"))];
}
