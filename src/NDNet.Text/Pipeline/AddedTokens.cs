using NDNet.IO;

namespace NDNet.Text;

/// <summary>Tokens such as [MASK] that are found in a text before it is cut into words: some before normalizing, some after.</summary>
internal sealed class AddedTokens
{
    private readonly Dictionary<int, Token> _tokens = [];
    private readonly Trie _original = new();
    private readonly Trie _normalized = new();
    private readonly Trie _asWritten = new();
    private readonly Func<string, string> _normalize;

    public AddedTokens(Component file, SubwordModel model, Func<string, string> normalize)
    {
        _normalize = normalize;
        var ids = new Dictionary<string, int>(model.Ids);
        int next = model.Size;
        Token[] listed = file.Find("added_tokens") is null ? [] : file.Parts("added_tokens", "added token", Token.Read);
        foreach (Token token in listed.Where(token => token.Content != ""))
        {
            // Hugging Face numbers them like this whatever the file says, so a file that says otherwise is ambiguous.
            if (ids.TryAdd(token.Content, next))
            {
                next++;
            }

            int id = ids[token.Content];
            Expect(token.Id == id, $"The added token {Names.Quote(token.Content)} has the id {token.Id}, but its place gives it {id}.");
            _tokens[id] = token;
        }

        foreach (Token token in _tokens.Values)
        {
            (token.IsNormalized ? _normalized : _original).Add(TextOf(token), token.Id);
            _asWritten.Add(token.Content, token.Id);
        }
    }

    /// <summary>Whether the token with an id counts as one at this place in a text.</summary>
    private delegate bool Filter(int id, Range place);

    public int? IdOf(string content) =>
        LongestAt(content, 0, _asWritten, null) is ( > 0 and var length, var id) && length == content.Length ? id : null;

    public bool IsSpecial(int id) => _tokens.TryGetValue(id, out Token? token) && token.IsSpecial;

    public string? Find(int id) => _tokens.TryGetValue(id, out Token? token) ? TextOf(token) : null;

    /// <summary>The ids of a text's added tokens, and the normalized stretches between them, which have no id.</summary>
    public IEnumerable<(string Text, int? Id)> Split(string text) =>
        Split(text, _original).SelectMany(part => part.Id is null ? Split(_normalize(part.Text), _normalized) : [part]);

    /// <summary>The tokens that only a chat template may write: the special ones, and any other that its markup uses.</summary>
    public HashSet<int> ReservedBy(IEnumerable<string> markup) =>
    [
        .. _tokens.Keys.Where(IsSpecial),
        .. markup.SelectMany(text => Split(text, _asWritten)).Select(part => part.Id).OfType<int>()
            .Where(id => !string.IsNullOrWhiteSpace(_tokens[id].Content)),
    ];

    /// <summary>As <see cref="Split(string)"/>, but a reserved token is found only where it lies wholly in markup.</summary>
    public IEnumerable<(string Text, int? Id)> Split(string text, HashSet<int> reserved, Predicate<Range> isMarkup) =>
        Split(text, _asWritten, (id, place) => reserved.Contains(id) ? isMarkup(place) : !_tokens[id].IsNormalized)
            .SelectMany(part => part.Id is null ? Split(_normalize(part.Text), _normalized, (id, _) => !reserved.Contains(id)) : [part]);

    private string TextOf(Token token) => token.IsNormalized ? _normalize(token.Content) : token.Content;

    private static (int Length, int Id) LongestAt(string text, int start, Trie trie, Filter? counts)
    {
        (int, int) longest = default;
        foreach (var prefix in trie.PrefixesOf(text.AsSpan(start)))
        {
            if (counts is null || counts(prefix.Value, start..(start + prefix.Length)))
            {
                longest = prefix;
            }
        }

        return longest;
    }

    private IEnumerable<(string Text, int? Id)> Split(string text, Trie trie, Filter? counts = null)
    {
        int done = 0;
        for (int at = 0; at < text.Length;)
        {
            var (length, id) = LongestAt(text, at, trie, counts);
            if (length == 0)
            {
                at++;
                continue;
            }

            Token token = _tokens[id];
            string before = at > done ? text[done..at] : "";
            if ((token.TakesSpaceBefore ? before.TrimEnd() : before) is not "" and var stretch)
            {
                yield return (stretch, null);
            }

            yield return ("", id);
            at += length;
            done = token.TakesSpaceAfter ? text.Length - text.AsSpan(Math.Max(at, done)).TrimStart().Length : at;
        }

        if (done < text.Length)
        {
            yield return (text[done..], null);
        }
    }

    private sealed record Token(int Id, string Content, bool IsSpecial, bool IsNormalized, bool TakesSpaceBefore, bool TakesSpaceAfter)
    {
        public static Token Read(Component token)
        {
            token.Supports("single_word", !token.Flag("single_word"));
            bool isSpecial = token.Flag("special");
            return new(
                token.Get("id").GetInt32(), token.RequiredText("content"), isSpecial, token.Flag("normalized", absent: !isSpecial),
                token.Flag("lstrip"), token.Flag("rstrip"));
        }
    }
}
