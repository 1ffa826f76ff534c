using System.Collections.ObjectModel;
using System.IO.Compression;
using System.Text;
using NDNet.IO;

namespace NDNet;

/// <summary>NumPy's file for named arrays, a zip of npy files, as <c>numpy.savez</c> and <c>savez_compressed</c> write it.</summary>
public static class Npz
{
    private const string Suffix = ".npy";

    /// <summary>The earliest time that zip can hold. With one time for all entries, the same arrays give the same file.</summary>
    private static readonly DateTimeOffset Epoch = new(1980, 1, 1, 0, 0, 0, TimeSpan.Zero);

    /// <summary>Reads every array, in the file's order, as <see cref="Npy.Read(string)"/> does, and checks its CRC-32.</summary>
    /// <remarks>An entry that is no array, or has a dtype that NDNet lacks, such as objects, is left out with a warning.</remarks>
    /// <exception cref="InvalidDataException">The file is damaged, or holds only such entries.</exception>
    public static IReadOnlyDictionary<string, NDarray> Read(string path) => Source.Open(path, Read);

    /// <summary>
    /// As <see cref="Read(string)"/>, for the rest of a stream, which is left open. One that cannot seek is copied to memory
    /// first, since a zip file's directory is at its end.
    /// </summary>
    /// <inheritdoc cref="Read(string)" path="/exception"/>
    public static IReadOnlyDictionary<string, NDarray> Read(Stream stream)
    {
        byte[] start = Formats.Peek(ref stream);
        if (Formats.Of(start) != Format.Npz)
        {
            throw Formats.Mismatch(Format.Npz, start);
        }

        stream = stream.CanSeek ? new TailStream(stream) : new SpoolStream(stream);
        using ZipArchive zip = OpenZip(stream);
        Expect(zip.Entries.Count > 0 || start.StartsWith("PK\x05\x06"u8), $"The zip directory is damaged: it lists no entry.");

        var arrays = new OrderedDictionary<string, NDarray>();
        var omissions = new Omissions();
        long room = stream.Length;
        foreach (ZipArchiveEntry entry in zip.Entries.Where(entry => entry.Length != 0 || !entry.FullName.EndsWith('/')))
        {
            // Entries that share their bytes could make a small file yield any amount of data.
            string place = PlaceOf(entry);
            Expect((ulong)entry.CompressedLength <= (ulong)room, $"{place}: The entries overlap, or claim more bytes than the file has.");
            room -= entry.CompressedLength;

            string name = entry.FullName.EndsWith(Suffix, StringComparison.Ordinal)
                ? entry.FullName[..^Suffix.Length]
                : entry.FullName;
            Expect(!arrays.ContainsKey(name), $"The file has two arrays named {Names.Quote(name)}.");
            if (Source.Within(place, () => Read(entry, omissions)) is { } array)
            {
                arrays.Add(name, array);
            }
        }

        omissions.Report(arrays.Count);
        return new ReadOnlyDictionary<string, NDarray>(arrays);
    }

    /// <summary>Writes arrays of any strides, deflated if asked. If that fails, a file already at the path stays as it was.</summary>
    /// <exception cref="ArgumentException">A name is not valid Unicode, or as a path it would lead out of the archive.</exception>
    public static void Write(string path, IReadOnlyDictionary<string, NDarray> arrays, bool compress = false) =>
        AtomicFile.Write(path, stream => Write(stream, arrays, compress));

    /// <summary>Writes arrays of any strides, deflated if asked, and leaves the stream open.</summary>
    /// <inheritdoc cref="Write(string, IReadOnlyDictionary{string, NDarray}, bool)" path="/exception"/>
    public static void Write(Stream stream, IReadOnlyDictionary<string, NDarray> arrays, bool compress = false)
    {
        Sink.Check(stream);
        var entries = Array.ConvertAll(Sink.Named(arrays), array => (EntryName(array.Name), array.Data));
        using var zip = new ZipArchive(stream.CanSeek ? new TailStream(stream) : stream, ZipArchiveMode.Create, leaveOpen: true);
        foreach (var (name, data) in entries)
        {
            ZipArchiveEntry entry = zip.CreateEntry(name, compress ? CompressionLevel.Optimal : CompressionLevel.NoCompression);
            entry.LastWriteTime = Epoch;
            using Stream contents = entry.Open();
            Npy.Write(contents, data);
        }
    }

    private static string PlaceOf(ZipArchiveEntry entry) => $"entry {Names.Quote(entry.FullName)}";

    private static ZipArchive OpenZip(Stream stream)
    {
        try
        {
            var zip = new ZipArchive(stream, ZipArchiveMode.Read, leaveOpen: true);

            // The directory is parsed on first use.
            _ = zip.Entries;
            return zip;
        }
        catch (InvalidDataException error)
        {
            throw Errors.File($"The zip file is damaged or cut short. {error.Message}", error);
        }
    }

    private static NDarray? Read(ZipArchiveEntry entry, Omissions omissions)
    {
        Expect(!entry.IsEncrypted, $"It is encrypted.");
        Expect(
            entry.Length / InflatingStream.MaxRatio <= entry.CompressedLength,
            $"It claims {entry.Length} bytes, which its {entry.CompressedLength} compressed bytes cannot hold.");

        using Stream contents = entry.Open();
        var checksummed = new ChecksumStream(new InflatingStream(contents));
        var source = new Source(checksummed);
        NDarray? array = null;
        try
        {
            var header = NpyHeader.Read(source);
            long length = source.Position + header.DataBytes;
            Expect(length == entry.Length, $"Its npy header accounts for {length} bytes, but the zip directory gives it {entry.Length}.");
            array = Npy.ReadData(source, header);
        }
        catch (InvalidDataException error) when (Omissions.IsForeign(error) && source.Position <= entry.Length)
        {
            // The checksum tells an entry of another kind from a damaged one.
            source.Skip(entry.Length - source.Position, "the entry");
            omissions.Add(PlaceOf(entry), error.Message);
        }

        source.ExpectEnd();
        Expect(checksummed.Checksum == entry.Crc32, $"Its data is damaged: the CRC-32 does not match.");
        return array;
    }

    /// <summary>Other programs take an entry's name for a path, so it must be one that stays as it is, inside the archive.</summary>
    private static string EntryName(string name)
    {
        string entry = name + Suffix, refusal = $"The name {Names.Quote(name)} cannot go into an npz file";
        bool leaves = entry is ['/', ..] or [_, ':', '/', ..] || entry.Split('/').Contains("..");
        Require(!leaves, $"{refusal}: as a path, it leads out of the archive.");
        Require(!name.AsSpan().ContainsAny('\\', '\0'), $"{refusal}: zip readers change a backslash or a NUL.");
        int most = ushort.MaxValue - Suffix.Length;
        Require(Encoding.UTF8.GetByteCount(name) <= most, $"{refusal}: the limit is {most} bytes.");
        return entry;
    }
}
