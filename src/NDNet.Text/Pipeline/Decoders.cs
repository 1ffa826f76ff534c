using System.Globalization;
using System.Text;
using System.Text.Unicode;

namespace NDNet.Text;

/// <summary>Turns tokens into parts of a text, lazily: a part, of whole characters, comes once no later token can alter it.</summary>
internal delegate IEnumerable<string> TokenDecoder(IEnumerable<string> tokens);

/// <summary>The way back from tokens to text.</summary>
internal static class Decoders
{
    /// <summary>For a file that names no decoder.</summary>
    public static readonly TokenDecoder Spaced = tokens => tokens.Select((token, at) => at == 0 ? token : " " + token);

    /// <summary>What WordPiece's cleanup replaces in each token, in order.</summary>
    private static readonly (string From, string To)[] Cleanups =
    [
        (" .", "."), (" ?", "?"), (" !", "!"), (" ,", ","), (" ' ", "'"), (" n't", "n't"), (" 'm", "'m"), (" do not", " don't"),
        (" 's", "'s"), (" 've", "'ve"), (" 're", "'re"),
    ];

    public static TokenDecoder Read(Component decoder)
    {
        // Fuse and ByteLevel make one token of the whole text. Here it stays in parts, so that it can stream, and later steps are told.
        bool isFused = false;
        return ReadStep(decoder);

        TokenDecoder ReadStep(Component step)
        {
            Expect(!isFused || step.Type is "Strip" or "Fuse", $"After Fuse or ByteLevel, the decoder '{step.Type}' is not supported.");
            isFused |= step.Type is "Fuse" or "ByteLevel";
            return step.Type switch
            {
                "Sequence" => Sequence(step.Parts("decoders", "decoder", ReadStep)),
                "WordPiece" => JoinWords(step.RequiredText("prefix"), step.Flag("cleanup", absent: true)),
                "Metaspace" => new Metaspace(step).Decode,
                "Replace" => Each(Normalizers.Replace(step)),
                "ByteLevel" => ByteLevel(step),
                "ByteFallback" => ByteFallback,
                "Fuse" => tokens => tokens,
                "Strip" => Strip(step, isFused),
                _ => throw step.Unsupported(),
            };
        }
    }

    private static TokenDecoder Sequence(TokenDecoder[] steps) => tokens => steps.Aggregate(tokens, (parts, step) => step(parts));

    private static TokenDecoder Each(Func<string, string> rewrite) => tokens => tokens.Select(rewrite);

    private static TokenDecoder JoinWords(string prefix, bool cleansUp) => tokens => tokens.Select((token, at) =>
    {
        string part = at == 0 ? token : token.StartsWith(prefix, StringComparison.Ordinal) ? token[prefix.Length..] : " " + token;
        return cleansUp ? Cleanups.Aggregate(part, (text, rule) => text.Replace(rule.From, rule.To, StringComparison.Ordinal)) : part;
    });

    private static TokenDecoder ByteLevel(Component step)
    {
        step.Skip("add_prefix_space", "trim_offsets", "use_regex");
        return Decode;

        static IEnumerable<string> Decode(IEnumerable<string> tokens)
        {
            Decoder utf8 = Encoding.UTF8.GetDecoder();
            foreach (string token in tokens)
            {
                yield return Take(utf8, ByteAlphabet.Read(token), isLast: false);
            }

            yield return Take(utf8, [], isLast: true);
        }

        static string Take(Decoder utf8, byte[] bytes, bool isLast)
        {
            var units = new char[utf8.GetCharCount(bytes, isLast)];
            return new(units, 0, utf8.GetChars(bytes, units, isLast));
        }
    }

    /// <summary>One bad byte turns its whole run into U+FFFD, so a run is held until it ends.</summary>
    private static IEnumerable<string> ByteFallback(IEnumerable<string> tokens)
    {
        var run = new List<byte>();
        foreach (string token in tokens)
        {
            if (token is ['<', '0', 'x', _, _, '>']
                && byte.TryParse(token.AsSpan(3, 2), NumberStyles.AllowHexSpecifier, CultureInfo.InvariantCulture, out byte value))
            {
                run.Add(value);
                continue;
            }

            foreach (string part in PartsOf([.. run]).Append(token))
            {
                yield return part;
            }

            run.Clear();
        }

        foreach (string part in PartsOf([.. run]))
        {
            yield return part;
        }

        static IEnumerable<string> PartsOf(byte[] bytes) =>
            bytes is [] ? [] : Utf8.IsValid(bytes) ? [Encoding.UTF8.GetString(bytes)] : Enumerable.Repeat("\uFFFD", bytes.Length);
    }

    /// <summary>Takes up to a count of one character from the start of each token, or of the text if that is fused.</summary>
    private static TokenDecoder Strip(Component step, bool isFused)
    {
        string content = step.RequiredText("content");
        int count = step.Get("start").GetInt32();
        step.Supports("content", content.Length == 1);
        step.Supports("start", count >= 0);
        step.Supports("stop", step.Get("stop").GetInt32() == 0);
        return Decode;

        IEnumerable<string> Decode(IEnumerable<string> parts)
        {
            int left = count;
            foreach (string part in parts)
            {
                int taken = Math.Min(left, part.Length - part.AsSpan().TrimStart(content[0]).Length);
                yield return part[taken..];
                if (isFused)
                {
                    left = taken == part.Length ? left - taken : 0;
                }
            }
        }
    }
}
