using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Matrix products. One with a float matrix is a linear op, which takes a following ReLU or BatchNorm into its kernel.</summary>
internal static class ProductOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("MatMul", 2, n => n[1] is { Rank: 2, IsDerived: true } matrix && matrix.DType.IsFloat()
            ? Linear(n[0], matrix.Swap(0, 1), null)
            : n[0].MatMul(n[1]));
        table.Add("linear", 3, n => Linear(n[0], n.Flag("transB") ? n[1] : n[1].Swap(0, 1), n.Optional(2)));
        table.Add("Gemm", 3, Gemm);
    }

    /// <summary>x·weightᵀ + bias.</summary>
    public static Tensor Linear(Tensor x, Tensor weight, Tensor? bias)
    {
        Require(x.Rank > 0 && weight.Rank == 2, $"expected an array with at least one axis, and a matrix.");
        _ = x.Builder.Match(x.Shape[^1], weight.Shape[1]);
        return x.Builder.Emit(LinearOps.Linear, [x, weight, bias], x.DType, x.With(x.Rank - 1, weight.Shape[0]));
    }

    private static Tensor Gemm(Use n)
    {
        n.Ignore("broadcast");
        Require(n[0].Rank == 2 && n[1].Rank == 2, $"expected two matrices, got {n[0].Rank} and {n[1].Rank} axes.");
        double alpha = n.Float("alpha", 1), beta = n.Float("beta", 1);
        Tensor x = n.Flag("transA") ? n[0].Swap(0, 1) : n[0], weight = n.Flag("transB") ? n[1] : n[1].Swap(0, 1);
        Tensor? addend = beta != 0 && n.Has(2) ? Scaled(n[2], beta) : null;
        if (x.DType.IsFloat() && alpha == 1 && (addend is null || addend.Shape.SequenceEqual([weight.Shape[0]])))
        {
            return Linear(x, weight, addend);
        }

        Tensor product = Scaled(x.DType.IsFloat() ? Linear(x, weight, null) : x.MatMul(weight.Swap(0, 1)), alpha);
        DType common = DTypes.Promote(product.DType, addend?.DType ?? product.DType);
        return (addend is null ? product : product.Cast(common) + addend.Cast(common)).Cast(x.DType);

        static Tensor Scaled(Tensor x, double factor) => factor == 1 ? x : (x.DType.IsFloat() ? x : x.Cast(DType.Float64)) * factor;
    }
}
