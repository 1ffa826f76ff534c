using System.Text;

namespace NDNet.Gpu;

/// <summary>Text as the drivers take and give it.</summary>
internal static class NativeText
{
    public static byte[] Terminated(string text) => Encoding.UTF8.GetBytes(text + '\0');

    public static string Decode(byte[] text) => Encoding.UTF8.GetString(text).TrimEnd('\0').Trim();
}
