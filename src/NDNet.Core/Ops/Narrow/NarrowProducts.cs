using System.Runtime.Intrinsics;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>What the ops share that multiply by a narrow weight.</summary>
internal static class NarrowProducts
{
    /// <summary>The op that does the same with a float weight.</summary>
    public static Op WideOp(bool isConvolution, NarrowFormat format) =>
        !isConvolution ? LinearOps.Linear : format.Shape.Count == 3 ? ConvolutionOps.Conv1D : ConvolutionOps.Conv2D;

    public static Operand[] Arrange(Emitter e, Operand[] operands) => Array.ConvertAll(operands, operand => e.Arrange(operand));

    /// <summary>A linear map, or a convolution of one group, as a product whose A is read where it lies and whose C has no gaps.</summary>
    public static (Product Product, Operand A, Operand C) Lay(
        Emitter e, bool isConvolution, NarrowFormat format, Operand x, Spec y, Attributes a)
    {
        NarrowMatrix matrix = format.Matrix;
        long rows = y.Shape.Size / matrix.Rows;
        if (!isConvolution)
        {
            Operand input = e.Reshape(x, Shape.From([rows, matrix.Depth]));
            return (Of(new(input.Stride(0)), new(input.Stride(1))), input, e.Temp(y));
        }

        var conv = new Convolution(x.Shape.Lifted(), format.Shape.Lifted(), x.Rank == 3 ? a.Lifted() : a);
        Operand patches = conv.Patches(e, x.View(x.Shape.Lifted()));
        Product product = Of(Convolution.Nest(patches.Permute(1, 2, 3, 0, 4, 5)), Convolution.Nest(patches.Permute(0, 4, 5, 2, 3, 1)));
        return (product, patches, e.Temp(y, format.StoredOrder));

        Product Of(Offsets aRows, Offsets aDepth) =>
            new(rows, matrix.Rows, matrix.Depth, aRows, aDepth, 0, 0, new(matrix.Rows * sizeof(float))) { Narrow = matrix };
    }

    /// <summary>In the order of a <see cref="Product"/>.</summary>
    public static Operand[] Operands(Emitter e, Operand c, Operand a, Operand[] bias, Operand[] parts)
    {
        parts = Arrange(e, parts);
        return [c, a, parts[0], .. Arrange(e, bias), .. parts];
    }

    /// <summary>The kernel that multiplies on integer dot products.</summary>
    public static Kernel OfBytes(Product p) => Product.VectorBits switch
    {
        512 => new ByteProductKernel<Vector512<float>, Simd512<float>, ByteDot512>(p, p.Narrow!),
        256 => new ByteProductKernel<Vector256<float>, Simd256<float>, ByteDot256>(p, p.Narrow!),
        _ => new ByteProductKernel<Vector128<float>, Simd128<float>, ByteDot128>(p, p.Narrow!),
    };

    /// <summary>The kernel that multiplies in float32.</summary>
    public static Kernel Widened(Product p) => p.M > 1 || !p.ADepth.IsLinear ? p.ToRowKernel<float>() : p.Narrow!.Form switch
    {
        NarrowForm.Float16 => new NarrowRowKernel<Widening.Float16>(p, p.Narrow),
        NarrowForm.BFloat16 => new NarrowRowKernel<Widening.BFloat16>(p, p.Narrow),
        NarrowForm.Int8 => new NarrowRowKernel<Widening.Int8>(p, p.Narrow),
        _ => new NarrowRowKernel<Widening.Int4>(p, p.Narrow),
    };
}
