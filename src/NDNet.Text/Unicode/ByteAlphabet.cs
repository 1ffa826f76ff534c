using System.Text;

namespace NDNet.Text;

/// <summary>GPT-2's printable character for each byte: the byte itself if Latin-1 shows it, and else the next one from U+0100.</summary>
internal static class ByteAlphabet
{
    private static readonly char[] Letters = MakeLetters();
    private static readonly Dictionary<char, byte> Bytes = Letters.Index().ToDictionary(each => each.Item, each => (byte)each.Index);

    public static string Spell(string text) => new(Array.ConvertAll(Encoding.UTF8.GetBytes(text), value => Letters[value]));

    /// <summary>A token with other characters, as an added one may have, stands for itself.</summary>
    public static byte[] Read(string token) =>
        token.All(Bytes.ContainsKey) ? [.. token.Select(letter => Bytes[letter])] : Encoding.UTF8.GetBytes(token);

    private static char[] MakeLetters()
    {
        var letters = new char[256];
        char spare = '\u0100';
        for (char value = '\0'; value < letters.Length; value++)
        {
            letters[value] = value is (> ' ' and <= '~') or (> '\u00A0' and not '\u00AD') ? value : spare++;
        }

        return letters;
    }
}
