using System.Collections.ObjectModel;
using NDNet.Autograd;
using NDNet.IO;
using NDNet.Storage;

namespace NDNet;

/// <summary>The safetensors file: named arrays and text metadata, as PyTorch and most model hubs exchange them.</summary>
public static class Safetensors
{
    /// <summary>Reads every tensor into a new row-major array, from one file or from the shards that an index lists.</summary>
    /// <remarks>float16 and bfloat16 become float32. A tensor of a dtype that NDNet lacks is left out, with a warning.</remarks>
    /// <exception cref="InvalidDataException">The file is damaged, or holds only dtypes that NDNet lacks.</exception>
    public static SafetensorsFile Read(string path) => Read(path, (_, stream) => new(stream));

    /// <summary>As <see cref="Read(string)"/>, for one file. It reads the stream to its end, and leaves it open.</summary>
    /// <inheritdoc cref="Read(string)" path="/exception"/>
    public static SafetensorsFile Read(Stream stream) => Read(new Source(stream));

    /// <summary>Reads the metadata alone, without the tensors.</summary>
    /// <exception cref="InvalidDataException">The header is damaged.</exception>
    public static IReadOnlyDictionary<string, string> ReadMetadata(string path) =>
        Source.Open(path, stream => IsIndex(ref stream) ? ShardIndex.Read(stream).Metadata : SafetensorsHeader.Read(new(stream)).Metadata);

    /// <summary>Writes arrays of any strides. If that fails, a file already at the path stays as it was.</summary>
    /// <exception cref="ArgumentException">A name is <c>__metadata__</c>, or some text is not valid Unicode.</exception>
    public static void Write(
        string path, IReadOnlyDictionary<string, NDarray> tensors, IReadOnlyDictionary<string, string>? metadata = null) =>
        AtomicFile.Write(path, stream => Write(stream, tensors, metadata));

    /// <summary>Writes arrays of any strides, and leaves the stream open.</summary>
    /// <exception cref="ArgumentException">A name is <c>__metadata__</c>, or some text is not valid Unicode.</exception>
    public static void Write(
        Stream stream, IReadOnlyDictionary<string, NDarray> tensors, IReadOnlyDictionary<string, string>? metadata = null)
    {
        Sink.Check(stream);
        var named = Sink.Named(tensors);
        var entries = new SafetensorsHeader.Entry[named.Length];

        // With the widest elements first, every tensor is aligned for readers that map the file.
        int[] order = [.. Enumerable.Range(0, named.Length).OrderByDescending(i => named[i].Data.DType.Size())];
        long offset = 0;
        foreach (int i in order)
        {
            var (name, data) = named[i];
            entries[i] = SafetensorsHeader.Entry.For(name, data.DType, data.Shape, offset);
            offset = entries[i].End;
        }

        new SafetensorsHeader(entries, metadata ?? ReadOnlyDictionary<string, string>.Empty).Write(stream);
        foreach (int i in order)
        {
            RawBytes.ForEach(named[i].Data, stream.Write);
        }
    }

    /// <summary>As <see cref="Read(string)"/>, with a function that makes the source of each file, from its path and its stream.</summary>
    internal static SafetensorsFile Read(string path, Func<string, Stream, Source> open) =>
        Source.Open(path, stream => IsIndex(ref stream) ? ShardIndex.Read(stream).ReadShards(path, open) : Read(open(path, stream)));

    /// <summary>Reads one file, and refuses it if any tensor would be left out. Models and checkpoints are read so.</summary>
    internal static SafetensorsFile ReadWhole(string path) => Source.Open(path, ReadWhole);

    internal static SafetensorsFile ReadWhole(Stream stream) => ReadWhole(new Source(stream));

    /// <summary>As <see cref="ReadWhole(string)"/>, but large tensors that need no conversion are views of a private mapping.</summary>
    internal static SafetensorsFile Map(string path) => Source.Map(path, ReadWhole);

    /// <summary>Reads the data that follows a header. Weights are kept for long, so they take just their size.</summary>
    internal static SafetensorsFile ReadTensors(Source source, SafetensorsHeader header, Omissions omissions, Predicate<string> isWanted)
    {
        SafetensorsHeader.Entry[] stored = header.InDataOrder();
        source.ExpectRoom(stored is [.., var last] ? last.End : 0, "the data of the tensors");

        var tensors = new OrderedDictionary<string, NDarray>();
        foreach (SafetensorsHeader.Entry entry in header.Entries.Where(entry => isWanted(entry.Name)))
        {
            if (entry.Element is null)
            {
                omissions.Add(entry.Place, entry.WhyUnreadable);
            }
            else
            {
                // The header's order is kept, and the arrays come in that of the data.
                tensors.Add(entry.Name, null!);
            }
        }

        foreach (SafetensorsHeader.Entry entry in stored)
        {
            if (entry.Element is { } element && tensors.ContainsKey(entry.Name))
            {
                Value tensor = Source.Within(entry.Place, () => source.ReadArray(element, entry.Shape, Region.AllocateUnpooled));
                tensors[entry.Name] = NDarray.Of(tensor);
            }
            else
            {
                source.Skip(entry.End - entry.Begin, entry.Place);
            }
        }

        source.ExpectEnd();
        return new(new ReadOnlyDictionary<string, NDarray>(tensors), header.Metadata);
    }

    private static bool IsIndex(ref Stream stream) => Formats.Of(Formats.Peek(ref stream)) == Format.Json;

    private static SafetensorsFile Read(Source source)
    {
        var omissions = new Omissions();
        SafetensorsFile file = Read(source, omissions);
        omissions.Report(file.Tensors.Count);
        return file;
    }

    private static SafetensorsFile ReadWhole(Source source)
    {
        var omissions = new Omissions();
        SafetensorsFile file = Read(source, omissions);
        omissions.ExpectNone();
        return file;
    }

    private static SafetensorsFile Read(Source source, Omissions omissions) =>
        ReadTensors(source, SafetensorsHeader.Read(source), omissions, _ => true);
}

/// <summary>What a safetensors file holds.</summary>
public sealed class SafetensorsFile
{
    internal SafetensorsFile(IReadOnlyDictionary<string, NDarray> tensors, IReadOnlyDictionary<string, string> metadata)
    {
        Tensors = tensors;
        Metadata = metadata;
    }

    /// <summary>The arrays, in the order of the file's header. Each is writable and contiguous, and has its own memory.</summary>
    public IReadOnlyDictionary<string, NDarray> Tensors { get; }

    /// <summary>The text stored with them; empty if there is none.</summary>
    public IReadOnlyDictionary<string, string> Metadata { get; }
}
