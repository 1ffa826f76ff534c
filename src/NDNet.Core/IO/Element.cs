using System.Buffers.Binary;
using System.Numerics.Tensors;
using System.Runtime.InteropServices;
using NDNet.Storage;

namespace NDNet.IO;

/// <summary>The 16-bit floats, which files hold and arrays do not.</summary>
internal enum ShortFloat
{
    None,
    Float16,
    BFloat16,
}

/// <summary>How a file stores each element of an array.</summary>
/// <param name="DType">What it is read as.</param>
/// <param name="BigEndian">Whether its most significant byte comes first.</param>
/// <param name="Short">Set if it is widened to float32.</param>
internal readonly record struct Element(DType DType, bool BigEndian = false, ShortFloat Short = ShortFloat.None)
{
    public static readonly Element Float16 = new(DType.Float32, Short: ShortFloat.Float16);
    public static readonly Element BFloat16 = new(DType.Float32, Short: ShortFloat.BFloat16);

    /// <summary>Its bytes in the file.</summary>
    public int Size => Short == ShortFloat.None ? DType.Size() : 2;

    /// <summary>Whether <see cref="Decode"/> changes nothing.</summary>
    public bool IsStoredAsRead => !BigEndian && Short == ShortFloat.None && DType != DType.Bool;

    /// <summary>Reverses the bytes of each element. The two spans may be the same.</summary>
    public static void Swap(int size, ReadOnlySpan<byte> from, Span<byte> to)
    {
        switch (size)
        {
            case 2:
                BinaryPrimitives.ReverseEndianness(MemoryMarshal.Cast<byte, ushort>(from), MemoryMarshal.Cast<byte, ushort>(to));
                break;
            case 4:
                BinaryPrimitives.ReverseEndianness(MemoryMarshal.Cast<byte, uint>(from), MemoryMarshal.Cast<byte, uint>(to));
                break;
            case 8:
                BinaryPrimitives.ReverseEndianness(MemoryMarshal.Cast<byte, ulong>(from), MemoryMarshal.Cast<byte, ulong>(to));
                break;
            default:
                from.CopyTo(to);
                break;
        }
    }

    /// <summary>Turns stored bytes, which it may change, into an array's. The spans may be the same unless it widens.</summary>
    public void Decode(Span<byte> stored, Span<byte> decoded)
    {
        if (BigEndian)
        {
            Swap(Size, stored, stored);
        }

        if (Short == ShortFloat.Float16)
        {
            TensorPrimitives.ConvertToSingle(MemoryMarshal.Cast<byte, Half>(stored), MemoryMarshal.Cast<byte, float>(decoded));
        }
        else if (Short == ShortFloat.BFloat16)
        {
            // A bfloat16 is the upper half of a float32.
            Span<uint> bits = MemoryMarshal.Cast<byte, uint>(decoded);
            TensorPrimitives.ConvertTruncating<ushort, uint>(MemoryMarshal.Cast<byte, ushort>(stored), bits);
            TensorPrimitives.ShiftLeft<uint>(bits, 16, bits);
        }
        else if (DType == DType.Bool)
        {
            // The kernels count on a bool being 0 or 1.
            TensorPrimitives.Min<byte>(stored, 1, decoded);
        }
        else if (stored != decoded)
        {
            stored.CopyTo(decoded);
        }
    }

    /// <summary>Lets a reader refuse another dtype than its caller named, before it reads the data.</summary>
    public void ExpectReadAs(DType? wanted) => Expect(
        (wanted ?? DType) == DType,
        $"The file holds {this}, not {wanted?.Name()}. Read it without a type argument; AsType converts it.");

    public override string ToString() => Short switch
    {
        ShortFloat.Float16 => "float16",
        ShortFloat.BFloat16 => "bfloat16",
        _ => DType.Name(),
    };
}
