using System.Buffers;
using System.Buffers.Binary;
using System.Collections.ObjectModel;
using System.Text.Encodings.Web;
using System.Text.Json;
using System.Text.Unicode;
using NDNet.Storage;

namespace NDNet.IO;

/// <summary>What a safetensors file says of its tensors: a length of eight bytes, and that much JSON.</summary>
internal sealed record SafetensorsHeader(IReadOnlyList<SafetensorsHeader.Entry> Entries, IReadOnlyDictionary<string, string> Metadata)
{
    /// <summary>The limit of the format's own library.</summary>
    private const int MaxLength = 100_000_000;

    private const string MetadataKey = "__metadata__";

    /// <summary>In the order of <see cref="DType"/>.</summary>
    private static readonly string[] Codes = ["BOOL", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F32", "F64"];

    /// <summary>The format has no signature: only a length, whose top bytes are zero, and the start of a JSON object.</summary>
    public static bool CanStartWith(ReadOnlySpan<byte> start) =>
        start is [_, _, _, _, _, _, 0, 0, (byte)'{' or (byte)' ' or (byte)'\t' or (byte)'\n' or (byte)'\r'];

    public static SafetensorsHeader Read(Source source)
    {
        Span<byte> start = stackalloc byte[Formats.SignatureBytes];
        start = start[..source.ReadAtMost(start)];
        if (!CanStartWith(start))
        {
            throw Formats.Mismatch(Format.Safetensors, start);
        }

        ulong length = BinaryPrimitives.ReadUInt64LittleEndian(start);
        Expect(length is >= 2 and <= MaxLength, $"The safetensors header claims {length} bytes: it must have from 2 to {MaxLength}.");
        byte[] json = [start[^1], .. source.ReadBytes((int)length - 1, "the safetensors header")];
        Expect(Utf8.IsValid(json), $"The safetensors header is not valid UTF-8.");
        try
        {
            return Parse(json);
        }
        catch (JsonException error)
        {
            throw Errors.File(
                $"The safetensors header is not valid JSON, at byte {error.BytePositionInLine} of line {error.LineNumber + 1}.", error);
        }
    }

    /// <summary>The entries as their data lies, which must be without overlaps or gaps.</summary>
    public Entry[] InDataOrder()
    {
        Entry[] sorted = [.. Entries.OrderBy(entry => (entry.Begin, entry.End))];
        for (int i = 0; i < sorted.Length; i++)
        {
            long expected = i == 0 ? 0 : sorted[i - 1].End;
            Expect(sorted[i].Begin >= expected, $"The data of {sorted[i].Place} overlaps that of {sorted[i - 1].Place}.");
            Expect(sorted[i].Begin == expected, $"No tensor accounts for bytes {expected} to {sorted[i].Begin} of the data.");
        }

        return sorted;
    }

    public void Write(Stream stream)
    {
        long text = Entries.Sum(entry => (long)entry.Name.Length);
        foreach (var (key, value) in Metadata)
        {
            text += (long)Names.Checked(key, "A metadata key").Length + Names.Checked(value, $"The metadata {Names.Quote(key)}").Length;
        }

        Require(text <= MaxLength, $"The names and metadata have {text} characters, but a safetensors header holds {MaxLength} bytes.");
        ReadOnlySpan<byte> json = ToJson();

        // Spaces pad the header so that the data starts on a multiple of eight.
        int length = (json.Length + 7) & -8;
        Require(length <= MaxLength, $"The safetensors header would have {length} bytes: the limit is {MaxLength}.");
        Span<byte> prefix = stackalloc byte[8];
        BinaryPrimitives.WriteInt64LittleEndian(prefix, length);
        stream.Write(prefix);
        stream.Write(json);
        stream.Write("       "u8[..(length - json.Length)]);
    }

    private static SafetensorsHeader Parse(byte[] bytes)
    {
        var json = new Utf8JsonReader(bytes);
        List<Entry> entries = [];
        HashSet<string> names = [];
        OrderedDictionary<string, string> metadata = [];
        Expect(json.Read() && json.TokenType == JsonTokenType.StartObject, $"The safetensors header is not a JSON object.");
        while (NextKey(ref json) is { } name)
        {
            Expect(names.Add(name), $"The safetensors header has the name {Names.Quote(name)} twice.");
            if (name != MetadataKey)
            {
                entries.Add(ParseEntry(ref json, name));
            }
            else if (json.TokenType != JsonTokenType.Null)
            {
                Expect(json.TokenType == JsonTokenType.StartObject, $"The safetensors metadata is not a JSON object.");
                while (NextKey(ref json) is { } key)
                {
                    Expect(json.TokenType == JsonTokenType.String, $"The metadata {Names.Quote(key)} is not a string.");
                    Expect(metadata.TryAdd(key, Text(ref json)), $"The metadata has the key {Names.Quote(key)} twice.");
                }
            }
        }

        // Reading on refuses anything but white space after the object.
        json.Read();
        return new(entries, new ReadOnlyDictionary<string, string>(metadata));
    }

    private static Entry ParseEntry(ref Utf8JsonReader json, string name)
    {
        try
        {
            string? code = null;
            Shape? shape = null;
            long[]? offsets = null;
            Expect(json.TokenType == JsonTokenType.StartObject, $"Its description is not a JSON object.");
            while (NextKey(ref json) is { } key)
            {
                switch (key)
                {
                    case "dtype" when code is null:
                        Expect(json.TokenType == JsonTokenType.String, $"Its dtype is not a string.");
                        code = Text(ref json);
                        break;
                    case "shape" when shape is null:
                        shape = Source.ShapeOf(ParseCounts(ref json, key, Shape.MaxRank));
                        break;
                    case "data_offsets" when offsets is null:
                        offsets = ParseCounts(ref json, key, 2);
                        break;
                    default:
                        Expect(key is not ("dtype" or "shape" or "data_offsets"), $"It has the key '{key}' twice.");
                        json.Skip();
                        break;
                }
            }

            Expect(code is not null && shape is not null && offsets is [_, _], $"It needs a dtype, a shape and two data offsets.");
            var entry = new Entry(name, code, shape.Value, offsets[0], offsets[1]);
            long? bytes = shape.Value.Size * entry.Element?.Size;
            Expect(
                bytes is null || entry.End - entry.Begin == bytes,
                $"As {entry.Element} of shape {shape} it has {bytes} bytes, but its offsets are {entry.Begin} and {entry.End}.");
            Expect(entry.Begin <= entry.End, $"Its offsets are {entry.Begin} and {entry.End}, so it ends before it begins.");
            return entry;
        }
        catch (InvalidDataException error)
        {
            throw Errors.File($"tensor {Names.Quote(name)}: {error.Message}", error);
        }
    }

    private static long[] ParseCounts(ref Utf8JsonReader json, string key, int most)
    {
        List<long> counts = [];
        Expect(json.TokenType == JsonTokenType.StartArray, $"'{key}' is not a list.");
        while (json.Read() && json.TokenType != JsonTokenType.EndArray)
        {
            Expect(counts.Count < most, $"'{key}' is too long: the limit is {most} numbers.");
            counts.Add(json.TokenType == JsonTokenType.Number && json.TryGetInt64(out long count) && count >= 0
                ? count
                : throw Errors.File($"'{key}' must hold whole numbers from 0 to 2^63 - 1."));
        }

        return [.. counts];
    }

    /// <summary>Moves to the value of an object's next member, and returns its key; null at the object's end.</summary>
    private static string? NextKey(ref Utf8JsonReader json)
    {
        if (!json.Read() || json.TokenType == JsonTokenType.EndObject)
        {
            return null;
        }

        string key = Text(ref json);
        json.Read();
        return key;
    }

    private static string Text(ref Utf8JsonReader json)
    {
        try
        {
            return json.GetString()!;
        }
        catch (InvalidOperationException error)
        {
            throw Errors.File($"The safetensors header has a string with a lone surrogate, at byte {json.TokenStartIndex}.", error);
        }
    }

    private ReadOnlySpan<byte> ToJson()
    {
        // The stricter default escapes for HTML, and would spend six bytes on each quote or non-ASCII letter.
        var buffer = new ArrayBufferWriter<byte>();
        using var json = new Utf8JsonWriter(buffer, new() { Encoder = JavaScriptEncoder.UnsafeRelaxedJsonEscaping });
        json.WriteStartObject();
        if (Metadata.Count > 0)
        {
            json.WriteStartObject(MetadataKey);
            foreach (var (key, value) in Metadata)
            {
                json.WriteString(key, value);
            }

            json.WriteEndObject();
        }

        foreach (Entry entry in Entries)
        {
            Require(entry.Name != MetadataKey, $"A tensor cannot be named '{MetadataKey}': the metadata is kept under that name.");
            json.WriteStartObject(entry.Name);
            json.WriteString("dtype", entry.Code);
            WriteCounts(json, "shape", entry.Shape.Select(length => (long)length));
            WriteCounts(json, "data_offsets", [entry.Begin, entry.End]);
            json.WriteEndObject();
        }

        json.WriteEndObject();
        json.Flush();
        return buffer.WrittenSpan;
    }

    private static void WriteCounts(Utf8JsonWriter json, string key, IEnumerable<long> counts)
    {
        json.WriteStartArray(key);
        foreach (long count in counts)
        {
            json.WriteNumberValue(count);
        }

        json.WriteEndArray();
    }

    /// <summary>One tensor. Its offsets count from the end of the header.</summary>
    internal sealed record Entry(string Name, string Code, Shape Shape, long Begin, long End)
    {
        /// <summary>Null for a dtype that NDNet lacks.</summary>
        public Element? Element => Code switch
        {
            "F16" => IO.Element.Float16,
            "BF16" => IO.Element.BFloat16,
            _ => Array.IndexOf(Codes, Code) is >= 0 and int index ? new Element((DType)index) : null,
        };

        public string Place => $"tensor {Names.Quote(Name)}";

        public string WhyUnreadable => $"Its dtype is {Names.Quote(Code)}; NDNet reads {string.Join(", ", Codes)}, F16 and BF16.";

        public static Entry For(string name, DType dtype, Shape shape, long begin) =>
            new(name, Codes[(int)dtype], shape, begin, begin + shape.Size * dtype.Size());
    }
}
