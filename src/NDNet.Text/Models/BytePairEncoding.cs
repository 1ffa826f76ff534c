using System.Text.Json;
using NDNet.IO;

namespace NDNet.Text;

/// <summary>
/// The model of GPT-2 and Llama: neighbours merge, in the order of a list. Microsoft.ML.Tokenizers' BPE has neither byte fallback nor
/// ignore_merges, and its time grows with the square of a word's length. To Llama 2 a whole text is one word, so the merging is done here.
/// </summary>
internal sealed class BytePairEncoding : SubwordModel
{
    /// <summary>In place of a symbol that has merged into the one before it.</summary>
    private const int Gone = -1;

    private readonly Dictionary<(int Left, int Right), (int Rank, int Id)> _merges = [];
    private readonly int? _unknownId;
    private readonly bool _fusesUnknown;
    private readonly bool _fallsBackToBytes;
    private readonly bool _prefersWholeWords;

    public BytePairEncoding(Component model)
        : base(VocabularyOf(model))
    {
        model.Supports("dropout", model.Find("dropout")?.GetDouble() is null or 0);
        model.Supports("continuing_subword_prefix", model.Text("continuing_subword_prefix") is null or "");
        model.Supports("end_of_word_suffix", model.Text("end_of_word_suffix") is null or "");
        _unknownId = model.Text("unk_token") is { } unknown ? UnknownIdOf(unknown) : null;
        _fusesUnknown = model.Flag("fuse_unk");
        _fallsBackToBytes = model.Flag("byte_fallback");
        _prefersWholeWords = model.Flag("ignore_merges");
        foreach (var (rank, (left, right)) in model.Get("merges").EnumerateArray().Where(IsMerge).Select(PairOf).Index())
        {
            _merges[(MergedId(left), MergedId(right))] = (rank, MergedId(left + right));
        }
    }

    public override void Encode(string word, List<int> ids)
    {
        if (_prefersWholeWords && Ids.TryGetValue(word, out int whole))
        {
            ids.Add(whole);
            return;
        }

        List<int> symbols = Spell(word);
        Merge(symbols);
        ids.AddRange(symbols.Where(symbol => symbol != Gone));
    }

    /// <summary>A list that was copied from a merges.txt may still have that file's heading.</summary>
    private static bool IsMerge(JsonElement line) =>
        line.ValueKind != JsonValueKind.String || !TokenOf(line).StartsWith("#version", StringComparison.Ordinal);

    /// <summary>A list of two tokens or, in older files, one string with a space between them.</summary>
    private static (string, string) PairOf(JsonElement merge) =>
        (merge.ValueKind == JsonValueKind.Array ? [.. merge.EnumerateArray().Select(TokenOf)] : TokenOf(merge).Split(' '))
            is [var left, var right]
            ? (left, right)
            : throw Errors.File($"The merge {Names.Quote(merge.ToString())} is not two tokens.");

    private int MergedId(string token) =>
        Ids.TryGetValue(token, out int id) ? id : throw Errors.File($"The vocabulary lacks {Names.Quote(token)}, which a merge needs.");

    /// <summary>
    /// The ids of a word's characters. As in Hugging Face, an unknown token waits for the next known character, and a model that has no
    /// such token drops what it cannot spell.
    /// </summary>
    private List<int> Spell(string word)
    {
        var symbols = new List<int>(word.Length);
        var ids = Ids.GetAlternateLookup<ReadOnlySpan<char>>();
        bool owesUnknown = false;
        for (int at = 0, width; at < word.Length; at += width)
        {
            width = char.IsHighSurrogate(word[at]) ? 2 : 1;
            if (ids.TryGetValue(word.AsSpan(at, width), out int id))
            {
                AddUnknown();
                symbols.Add(id);
            }
            else if (!(_fallsBackToBytes && TryAddBytes(word.Substring(at, width), symbols)))
            {
                if (!_fusesUnknown)
                {
                    AddUnknown();
                }

                owesUnknown = true;
            }
        }

        AddUnknown();
        return symbols;

        void AddUnknown()
        {
            if (owesUnknown && _unknownId is { } unknown)
            {
                symbols.Add(unknown);
            }

            owesUnknown = false;
        }
    }

    /// <summary>The lowest rank goes first, and then the leftmost. The symbols are a linked list, and the pairs wait in a heap.</summary>
    private void Merge(List<int> symbols)
    {
        int count = symbols.Count;
        int[] previous = [.. Enumerable.Range(-1, count + 1)], next = [.. Enumerable.Range(1, count)];
        var waiting = new PriorityQueue<(int Left, int Id), long>();
        for (int at = 0; at < count; at++)
        {
            Offer(at);
        }

        while (waiting.TryDequeue(out var pair, out _))
        {
            int left = pair.Left, right = next[left];
            if (MergeAt(left)?.Id != pair.Id)
            {
                continue;
            }

            symbols[left] = pair.Id;
            symbols[right] = Gone;
            next[left] = next[right];
            previous[next[left]] = left;
            Offer(previous[left]);
            Offer(left);
        }

        (int Rank, int Id)? MergeAt(int left) =>
            left >= 0 && next[left] < count && _merges.TryGetValue((symbols[left], symbols[next[left]]), out var merge) ? merge : null;

        void Offer(int left)
        {
            if (MergeAt(left) is var (rank, id))
            {
                waiting.Enqueue((left, id), (long)rank << 32 | (uint)left);
            }
        }
    }
}
