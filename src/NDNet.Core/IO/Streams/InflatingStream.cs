using System.IO.Compression;

namespace NDNet.IO;

/// <summary>Reads a decompressor, whose own message for any damage is that the method of compression is unsupported.</summary>
internal sealed class InflatingStream(Stream decompressor) : PlainStream
{
    /// <summary>The most bytes that one byte of deflated data can stand for: a match of 258 takes at least two bits.</summary>
    public const int MaxRatio = 1032;

    /// <summary>
    /// A gzip member that holds <see cref="Seal"/> uncompressed: header, one stored block, CRC-32 and length. .NET takes a gzip
    /// stream that is cut short for a whole one, and skips its checksum. This, put after it, comes out only if it was whole.
    /// </summary>
    private static readonly byte[] SealMember =
        [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff, 1, 8, 0, 0xf7, 0xff, .. Seal, .. System.IO.Hashing.Crc32.Hash(Seal), 8, 0, 0, 0];

    private static ReadOnlySpan<byte> Seal => "complete"u8;

    /// <summary>Reads what a gzip stream holds. The function must consume all of it.</summary>
    public static T ReadGzip<T>(Stream stream, Func<Source, T> read)
    {
        using var gzip = new GZipStream(new JoinedStream(stream, new MemoryStream(SealMember)), CompressionMode.Decompress);
        var source = new Source(new InflatingStream(gzip));
        T result = read(source);
        Span<byte> rest = stackalloc byte[Seal.Length + 1];
        rest = rest[..source.ReadAtMost(rest)];
        Expect(rest.SequenceEqual(Seal), $"The gzip data does not end where it should: it is cut short, or goes on past the array.");
        return result;
    }

    public override int Read(Span<byte> buffer)
    {
        try
        {
            return decompressor.Read(buffer);
        }
        catch (InvalidDataException error)
        {
            throw Errors.File($"The compressed data is damaged or cut short.", error);
        }
    }
}
