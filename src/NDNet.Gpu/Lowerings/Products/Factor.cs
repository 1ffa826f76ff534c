using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>The B of a product, as factor.cl reads it: an array, or a narrow weight, which kernels widen as they load it.</summary>
internal sealed class Factor
{
    /// <summary>The bytes of the widest load of codes.</summary>
    private const int Alignment = 16;

    private readonly NarrowMatrix? _matrix;

    public Factor(Operand array)
    {
        Array = array;
        Layout = array.Layout;
        Arguments = [null, null, new long[1]];
    }

    public Factor(GpuEmitter e, NarrowFormat format, Operand[] parts)
    {
        _matrix = format.Matrix;
        parts = NarrowProducts.Arrange(e, parts);
        Operand codes = parts[0].ByteOffset % Alignment == 0 ? parts[0] : e.Clone(parts[0]);
        Array = new(codes.Slot, DType.UInt32, new(codes.Shape[..^1], Layout.Dense(codes.Shape[..^1]).Strides, codes.ByteOffset / 4));
        Shape shape = format.Shape.Lifted();
        Layout = new(shape, [1, .. Layout.Dense(shape, [0, .. Axes.Range(shape.Count)[2..], 1]).Strides[1..]], 0);
        long[] sizes = [codes.Shape[1], _matrix.Blocks, Math.Min(_matrix.Block, _matrix.Depth)];
        Arguments = [_matrix.HasScales ? parts[1] : null, _matrix.HasZeroPoints ? parts[^1] : null, sizes];
    }

    /// <summary>The elements, or the words that hold the codes.</summary>
    public Operand Array { get; }

    /// <summary>
    /// That of a narrow weight leads to no memory: axis 0 gives an element's row, and the others its place in that. A weight of
    /// conv1d has the axes of conv2d's.
    /// </summary>
    public Layout Layout { get; }

    public bool IsNarrow => _matrix is not null;

    /// <summary>A kernel's last ones: the scales, the zero points and the sizes.</summary>
    public object?[] Arguments { get; }

    /// <summary>Gives a kernel what factor.cl and multiply_add.cl need.</summary>
    public DeviceKernel Configure(DeviceKernel kernel, DType dtype)
    {
        kernel = MatrixProduct.Typed(kernel, dtype);
        return _matrix is null ? kernel : kernel.With("CODE_BITS", _matrix.Bits).With("IS_BFLOAT16", _matrix.Form == NarrowForm.BFloat16);
    }
}
