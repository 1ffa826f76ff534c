using System.Runtime.InteropServices;
using NDNet.Autograd;
using NDNet.IO;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Reads tensors into arrays, and trusts none of their sizes. Each array has memory of its own.</summary>
/// <param name="stream">The model.</param>
/// <param name="path">Its path, beside which external data lies; null if it has none.</param>
internal sealed class TensorReader(Stream stream, string? path)
{
    /// <summary>Of all sparse tensors together, once their zeros are filled in. No data in the file vouches for those.</summary>
    private const long MaxSparseBytes = 1L << 30;

    private readonly ExternalData _external = new(path);
    private long _sparseBytes;

    public bool HasReadExternalData => _external.HasBeenRead;

    public static bool CanRead(TensorProto tensor) => tensor.Type.Element() is not null || tensor.Type.IsFourBitInteger();

    public NDarray Read(TensorProto tensor, string name) => NDarray.Of(ReadValue(tensor, $"the tensor '{name}'"));

    private static Shape ShapeOf(TensorProto tensor, string owner)
    {
        try
        {
            return Shape.From(CollectionsMarshal.AsSpan(tensor.Lengths));
        }
        catch (ArgumentException error)
        {
            throw Errors.File($"{owner} has an impossible shape. {error.Message}", error);
        }
    }

    /// <summary>Two elements share a byte, the first in its low half.</summary>
    private static unsafe Value Widen(Value pairs, Shape shape, bool isSigned)
    {
        var widened = new Value(isSigned ? DType.Int8 : DType.UInt8, Region.AllocateUnpooled(shape.Size), Layout.Dense(shape));
        byte* from = pairs.Address, to = widened.Address;
        for (long i = 0, count = shape.Size; i < count; i++)
        {
            int bits = (from[i / 2] >> (int)(i % 2 * 4)) & 15;
            to[i] = (byte)(isSigned && bits >= 8 ? bits - 16 : bits);
        }

        GC.KeepAlive(pairs);
        return widened;
    }

    private Value ReadValue(TensorProto tensor, string owner)
    {
        if (!CanRead(tensor))
        {
            throw tensor.Type.Lacking(owner);
        }

        Shape shape = ShapeOf(tensor, owner);
        if (tensor.SparseValues is not null)
        {
            return ReadSparse(tensor, shape, owner);
        }

        if (tensor.Type.Element() is { } element)
        {
            return ReadDense(tensor, element, shape, owner);
        }

        long pairs = (shape.Size + 1) / 2;
        Expect(pairs <= int.MaxValue, $"{owner} has more than 2^32 elements of 4 bits.");
        return Widen(ReadDense(tensor, new(DType.UInt8), [(int)pairs], owner), shape, tensor.Type == ElementType.Int4);
    }

    private Value ReadDense(TensorProto tensor, Element element, Shape shape, string owner)
    {
        if (tensor.IsExternal)
        {
            return _external.Read(tensor.Location ?? [], element, shape, owner);
        }

        long bytes = shape.Size * element.Size;
        if ((tensor.Raw ?? tensor.PackedFloats) is { } place && place.Length == bytes)
        {
            stream.Position = place.Start;
            return new Source(stream).ReadArray(element, shape, Region.AllocateUnpooled);
        }

        using MemoryStream? numbers = tensor.Raw is null && shape.Size <= tensor.Size ? ReadNumbers(tensor, element.Size, bytes) : null;
        Expect(numbers?.Length == bytes, $"{owner} does not hold data for its shape {shape}.");
        numbers.Position = 0;
        return new Source(numbers).ReadArray(element, shape, Region.AllocateUnpooled);
    }

    /// <summary>Gives numbers that are listed one by one as raw data. It keeps at most one more than is expected.</summary>
    private MemoryStream ReadNumbers(TensorProto tensor, int size, long expected)
    {
        var bytes = new MemoryStream();
        using var wire = new WireReader(stream);
        tensor.ReadNumbers(wire, bits =>
        {
            if (bytes.Length <= expected)
            {
                bytes.Write(MemoryMarshal.AsBytes(new ReadOnlySpan<long>(in bits))[..size]);
            }
        });
        return bytes;
    }

    /// <summary>An index is an element's place in row-major order, or a row of its coordinates.</summary>
    private unsafe Value ReadSparse(TensorProto tensor, Shape shape, string owner)
    {
        Value values = ReadValue(tensor.SparseValues!, owner), indices = ReadValue(tensor.SparseIndices!, owner);
        Expect(
            values.Rank == 1 && indices.DType == DType.Int64
                && (indices.Shape == values.Shape || indices.Shape == [values.Shape[0], shape.Count]),
            $"{owner} has sparse values of shape {values.Shape}, and {indices.DType.Name()} indices of shape {indices.Shape}.");
        int size = values.DType.Size();
        _sparseBytes += shape.Size * size;
        Expect(_sparseBytes <= MaxSparseBytes, $"with {owner}, the sparse tensors would take more than {MaxSparseBytes} bytes.");

        Value dense = Value.Allocate(new(values.DType, shape));
        NativeMemory.Clear(dense.Address, (nuint)dense.Spec.Bytes);
        Shape bounds = indices.Rank == 1 ? [(int)shape.Size] : shape;
        long* next = (long*)indices.Address;
        for (long i = 0; i < values.Shape[0]; i++)
        {
            long place = 0;
            foreach (int length in bounds.AsSpan())
            {
                long index = *next++;
                Expect(index >= 0 && index < length, $"{owner} has a sparse index outside its shape {shape}.");
                place = place * length + index;
            }

            NativeMemory.Copy(values.Address + i * size, dense.Address + place * size, (nuint)size);
        }

        GC.KeepAlive(values);
        GC.KeepAlive(indices);
        return dense;
    }
}
