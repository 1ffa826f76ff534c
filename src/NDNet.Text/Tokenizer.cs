using System.Buffers;
using System.Text;

namespace NDNet.Text;

/// <summary>Turns text into a model's token ids and back, as Hugging Face's <c>tokenizers</c> does. Threads may share one.</summary>
public sealed class Tokenizer
{
    private readonly AddedTokens _added;
    private readonly PreTokenizer _preTokenizer;
    private readonly SubwordModel _model;
    private readonly Template _template;
    private readonly TokenDecoder _decoder;

    private Tokenizer(string json, Component file)
    {
        Json = json;
        file.Supports("version", file.Text("version") is null or "1.0");

        // These two are left over from the last call before the file was saved. transformers, too, sets them anew for each call.
        file.Skip("padding", "truncation");

        _model = Component.Read(file.Get("model"), "model", ReadModel);
        Func<string, string>[] normalizers = file.Part("normalizer", "normalizer", Normalizers.Read) ?? [];
        _added = new(file, _model, text => normalizers.Aggregate(text, (current, step) => step(current)));
        _preTokenizer = file.Part("pre_tokenizer", "pre-tokenizer", step => PreTokenizers.Read(step, seesOriginal: normalizers is []))
            ?? ((text, _) => [text]);
        _template = file.Part("post_processor", "post-processor", Template.Read) ?? Template.Plain;
        _decoder = file.Part("decoder", "decoder", Decoders.Read) ?? Decoders.Spaced;
    }

    /// <summary>The text of a tokenizer.json from which <see cref="FromJson"/> makes this tokenizer again.</summary>
    internal string Json { get; }

    /// <summary>How many tokens the vocabulary has, without the added ones.</summary>
    internal int BaseSize => _model.Size;

    /// <summary>Reads a <c>tokenizer.json</c>, a BERT <c>vocab.txt</c>, or a folder that holds either.</summary>
    /// <exception cref="InvalidDataException">The file is malformed, or has a component or an option that is not supported.</exception>
    public static Tokenizer Load(string path)
    {
        ArgumentException.ThrowIfNullOrEmpty(path);
        return TokenizerFiles.Load(path);
    }

    /// <summary>Returns the ids of a text's tokens.</summary>
    /// <param name="text">Any text. A special token that is written in it becomes that token.</param>
    /// <param name="maxLength">The most ids to return, special tokens included. The text loses its end to fit.</param>
    /// <param name="addSpecialTokens">Whether to add those that the model expects around a text, such as [CLS] and [SEP].</param>
    public int[] Encode(string text, int? maxLength = null, bool addSpecialTokens = true) =>
        _template.Apply([Tokenize(text)], maxLength, addSpecialTokens).Ids;

    /// <summary>Returns the ids of two texts as one input, and the token type id of each.</summary>
    /// <param name="first">The first text, such as a question.</param>
    /// <param name="second">The second, such as a passage.</param>
    /// <param name="maxLength">The most ids to return, special tokens included. The longer text loses its end first.</param>
    public (int[] Ids, int[] TypeIds) EncodePair(string first, string second, int? maxLength = null) =>
        _template.Apply([Tokenize(first), Tokenize(second)], maxLength, addSpecialTokens: true);

    /// <summary>Returns the text that ids stand for.</summary>
    /// <param name="ids">Ids of the vocabulary. Any other is an error.</param>
    /// <param name="skipSpecialTokens">Whether to leave out tokens such as [CLS] and [PAD].</param>
    public string Decode(IEnumerable<int> ids, bool skipSpecialTokens = true) => string.Concat(DecodeStream(ids, skipSpecialTokens));

    internal static Tokenizer FromJson(string json) => Component.Parse(json, "tokenizer", file => new Tokenizer(json, file));

    /// <summary>As <see cref="Encode"/>, but the text loses its start to fit.</summary>
    internal int[] EncodeEnd(string text, int? maxLength) =>
        _template.Apply([Tokenize(text)], maxLength, addSpecialTokens: true, keepsEnd: true).Ids;

    /// <summary>The ids of a chat's prompt, to which nothing is added. What users wrote in it never becomes a reserved token.</summary>
    internal int[] EncodeChat(ChatPrompt prompt)
    {
        RequireWholeCharacters(prompt.Text);
        HashSet<int> reserved = _added.ReservedBy(prompt.Markup);
        return [.. Tokenize(_added.Split(prompt.Text, reserved, prompt.IsMarkup), (word, ids) => EncodeWithout(reserved, word, ids))];
    }

    internal int? IdOf(string token) => AddedIdOf(token) ?? (_model.Ids.TryGetValue(token, out int id) ? id : null);

    internal int? AddedIdOf(string token) => _added.IdOf(token);

    internal bool HasToken(int id) => _added.Find(id) is not null || _model.Tokens.ContainsKey(id);

    /// <summary>As <see cref="DecodeStream"/>, for ids that go on from a text: a first word keeps the space before it.</summary>
    internal IEnumerable<string> DecodeContinuation(IEnumerable<int> ids)
    {
        // Decoders treat only the first token apart, so any plain word can stand for the text before.
        int[] before = [.. _model.Tokens.Where(token => token.Value is [_, ..] && token.Value.All(char.IsAsciiLetter))
            .Select(token => token.Key).Where(id => !_added.IsSpecial(id)).Take(1)];
        int unwanted = Decode(before).Length;
        foreach (string part in DecodeStream(before.Concat(ids)))
        {
            if (part.Length > unwanted)
            {
                yield return part[unwanted..];
            }

            unwanted = Math.Max(unwanted - part.Length, 0);
        }
    }

    /// <summary>Gives <see cref="Decode"/>'s text in parts, as the ids come. No part is empty, and none splits a character.</summary>
    internal IEnumerable<string> DecodeStream(IEnumerable<int> ids, bool skipSpecialTokens = true)
    {
        ArgumentNullException.ThrowIfNull(ids);
        return _decoder(ids.Where(id => !(skipSpecialTokens && _added.IsSpecial(id))).Select(TokenOf)).Where(part => part != "");
    }

    /// <summary>Old files give their model no type, so its options tell.</summary>
    private static SubwordModel ReadModel(Component model) => model.Type switch
    {
        "WordPiece" => new WordPiece(model),
        "BPE" => new BytePairEncoding(model),
        "Unigram" => new Unigram(model),
        null when model.Find("merges") is not null => new BytePairEncoding(model),
        null when model.Find("max_input_chars_per_word") is not null => new WordPiece(model),
        null when model.Find("unk_id") is not null => new Unigram(model),
        _ => throw model.Unsupported(),
    };

    private static void RequireWholeCharacters(string text)
    {
        ArgumentNullException.ThrowIfNull(text);
        for (int at = 0, width; at < text.Length; at += width)
        {
            OperationStatus status = Rune.DecodeFromUtf16(text.AsSpan(at), out _, out width);
            Require(status == OperationStatus.Done, $"The text has a lone surrogate, U+{(int)text[at]:X4}, which is half a character.");
        }
    }

    private List<int> Tokenize(string text)
    {
        RequireWholeCharacters(text);
        return Tokenize(_added.Split(text), _model.Encode);
    }

    private List<int> Tokenize(IEnumerable<(string Text, int? Id)> parts, Action<string, List<int>> encodeWord)
    {
        var ids = new List<int>();
        foreach (var (at, part) in parts.Index())
        {
            if (part.Id is { } id)
            {
                ids.Add(id);
                continue;
            }

            foreach (string word in _preTokenizer(part.Text, isAtStart: at == 0))
            {
                encodeWord(word, ids);
            }
        }

        return ids;
    }

    /// <summary>A vocabulary may hold reserved tokens too. A word that spells one is then encoded a character at a time.</summary>
    private void EncodeWithout(HashSet<int> reserved, string word, List<int> ids)
    {
        int start = ids.Count;
        _model.Encode(word, ids);
        if (!ids.Skip(start).Where(reserved.Contains).Any(id => word.Contains(_model.Tokens[id], StringComparison.Ordinal)))
        {
            return;
        }

        Require(word.EnumerateRunes().Count() > 1, $"A message holds {IO.Names.Quote(word)}, which is only a token of the chat template.");
        ids.RemoveRange(start, ids.Count - start);
        foreach (Rune character in word.EnumerateRunes())
        {
            EncodeWithout(reserved, character.ToString(), ids);
        }
    }

    private string TokenOf(int id) =>
        _added.Find(id) ?? _model.Tokens.GetValueOrDefault(id) ?? throw Errors.Value($"The id {id} is not in the vocabulary.");
}
