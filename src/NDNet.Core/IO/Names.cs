using System.Buffers;
using System.Globalization;
using System.Text;

namespace NDNet.IO;

/// <summary>Text that comes from a user or from a file: paths, arrays' names and metadata.</summary>
internal static class Names
{
    private const int QuotedLength = 80;

    /// <summary>Refuses text that UTF-8 cannot hold, which an encoder would change without a word.</summary>
    public static string Checked(string? text, string what)
    {
        Require(text is not null, $"{what} is null.");
        for (int at = 0, used; at < text.Length; at += used)
        {
            bool whole = Rune.DecodeFromUtf16(text.AsSpan(at), out _, out used) == OperationStatus.Done;
            Require(whole, $"{what} is not valid Unicode: {Quote(text)} has a lone surrogate at index {at}.");
        }

        return text;
    }

    /// <summary>The text for a message: short, on one line, and with nothing that a terminal would act on.</summary>
    public static string Quote(ReadOnlySpan<char> text)
    {
        var quoted = new StringBuilder("'");
        foreach (char unit in text[..Math.Min(text.Length, QuotedLength)])
        {
            _ = char.GetUnicodeCategory(unit) is UnicodeCategory.Control or UnicodeCategory.Format or UnicodeCategory.Surrogate
                or UnicodeCategory.LineSeparator or UnicodeCategory.ParagraphSeparator
                ? quoted.Append(CultureInfo.InvariantCulture, $"\\u{(int)unit:x4}")
                : quoted.Append(unit);
        }

        return quoted.Append(text.Length > QuotedLength ? "...'" : "'").ToString();
    }
}
