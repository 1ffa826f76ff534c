using System.Buffers.Binary;
using System.Globalization;
using System.Runtime.InteropServices;
using System.Text;

namespace NDNet.Text;

/// <summary>
/// The "Precompiled" normalizer: SentencePiece's table of replacements, as a double-array trie of UTF-8 and then strings that end in
/// zero. SentencePiece, and so Microsoft.ML.Tokenizers, replaces the longest match. Hugging Face goes by graphemes, as this does.
/// </summary>
internal sealed class CharsMap
{
    /// <summary>A grapheme of more bytes is looked up one character at a time.</summary>
    private const int MaxGraphemeBytes = 5;

    private readonly uint[] _units;
    private readonly byte[] _replacements;

    public CharsMap(byte[] map)
    {
        Expect(
            BinaryPrimitives.TryReadInt32LittleEndian(map, out int size) && size >= sizeof(uint) && size <= map.Length - sizeof(int),
            $"The precompiled_charsmap is cut short.");
        _units = MemoryMarshal.Cast<byte, uint>(map.AsSpan(sizeof(int), size)).ToArray();
        _replacements = map[(sizeof(int) + size)..];
    }

    public string Normalize(string text)
    {
        var result = new StringBuilder(text.Length);
        for (ReadOnlySpan<char> rest = text; !rest.IsEmpty;)
        {
            ReadOnlySpan<char> grapheme = rest[..StringInfo.GetNextTextElementLength(rest)];
            rest = rest[grapheme.Length..];
            if (Find(grapheme) is { } whole)
            {
                result.Append(whole);
                continue;
            }

            for (int at = 0, width; at < grapheme.Length; at += width)
            {
                width = char.IsHighSurrogate(grapheme[at]) ? 2 : 1;
                ReadOnlySpan<char> character = grapheme.Slice(at, width);
                result.Append(Find(character) is { } replacement ? replacement : character);
            }
        }

        return result.ToString();
    }

    // A unit holds its label in the low byte, "has a leaf" in bit 8, and its children's offset from bit 10. Bit 9 scales the offset.
    private static uint OffsetOf(uint unit) => unit >> 10 << ((unit & 1 << 9) == 0 ? 0 : 8);

    /// <summary>The replacement for the shortest key that the text starts with. It stands for the whole text.</summary>
    private string? Find(ReadOnlySpan<char> text)
    {
        Span<byte> key = stackalloc byte[MaxGraphemeBytes];
        if (!Encoding.UTF8.TryGetBytes(text, key, out int length))
        {
            return null;
        }

        uint node = OffsetOf(_units[0]);
        foreach (byte label in key[..length])
        {
            node ^= label;
            if (label == 0 || node >= _units.Length || (_units[node] & 0x8000_00FF) != label)
            {
                return null;
            }

            uint unit = _units[node];
            node ^= OffsetOf(unit);
            if ((unit & 1 << 8) != 0)
            {
                return ReplacementAt(node);
            }
        }

        return null;
    }

    private string ReplacementAt(uint leaf)
    {
        int start = leaf < _units.Length ? (int)(_units[leaf] & int.MaxValue) : int.MaxValue;
        int length = start < _replacements.Length ? _replacements.AsSpan(start).IndexOf((byte)0) : -1;
        Expect(length >= 0, $"The tokenizer's precompiled_charsmap is damaged.");
        return Encoding.UTF8.GetString(_replacements, start, length);
    }
}
