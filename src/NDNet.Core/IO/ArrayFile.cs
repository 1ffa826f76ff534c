using NDNet.IO;

namespace NDNet;

/// <summary>Reads a file whose format is known only from its contents, as <c>ndnet.io.read</c> does.</summary>
internal static class ArrayFile
{
    /// <summary>An array, or a dictionary of them by name.</summary>
    public static object Read(string path) => Source.Open<object>(path, stream =>
    {
        byte[] start = Formats.Peek(ref stream);
        return Formats.Of(start) switch
        {
            Format.Npy => Npy.ReadFile(stream, null),
            Format.Npz => Npz.Read(stream),
            Format.Safetensors => Safetensors.Read(stream).Tensors,
            Format.Json => ShardIndex.Read(stream).ReadShards(path, (_, shard) => new(shard)).Tensors,
            Format.Idx or Format.Gzip => Idx.Read(stream),
            _ => throw Formats.Mismatch(Format.Unknown, start),
        };
    });
}
