using System.Text;
using Microsoft.ML.Tokenizers;

namespace NDNet.Text;

/// <summary>
/// BERT's model: the longest token that fits, again and again. Microsoft.ML.Tokenizers does the search, on one word at a time. Its own
/// BERT pipeline is not used, since that joins the words around a newline and drops symbols and accented words.
/// </summary>
internal sealed class WordPiece : SubwordModel
{
    /// <summary>The search of a word takes time that grows faster than its length.</summary>
    private const int WordLengthLimit = 1000;

    private readonly WordPieceTokenizer _search;
    private readonly int[] _idOfLine;
    private readonly int _unknownId;
    private readonly int _maxWordLength;

    public WordPiece(Component model)
        : base(VocabularyOf(model))
    {
        string unknown = model.RequiredText("unk_token"), prefix = model.RequiredText("continuing_subword_prefix");
        model.Supports("unk_token", unknown != "");
        model.Supports("continuing_subword_prefix", prefix != "");
        _unknownId = UnknownIdOf(unknown);
        _maxWordLength = model.Get("max_input_chars_per_word").GetInt32();
        model.Supports("max_input_chars_per_word", _maxWordLength is > 0 and <= WordLengthLimit);

        // The library reads a vocabulary only as lines, and measures a word in UTF-16 units where Hugging Face counts code points.
        string[] lines = [.. Ids.Keys.Where(token => token != "")];
        Expect(!lines.Any(token => token.AsSpan().ContainsAny('\r', '\n')), $"A WordPiece token with a line break is not supported.");
        _idOfLine = Array.ConvertAll(lines, token => Ids[token]);
        using var file = new MemoryStream([.. Encoding.UTF8.Preamble, .. Encoding.UTF8.GetBytes(string.Join('\n', lines))]);
        _search = WordPieceTokenizer.Create(
            file, new() { UnknownToken = unknown, ContinuingSubwordPrefix = prefix, MaxInputCharsPerWord = 2 * _maxWordLength });
    }

    public override void Encode(string word, List<int> ids)
    {
        if (word.Length > _maxWordLength && word.EnumerateRunes().Count() > _maxWordLength)
        {
            ids.Add(_unknownId);
            return;
        }

        foreach (int line in _search.EncodeToIds(word, considerPreTokenization: false, considerNormalization: false))
        {
            ids.Add(_idOfLine[line]);
        }
    }
}
