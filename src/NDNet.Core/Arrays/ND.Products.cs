using System.Numerics;
using NDNet.Autograd;
using NDNet.Ops;

namespace NDNet;

public static partial class ND
{
    /// <summary>
    /// The matrix product of the last two axes; those before them broadcast. A vector counts as a row on the left and a column
    /// on the right.
    /// </summary>
    public static NDarray MatMul(this NDarray a, NDarray b, NDarray? destination = null)
    {
        DType dtype = Promotion.Common(a, b);
        Require(a.Rank > 0 && b.Rank > 0, $"matmul: both arrays need at least one axis, got shapes {a.Shape} and {b.Shape}.");
        if (a.Rank > 1 && b.Rank > 1 && dtype != DType.Bool)
        {
            return Promotion.Apply(MatMulOps.MatMul, Attributes.None, destination, Promotion.To(dtype, a, b));
        }

        Require(
            a.Shape[^1] == b.Shape[b.Rank == 1 ? 0 : b.Rank - 2],
            $"matmul: cannot multiply shapes {a.Shape} and {b.Shape}: the inner lengths differ.");
        NDarray left = a.Rank == 1 ? a.ExpandDims(0) : a, right = b.Rank == 1 ? b.ExpandDims(1) : b;
        NDarray product = MatMul(dtype == DType.Bool ? left.AsType(DType.Int32) : left, right).AsType(dtype);
        int[] added = [.. a.Rank == 1 ? [-2] : (int[])[], .. b.Rank == 1 ? [-1] : (int[])[]];
        return WithoutAxes(product, added, destination);

        static NDarray WithoutAxes(NDarray product, int[] axes, NDarray? destination) =>
            Named("matmul", () => Promotion.Apply(ViewOps.Squeeze, new(("axes", axes)), destination, product.Value));
    }

    /// <inheritdoc cref="MatMul(NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> MatMul<T>(this NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged => MatMul((NDarray)a, b, destination).As<T>();

    /// <summary>
    /// destination ← α·op(a)·op(b) + β·destination, for matrices, where op transposes if asked. With β = 0 the old contents are
    /// not read.
    /// </summary>
    public static NDarray Gemm(
        NDarray a, NDarray b, double alpha = 1, double beta = 0, bool transA = false, bool transB = false, NDarray? destination = null)
    {
        Require(beta == 0 || destination is not null, $"gemm: beta scales the array to store the result in, but none was given.");
        return Affine(
            transA ? a.Transpose() : a, transB ? b.Transpose() : b, beta == 0 ? null : destination, alpha, beta, destination);
    }

    /// <inheritdoc cref="Gemm(NDarray, NDarray, double, double, bool, bool, NDarray?)"/>
    public static NDarray<T> Gemm<T>(
        NDarray<T> a, NDarray<T> b, double alpha = 1, double beta = 0, bool transA = false, bool transB = false,
        NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => Gemm((NDarray)a, b, alpha, beta, transA, transB, destination).As<T>();

    /// <summary>aᵀ·b, plus a bias row.</summary>
    public static NDarray GemmTAB(NDarray a, NDarray b, NDarray? bias = null, NDarray? destination = null) =>
        Named("gemm_tab", () => Affine(a.Transpose(), b, bias, 1, 1, destination));

    /// <inheritdoc cref="GemmTAB(NDarray, NDarray, NDarray?, NDarray?)"/>
    public static NDarray<T> GemmTAB<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? bias = null, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => GemmTAB((NDarray)a, b, bias, destination).As<T>();

    /// <summary>a·bᵀ, plus a bias row.</summary>
    public static NDarray GemmATB(NDarray a, NDarray b, NDarray? bias = null, NDarray? destination = null) =>
        Named("gemm_atb", () => Affine(a, b.Transpose(), bias, 1, 1, destination));

    /// <inheritdoc cref="GemmATB(NDarray, NDarray, NDarray?, NDarray?)"/>
    public static NDarray<T> GemmATB<T>(NDarray<T> a, NDarray<T> b, NDarray<T>? bias = null, NDarray<T>? destination = null)
        where T : unmanaged, IFloatingPoint<T> => GemmATB((NDarray)a, b, bias, destination).As<T>();

    private static NDarray Affine(NDarray a, NDarray b, NDarray? addend, double alpha, double beta, NDarray? destination)
    {
        DType dtype = Promotion.Float(addend is null ? Promotion.Common(a, b) : Promotion.Common(a, b, addend));
        Value[] inputs = Promotion.To(dtype, a, b, addend);
        return Promotion.Apply(MatMulOps.Gemm, new(("alpha", alpha), ("beta", beta)), destination, inputs);
    }
}
