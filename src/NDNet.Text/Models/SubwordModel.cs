using System.Text;
using System.Text.Json;
using NDNet.IO;

namespace NDNet.Text;

/// <summary>A vocabulary, and a way to cut a word into its tokens.</summary>
internal abstract class SubwordModel
{
    private readonly int?[] _byteIds;

    protected SubwordModel(IEnumerable<(string Token, int Id)> vocabulary)
    {
        foreach (var (token, id) in vocabulary)
        {
            Expect(id >= 0 && Tokens.TryAdd(id, token), $"The id of {Names.Quote(token)} is {id}, which is negative or taken.");
            Ids[token] = id;
        }

        _byteIds = [.. Enumerable.Range(0, 256).Select(value => Ids.TryGetValue($"<0x{value:X2}>", out int id) ? id : (int?)null)];
    }

    public Dictionary<string, int> Ids { get; } = [];

    public Dictionary<int, string> Tokens { get; } = [];

    /// <summary>The count from which the ids of added tokens go on.</summary>
    public virtual int Size => Ids.Count;

    public abstract void Encode(string word, List<int> ids);

    protected static IEnumerable<(string, int)> VocabularyOf(Component model) =>
        model.Get("vocab").EnumerateObject().Select(entry => (entry.Name, entry.Value.GetInt32()));

    protected static string TokenOf(JsonElement token) => token.GetString() ?? throw Errors.File($"A token of the model is null.");

    protected int UnknownIdOf(string token) =>
        Ids.TryGetValue(token, out int id) ? id : throw Errors.File($"The vocabulary lacks its unknown token, {Names.Quote(token)}.");

    /// <summary>Byte fallback: spells a text with tokens such as &lt;0xE2&gt;, if the vocabulary has all that it needs.</summary>
    protected bool TryAddBytes(string text, List<int> ids)
    {
        byte[] bytes = Encoding.UTF8.GetBytes(text);
        if (bytes.Any(value => _byteIds[value] is null))
        {
            return false;
        }

        ids.AddRange(bytes.Select(value => _byteIds[value]!.Value));
        return true;
    }
}
