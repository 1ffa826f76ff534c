using System.Numerics;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>Emits matrix products for the ops that are built on them.</summary>
internal static class Products
{
    /// <summary>Names the <see cref="Derivation"/> that packs a matrix.</summary>
    public const string PackRecipe = "pack";

    /// <summary>From this K on, <see cref="Plain"/> may cut it into pieces.</summary>
    public const int LongDepth = 2048;

    /// <summary>The plain product of the last two axes of each operand.</summary>
    public static Product Of(Operand a, Operand b) => new(
        a.Shape[^2], b.Shape[^1], a.Shape[^1], new(a.Stride(^2)), new(a.Stride(^1)),
        b.Stride(^2), b.Shape[^1] == 1 ? b.DType.Size() : b.Stride(^1), new((long)b.Shape[^1] * b.DType.Size()));

    /// <summary>
    /// A product without addend or ReLU, into a new row-major result. If that is small and K is long, as for a weight's
    /// gradient, K is cut into pieces that threads can share. The cut depends on the sizes alone.
    /// </summary>
    public static Operand Plain<T>(Emitter e, Product product, Spec result, Operand a, Operand b)
        where T : unmanaged, IFloatingPointIeee754<T>
    {
        int pieces = result.Shape.Size <= 1 << 15 && product.K >= LongDepth && !DotKernel<T>.Suits(product)
            ? 1 << Math.Min(BitOperations.Log2((ulong)product.K >> 10), 4)
            : 1;
        Operand c = pieces == 1 ? e.Temp(result) : e.Temp(result.DType, pieces, result.Shape.Size);
        Emit<T>(e, product with { Pieces = pieces, PieceBytes = result.Bytes }, c, a, b);
        return pieces == 1 ? c : e.Sum(c, 0).View(result.Shape);
    }

    /// <summary>α·a·b + β·addend for matrices, then optionally a ReLU. The addend broadcasts to the result.</summary>
    public static Operand Affine<T>(
        Emitter e, Operand a, Operand b, Operand? addend, double alpha = 1, double beta = 1, bool relu = false)
        where T : unmanaged, IFloatingPointIeee754<T>
    {
        var result = new Spec(a.DType, [a.Shape[0], b.Shape[1]]);
        if (a.Shape[1] == 0)
        {
            // An empty sum is zero, as is a sum of one product of zeros.
            Operand zero = e.Constant(a.DType, 0);
            (a, b, alpha) = (zero.BroadcastTo([a.Shape[0], 1]), zero.BroadcastTo([1, b.Shape[1]]), 1);
        }

        Product product = Of(a, b) with { Alpha = alpha, Relu = relu };
        if (addend is not { } extra || beta == 0)
        {
            return relu ? Run(product, a, b) : Plain<T>(e, product, result, a, b);
        }

        extra = extra.BroadcastTo([extra.Rank == 2 ? extra.Shape[0] : 1, result.Shape[1]]);
        extra = (extra.Layout.Strides[1] == 1 ? extra : e.Arrange(extra)).BroadcastTo(result.Shape);
        return Run(product with { Beta = beta, AddendRow = extra.Stride(0) }, a, b, extra);

        Operand Run(Product whole, params ReadOnlySpan<Operand> inputs)
        {
            Operand c = e.Temp(result);
            Emit<T>(e, whole, [c, .. inputs]);
            return c;
        }
    }

    /// <summary>Runs a product on its operands. A B that never changes is packed in advance.</summary>
    public static void Emit<T>(Emitter e, Product product, params Operand[] operands)
        where T : unmanaged, IFloatingPointIeee754<T>
    {
        Operand b = operands[2];
        if (e.IsFixed(b.Slot) && Array.TrueForAll(product.Batch, item => item.B == 0))
        {
            long[] strides = [product.BDepth / b.DType.Size(), product.BColumn / b.DType.Size()];
            operands[2] = Pack<T>(e, b with { Layout = new(Shape.From([product.K, product.N]), strides, b.Layout.Offset) });
            product = product with { IsPacked = true };
        }

        e.Run(product.ToKernel<T>(), operands);
    }

    /// <summary>A matrix in the form that <see cref="Product.IsPacked"/> reads.</summary>
    public static Operand Pack<T>(Emitter e, Operand b)
        where T : unmanaged => e.Once(PackRecipe, Attributes.None, [b], () =>
        {
            var (depth, columns) = (b.Shape[0], b.Shape[1]);
            Operand packed = e.Temp(b.DType, Kernel.CeilDiv(columns, PackKernel<T>.Width), depth, PackKernel<T>.Width);
            e.Run(new PackKernel<T>(depth, columns, b.Stride(0), b.Stride(1)), packed, b);
            return packed;
        });

    public static void RequireChain(Shape a, Shape b) => Require(
        a[^1] == b[^2], $"cannot multiply shapes {a} and {b}: the inner lengths {a[^1]} and {b[^2]} differ.");
}
