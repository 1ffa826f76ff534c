using System.Buffers.Binary;
using System.IO.Compression;
using NDNet.Autograd;
using NDNet.IO;
using NDNet.Storage;

namespace NDNet;

/// <summary>The file of MNIST, plain or gzipped: one array of uint8, int8, int16, int32, float32 or float64.</summary>
public static class Idx
{
    private static readonly (byte Code, DType DType)[] Types =
    [
        (0x08, DType.UInt8), (0x09, DType.Int8), (0x0b, DType.Int16),
        (0x0c, DType.Int32), (0x0d, DType.Float32), (0x0e, DType.Float64),
    ];

    /// <summary>Reads the file into a new row-major array. Its contents, not its name, say whether it is gzipped.</summary>
    /// <exception cref="InvalidDataException">The file is damaged.</exception>
    public static NDarray Read(string path) => Source.Open(path, Read);

    /// <summary>As <see cref="Read(string)"/>. It reads the stream to its end, and leaves it open.</summary>
    /// <inheritdoc cref="Read(string)" path="/exception"/>
    public static NDarray Read(Stream stream) => Read(stream, null);

    /// <summary>As <see cref="Read(string)"/>, for a file whose elements are known to be of type <typeparamref name="T"/>.</summary>
    /// <exception cref="InvalidDataException">The file is damaged, or holds another dtype.</exception>
    public static NDarray<T> Read<T>(string path)
        where T : unmanaged => Source.Open(path, Read<T>);

    /// <summary>As <see cref="Read(Stream)"/>, for an array whose elements are known to be of type <typeparamref name="T"/>.</summary>
    /// <inheritdoc cref="Read{T}(string)" path="/exception"/>
    public static NDarray<T> Read<T>(Stream stream)
        where T : unmanaged => Read(stream, DTypes.Of<T>()).As<T>();

    /// <summary>
    /// Writes an array of any strides, gzipped if the path ends in <c>.gz</c>. If that fails, a file already at the path stays
    /// as it was.
    /// </summary>
    /// <exception cref="ArgumentException">IDX lacks the array's dtype.</exception>
    public static void Write(string path, NDarray array) =>
        AtomicFile.Write(path, stream => Write(stream, array, path.EndsWith(".gz", StringComparison.OrdinalIgnoreCase)));

    /// <summary>Writes an array of any strides, gzipped if asked, and leaves the stream open.</summary>
    /// <inheritdoc cref="Write(string, NDarray)" path="/exception"/>
    public static void Write(Stream stream, NDarray array, bool compress = false)
    {
        Sink.Check(stream);
        Value data = Sink.Data(array);
        byte[] header = Header(data.Spec), swapped = [];
        using GZipStream? gzip = compress ? new(stream, CompressionLevel.Optimal, leaveOpen: true) : null;
        Stream target = gzip ?? stream;
        target.Write(header);
        RawBytes.ForEach(data, bytes =>
        {
            swapped = swapped.Length < bytes.Length ? new byte[bytes.Length] : swapped;
            Element.Swap(data.DType.Size(), bytes, swapped);
            target.Write(swapped, 0, bytes.Length);
        });
    }

    internal static DType? DTypeOf(byte code) =>
        Array.FindIndex(Types, type => type.Code == code) is >= 0 and int index ? Types[index].DType : null;

    private static NDarray Read(Stream stream, DType? wanted)
    {
        bool gzipped = Formats.Of(Formats.Peek(ref stream)) == Format.Gzip;
        var source = new Source(stream);
        long? stored = source.Remaining;
        if (gzipped)
        {
            return InflatingStream.ReadGzip(stream, inflated => Read(inflated, wanted, stored));
        }

        NDarray array = Read(source, wanted, null);
        source.ExpectEnd();
        return array;
    }

    private static NDarray Read(Source source, DType? wanted, long? compressed)
    {
        Span<byte> start = stackalloc byte[Formats.SignatureBytes];
        int count = source.ReadAtMost(start[..4]);
        if (count < 4 || start is not [0, 0, var code, ..] || DTypeOf(code) is not { } dtype)
        {
            throw Formats.Mismatch(Format.Idx, start[..(count + source.ReadAtMost(start[count..]))]);
        }

        var element = new Element(dtype, BigEndian: true);
        element.ExpectReadAs(wanted);
        byte[] lengths = source.ReadBytes(4 * start[3], "the IDX header");
        Shape shape = Source.ShapeOf([.. lengths.Chunk(4).Select(bytes => (long)BinaryPrimitives.ReadUInt32BigEndian(bytes))]);
        Expect(
            compressed is null || shape.Size * element.Size / InflatingStream.MaxRatio <= compressed,
            $"The header claims a {element} array of shape {shape}, which {compressed} compressed bytes cannot hold.");
        return NDarray.Of(source.ReadArray(element, shape));
    }

    private static byte[] Header(Spec spec)
    {
        int index = Array.FindIndex(Types, type => type.DType == spec.DType);
        if (index < 0)
        {
            string names = string.Join(", ", Types.Select(type => type.DType.Name()));
            throw Errors.Type($"An IDX file cannot hold {spec.DType.Name()}. Convert the array to one of {names}.");
        }

        byte[] header = [0, 0, Types[index].Code, (byte)spec.Rank, .. new byte[4 * spec.Rank]];
        for (int axis = 0; axis < spec.Rank; axis++)
        {
            BinaryPrimitives.WriteInt32BigEndian(header.AsSpan(4 + 4 * axis), spec.Shape[axis]);
        }

        return header;
    }
}
