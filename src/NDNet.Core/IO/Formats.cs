using System.Text;

namespace NDNet.IO;

internal enum Format
{
    Unknown,
    Npy,
    Npz,
    Safetensors,
    Idx,
    Gzip,
    Pickle,
    Json,
}

/// <summary>Tells a file's format from its first bytes.</summary>
internal static class Formats
{
    /// <summary>Enough to tell any format.</summary>
    public const int SignatureBytes = 9;

    public const string NoPickles = "NDNet refuses pickles, since loading one runs code.";

    /// <summary>The first bytes of a stream, which is rewound, or else replaced by one that has them in front again.</summary>
    public static byte[] Peek(ref Stream stream)
    {
        byte[] start = new byte[SignatureBytes];
        start = start[..new Source(stream).ReadAtMost(start)];
        if (stream.CanSeek)
        {
            stream.Position -= start.Length;
        }
        else
        {
            stream = new JoinedStream(new MemoryStream(start), stream);
        }

        return start;
    }

    /// <summary>A safetensors file starts with a length, which can look like a short signature, so it is tried before those.</summary>
    public static Format Of(ReadOnlySpan<byte> start) => start switch
    {
        [_, _, _, _, 0, 0, 0, 0, (byte)'{'] => Format.Safetensors,
        _ when start.StartsWith(NpyHeader.Magic) => Format.Npy,
        [(byte)'P', (byte)'K', 3, 4, ..] or [(byte)'P', (byte)'K', 5, 6, ..] => Format.Npz,
        [0x1f, 0x8b, 8, ..] => Format.Gzip,
        [0, 0, var code, _, ..] when Idx.DTypeOf(code) is not null => Format.Idx,
        _ when SafetensorsHeader.CanStartWith(start) => Format.Safetensors,
        [0x80, >= 2 and <= 5, ..] => Format.Pickle,
        [0xef, 0xbb, 0xbf, ..] or [0xff, 0xfe, ..] or [0xfe, 0xff, ..] => Format.Json,
        [_, ..] when start.TrimStart(" \t\r\n"u8) is [] or [(byte)'{', ..] or [(byte)'/', (byte)'/' or (byte)'*', ..] => Format.Json,
        _ => Format.Unknown,
    };

    /// <summary>Says what the file seems to be instead.</summary>
    public static InvalidDataException Mismatch(Format expected, ReadOnlySpan<byte> start)
    {
        string found = Of(start) switch
        {
            _ when start.IsEmpty => "it is empty.",
            Format.Pickle => $"it is a pickle. {NoPickles}",
            Format.Npz when expected == Format.Safetensors => "it looks like an npz file, or one from torch.save. Load the latter "
                + "in PyTorch, and pass its state_dict to load_state_dict or write it as safetensors.",

            // Protobuf writes a model's small ir_version first, and then its producer or its graph.
            Format.Unknown when start is [0x08, < 0x20, 0x12 or 0x3a, ..] =>
                "it looks like an ONNX file. Read it with ndnet.onnx.load, or convert it with `ndnet convert`.",
            Format.Unknown when start.StartsWith("version h"u8) => "it looks like a Git LFS pointer. Fetch the file with `git lfs pull`.",
            var other when other != Format.Unknown && other != expected => $"it looks like {Name(other)}.",
            _ => $"it {(start.Length < SignatureBytes ? "has only" : "starts with")} the bytes {Shown(start)}.",
        };
        return Errors.File($"This is not {Name(expected)}: {found}");
    }

    private static string Shown(ReadOnlySpan<byte> start) => start.ContainsAnyExceptInRange((byte)'\t', (byte)'~')
        ? Convert.ToHexStringLower(start)
        : $"{Convert.ToHexStringLower(start)}, which are the text {Names.Quote(Encoding.ASCII.GetString(start))}";

    private static string Name(Format format) => format switch
    {
        Format.Npy => "an npy file",
        Format.Npz => "an npz file",
        Format.Safetensors => "a safetensors file",
        Format.Idx => "an IDX file",
        Format.Gzip => "a gzip file",
        Format.Json => "JSON, such as a shard index, which is read as arrays and by its path",
        _ => "an npy, npz, safetensors or IDX file",
    };
}
