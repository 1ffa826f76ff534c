using System.Globalization;

namespace NDNet.Storage;

/// <summary>Writes values for messages, the same in every culture.</summary>
internal static class Text
{
    /// <summary>In binary units, as containers' limits are given.</summary>
    public static string Bytes(long bytes) => bytes switch
    {
        < 1L << 20 => string.Create(CultureInfo.InvariantCulture, $"{bytes} bytes"),
        < 1L << 30 => string.Create(CultureInfo.InvariantCulture, $"{bytes / (double)(1L << 20):0.#} MiB"),
        _ => string.Create(CultureInfo.InvariantCulture, $"{bytes / (double)(1L << 30):0.##} GiB"),
    };

    public static string Tuple<T>(ReadOnlySpan<T> items)
        where T : IFormattable
    {
        string joined = string.Join(", ", items.ToArray().Select(item => item.ToString(null, CultureInfo.InvariantCulture)));
        return items.Length == 1 ? $"({joined},)" : $"({joined})";
    }
}
