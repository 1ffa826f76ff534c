using System.Globalization;
using System.Text.Json;

namespace NDNet.Text;

/// <summary>
/// SentencePiece's model: the split whose tokens' scores have the greatest sum. Microsoft.ML.Tokenizers takes scores as float32 and
/// Hugging Face as float64. Splits such as "0 00" and "00 0" differ by rounding alone, so the search is done here.
/// </summary>
internal sealed class Unigram : SubwordModel
{
    private const double UnknownPenalty = 10;

    private readonly Trie _trie = new();
    private readonly double[] _scores;
    private readonly double _unknownScore;
    private readonly int? _unknownId;
    private readonly bool _fallsBackToBytes;

    public Unigram(Component model)
        : base(model.Get("vocab").EnumerateArray().Select((entry, id) => (TokenOf(entry[0]), id)))
    {
        _scores = [.. model.Get("vocab").EnumerateArray().Select(entry => ScoreOf(entry[1]))];
        _unknownScore = _scores.Min() - UnknownPenalty;
        _unknownId = model.Find("unk_id")?.GetInt32();
        Expect(_unknownId is not { } id || Tokens.ContainsKey(id), $"The unk_id, {_unknownId}, is not in the vocabulary.");
        _fallsBackToBytes = model.Flag("byte_fallback");
        foreach (var (token, tokenId) in Ids)
        {
            _trie.Add(token, tokenId);
        }
    }

    public override int Size => _scores.Length;

    public override void Encode(string word, List<int> ids)
    {
        Step[] best = Search(word);
        var path = new Stack<(Range Place, int Id)>();
        for (int end = word.Length, start; end > 0; end = start)
        {
            int id = best[end].Id;
            start = end - best[end].Length;
            while (id == _unknownId && start > 0 && best[start].Id == id)
            {
                start -= best[start].Length;
            }

            path.Push((start..end, id));
        }

        foreach (var (place, id) in path)
        {
            if (id != _unknownId)
            {
                ids.Add(id);
            }
            else if (Ids.TryGetValue(word[place], out int known))
            {
                ids.Add(known);
            }
            else if (!(_fallsBackToBytes && TryAddBytes(word[place], ids)))
            {
                ids.Add(id);
            }
        }
    }

    /// <summary>
    /// Hugging Face reads a number's digits as an integer, and divides by a power of ten. That rounds twice, and one score in seven
    /// comes out a last bit away from the nearest float64, which is enough to decide between two splits.
    /// </summary>
    private static double ScoreOf(JsonElement number)
    {
        double nearest = number.GetDouble();
        Expect(double.IsFinite(nearest), $"A token's score is not finite.");
        return number.GetRawText().TrimStart('-').Split('.') is [var whole, { Length: <= 22 } fraction]
            && ulong.TryParse(whole + fraction, NumberStyles.None, CultureInfo.InvariantCulture, out ulong digits)
            ? double.CopySign(digits / double.Parse($"1e{fraction.Length}", CultureInfo.InvariantCulture), nearest)
            : nearest;
    }

    /// <summary>Viterbi's algorithm. For each position, the last token of the best split that ends there.</summary>
    private Step[] Search(string word)
    {
        var best = new Step[word.Length + 1];
        for (int start = 0, width; start < word.Length; start += width)
        {
            width = char.IsHighSurrogate(word[start]) ? 2 : 1;
            bool isKnown = false;
            foreach (var (length, id) in _trie.PrefixesOf(word.AsSpan(start)))
            {
                isKnown |= length == width;
                Offer(start, length, id, _scores[id]);
            }

            if (!isKnown)
            {
                Offer(start, width, _unknownId ?? throw Unspellable(word.Substring(start, width)), _unknownScore);
            }
        }

        return best;

        void Offer(int start, int length, int id, double score)
        {
            double total = best[start].Total + score;
            if (best[start + length].Length == 0 || total > best[start + length].Total)
            {
                best[start + length] = new(length, id, total);
            }
        }
    }

    private static ArgumentException Unspellable(string character) =>
        Errors.Value($"The vocabulary lacks {IO.Names.Quote(character)}, and has no unknown token to stand for it.");

    private readonly record struct Step(int Length, int Id, double Total);
}
