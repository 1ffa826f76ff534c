using System.Buffers.Binary;
using System.Globalization;
using System.IO.Hashing;
using System.Text;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>A safetensors file with a format version and a checksum. What its other fields mean is up to its kind.</summary>
/// <param name="Kind">What the file holds, for messages.</param>
/// <param name="VersionKey">The metadata field with the version, by which the kind is known.</param>
/// <param name="Version">The version that is written, and the newest that is read.</param>
internal sealed record Container(string Kind, string VersionKey, int Version)
{
    private const string ChecksumKey = "ndnet.checksum";

    public static readonly Container Model = new("model", "ndnet.format", 2);
    public static readonly Container Checkpoint = new("checkpoint", "ndnet.checkpoint", 1);

    /// <summary>The order of code points, as other languages sort. Ordinal order differs from it beyond U+FFFF.</summary>
    private static readonly Comparer<byte[]> ByteOrder = Comparer<byte[]>.Create((a, b) => a.AsSpan().SequenceCompareTo(b));

    public static string Field(SafetensorsFile file, string key) =>
        file.Metadata.GetValueOrDefault(key) ?? throw Errors.File($"The file's header lacks '{key}'.");

    /// <summary>The fields with the version and the checksum added.</summary>
    public Dictionary<string, string> Seal(IReadOnlyDictionary<string, NDarray> tensors, Dictionary<string, string> fields)
    {
        fields[VersionKey] = Version.ToString(CultureInfo.InvariantCulture);
        fields[ChecksumKey] = Checksum(tensors, fields);
        return fields;
    }

    public SafetensorsFile Check(SafetensorsFile file)
    {
        Expect(
            file.Metadata.TryGetValue(VersionKey, out string? text),
            $"This safetensors file is not an NDNet {Kind}. If it holds weights, read them and load them as a state dict.");
        Expect(
            int.TryParse(text, NumberStyles.None, CultureInfo.InvariantCulture, out int version) && version >= 1,
            $"'{text}' is not a version of the {Kind} format.");
        Expect(
            version <= Version,
            $"The {Kind} is in format {version}, but this release of NDNet reads only up to format {Version}. Upgrade NDNet.");
        Expect(
            Field(file, ChecksumKey) == Checksum(file.Tensors, file.Metadata),
            $"The {Kind} does not match its checksum: it has been damaged or altered since it was saved.");
        return file;
    }

    /// <summary>
    /// Covers what the header says and not how it is spelled, so it survives a tool that writes the same file again.
    /// </summary>
    private static string Checksum(IReadOnlyDictionary<string, NDarray> tensors, IReadOnlyDictionary<string, string> fields)
    {
        var hash = new XxHash128();
        foreach (string key in fields.Keys.Where(key => key != ChecksumKey).OrderBy(Encoding.UTF8.GetBytes, ByteOrder))
        {
            Append(key, fields[key]);
        }

        foreach (string name in tensors.Keys.OrderBy(Encoding.UTF8.GetBytes, ByteOrder))
        {
            NDarray tensor = tensors[name];
            string shape = string.Join(',', tensor.Shape.Select(length => length.ToString(CultureInfo.InvariantCulture)));
            Append(name, tensor.DType.Name(), shape);
            RawBytes.ForEach(tensor.Value, hash.Append);
        }

        return Convert.ToHexStringLower(hash.GetCurrentHash());

        void Append(params string[] texts)
        {
            Span<byte> length = stackalloc byte[sizeof(long)];
            foreach (byte[] bytes in texts.Select(Encoding.UTF8.GetBytes))
            {
                BinaryPrimitives.WriteInt64LittleEndian(length, bytes.Length);
                hash.Append(length);
                hash.Append(bytes);
            }
        }
    }
}
