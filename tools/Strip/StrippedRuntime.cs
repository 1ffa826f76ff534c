using System.IO.Compression;
using System.Runtime.CompilerServices;

namespace NDNet.Tools;

/// <summary>
/// What stripped code calls. <see cref="RuntimeCopy"/> puts this class in each assembly, and can copy neither a lambda
/// nor a handler, such as that of <c>using</c>.
/// </summary>
internal static class StrippedRuntime
{
    public const string MessageResource = "Messages";

    /// <summary>The compiler's own, with which it joins the hash codes of a record's fields.</summary>
    public const int HashFactor = -1521134295;

    private static string[]? _messages;

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static bool Equal<T>(T left, T right) => EqualityComparer<T>.Default.Equals(left, right);

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static int Hash<T>(int before, T value) => (before * HashFactor) + EqualityComparer<T>.Default.GetHashCode(value!);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static string Message(int index) => (_messages ??= ReadMessages())[index];

    private static string[] ReadMessages()
    {
        Stream packed = typeof(StrippedRuntime).Assembly.GetManifestResourceStream(MessageResource)!;
        var reader = new BinaryReader(new DeflateStream(packed, CompressionMode.Decompress));
        var messages = new string[reader.ReadInt32()];
        for (int i = 0; i < messages.Length; i++)
        {
            messages[i] = reader.ReadString();
        }

        reader.Dispose();
        return messages;
    }
}
