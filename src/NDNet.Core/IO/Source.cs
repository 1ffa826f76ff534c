using System.Buffers;
using System.IO.MemoryMappedFiles;
using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.IO;

/// <summary>
/// The bytes of a file that is not trusted. Memory for what a header announces is taken only once the stream's length
/// vouches for it or, if the stream has no length, once a good share of it has arrived.
/// </summary>
internal sealed unsafe class Source
{
    private const int ChunkBytes = 256 << 10;

    /// <summary>How many times larger than the data received so far an allocation may be.</summary>
    private const int Credit = 8;

    /// <summary>A view is made of whole pages, and a process may have only so many. Smaller arrays are read.</summary>
    private const int MinViewBytes = 64 << 10;
    private const int MaxViews = 4096;

    private readonly Stream _stream;
    private readonly MemoryMappedFile? _mapping;

    /// <param name="stream">The bytes.</param>
    /// <param name="mapping">The same file, if arrays are to be views of it wherever they can.</param>
    public Source(Stream stream, MemoryMappedFile? mapping = null)
    {
        ArgumentNullException.ThrowIfNull(stream);
        Require(stream.CanRead, $"The stream is closed, or not open for reading.");
        _stream = stream;
        _mapping = mapping;
    }

    /// <summary>Given an array's position, it may give one that reads its own bytes later, which are then passed over.</summary>
    public Func<Element, Shape, long, Value?>? Defer { get; init; }

    /// <summary>The bytes read so far.</summary>
    public long Position { get; private set; }

    /// <summary>The bytes still to come; null if the stream cannot tell.</summary>
    public long? Remaining => _stream.CanSeek ? Math.Max(_stream.Length - _stream.Position, 0) : null;

    /// <summary>Reads a file, and puts its path in front of whatever is wrong with it.</summary>
    public static T Open<T>(string path, Func<Stream, T> read)
    {
        // Sharing lets a writer replace the file meanwhile, on Windows too.
        using var stream = new FileStream(
            SystemPath.ForOpening(path), FileMode.Open, FileAccess.Read, FileShare.ReadWrite | FileShare.Delete);
        return Within(path, () => read(stream));
    }

    /// <summary>As <see cref="Open"/>, with a private mapping. Its views outlive the call.</summary>
    public static T Map<T>(string path, Func<Source, T> read) => Open(path, stream =>
    {
        Require(stream.CanSeek, $"{path} is a pipe or a device, which cannot be memory-mapped.");
        using MemoryMappedFile? mapping = stream.Length < MinViewBytes ? null : MemoryMappedFile.CreateFromFile(
            (FileStream)stream, mapName: null, capacity: 0, MemoryMappedFileAccess.CopyOnWrite, HandleInheritability.None, leaveOpen: true);
        return read(new(stream, mapping));
    });

    /// <summary>Says in which file, or part of one, a fault lies.</summary>
    public static T Within<T>(string place, Func<T> read)
    {
        try
        {
            return read();
        }
        catch (InvalidDataException error)
        {
            throw Errors.File($"{place}: {error.Message}", error);
        }
    }

    /// <summary>The shape that a header gives, if an array can have it.</summary>
    public static Shape ShapeOf(ReadOnlySpan<long> lengths)
    {
        try
        {
            return Shape.From(lengths);
        }
        catch (ArgumentException error)
        {
            throw Errors.File($"{error.Message}", error);
        }
    }

    public static InvalidDataException Overlong(long end) =>
        Errors.File($"The data goes on past the {end} bytes that its header accounts for.");

    /// <summary>Fills the span, unless the stream ends first. Returns how many bytes came.</summary>
    public int ReadAtMost(Span<byte> bytes)
    {
        int count = _stream.ReadAtLeast(bytes, bytes.Length, throwOnEndOfStream: false);
        Position += count;
        return count;
    }

    public byte[] ReadBytes(int count, string what)
    {
        long end = Position + count;
        ExpectRoom(count, what);
        byte[] bytes = [];
        while (bytes.Length < count)
        {
            int have = bytes.Length;
            Array.Resize(ref bytes, (int)Math.Min(count, Math.Max(ChunkBytes, (long)have * Credit)));
            Fill(bytes.AsSpan(have), end, what);
        }

        return bytes;
    }

    /// <summary>A new row-major array.</summary>
    /// <param name="element">How it is stored.</param>
    /// <param name="shape">Its shape.</param>
    /// <param name="allocate">Where its memory comes from; by default, the pool.</param>
    public Value ReadArray(Element element, Shape shape, Func<long, Region>? allocate = null)
    {
        string what = $"the {element} array of shape {shape}";
        long bytes = shape.Size * element.Size, end = Position + bytes;
        ExpectRoom(bytes, what);
        if (CanView(element, bytes))
        {
            return new(element.DType, View(bytes), Layout.Dense(shape));
        }

        if (Defer?.Invoke(element, shape, Position) is { } deferred)
        {
            Skip(bytes, what);
            return deferred;
        }

        Queue<byte[]> early = _stream.CanSeek ? [] : ReadShare(bytes, what);

        Region region = (allocate ?? Region.Allocate)(new Spec(element.DType, shape).Bytes);
        var value = new Value(element.DType, region, Layout.Dense(shape));
        int growth = element.DType.Size() / element.Size;
        byte[]? narrow = growth > 1 ? ArrayPool<byte>.Shared.Rent(ChunkBytes) : null;
        for (long done = 0; done < bytes; done += ChunkBytes)
        {
            int count = (int)Math.Min(ChunkBytes, bytes - done);
            var decoded = new Span<byte>(value.Address + done * growth, count * growth);
            Span<byte> stored = early.TryDequeue(out byte[]? chunk) ? chunk
                : Fill(narrow is null ? decoded : narrow.AsSpan(0, count), end, what);
            element.Decode(stored, decoded);
        }

        if (narrow is not null)
        {
            ArrayPool<byte>.Shared.Return(narrow);
        }

        return value;
    }

    /// <summary>Passes over bytes, which must be there.</summary>
    public void Skip(long bytes, string what)
    {
        long end = Position + bytes;
        ExpectRoom(bytes, what);
        if (_stream.CanSeek)
        {
            _stream.Seek(bytes, SeekOrigin.Current);
            Position = end;
            return;
        }

        byte[] chunk = new byte[Math.Min(bytes, ChunkBytes)];
        while (Position < end)
        {
            Fill(chunk.AsSpan(0, (int)Math.Min(end - Position, chunk.Length)), end, what);
        }
    }

    /// <summary>Refuses at once what the stream is known to be too short for.</summary>
    public void ExpectRoom(long bytes, string what)
    {
        if (Remaining is { } left && left < bytes)
        {
            throw Truncated(Position + left, Position + bytes, what);
        }
    }

    public void ExpectEnd()
    {
        long end = Position;
        if (ReadAtMost(stackalloc byte[1]) > 0)
        {
            throw Overlong(end);
        }
    }

    private static InvalidDataException Truncated(long length, long needed, string what) =>
        Errors.File($"The file is cut short or its header is wrong: {what} ends at byte {needed}, but there are {length}.");

    private bool CanView(Element element, long bytes) => _mapping is not null && element.IsStoredAsRead
        && Position % element.Size == 0 && bytes >= Math.Max(MinViewBytes, _stream.Length / MaxViews);

    private Region View(long bytes)
    {
        Ledger.MakeRoom(bytes);
        var region = new Region(new MappedLease(_mapping!, Position, bytes));
        Position = _stream.Seek(bytes, SeekOrigin.Current);
        return region;
    }

    /// <summary>Receives enough of an array, in whole chunks, to justify memory for all of it.</summary>
    private Queue<byte[]> ReadShare(long bytes, string what)
    {
        var chunks = new Queue<byte[]>();
        long end = Position + bytes;
        for (long have = 0; (have + ChunkBytes) * Credit < bytes; have += ChunkBytes)
        {
            Pool.CheckFits(have * Credit);
            byte[] chunk = GC.AllocateUninitializedArray<byte>(ChunkBytes);
            Fill(chunk, end, what);
            chunks.Enqueue(chunk);
        }

        return chunks;
    }

    private Span<byte> Fill(Span<byte> bytes, long end, string what) =>
        ReadAtMost(bytes) == bytes.Length ? bytes : throw Truncated(Position, end, what);
}
