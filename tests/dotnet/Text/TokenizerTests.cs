using System.Text;
using NDNet.Text;

namespace NDNet.Tests.Text;

/// <summary>What only C# can reach. tests/python/text compares ids with those of Hugging Face.</summary>
public class TokenizerTests
{
    private const string Sample = " Zoë  said 你好 👋🏽, aaaaa";

    private static readonly string[] Bytes = [.. Enumerable.Range(0, 256).Select(value => $"<0x{value:X2}>")];

    /// <summary>Every character of Latin-1 and Latin Extended-A, which include those that stand for bytes.</summary>
    private static readonly string[] Letters = [.. Enumerable.Range(0x21, 0x15F).Select(code => $"\\u{code:X4}")];

    private static readonly Dictionary<string, Tokenizer> Families = new()
    {
        ["byte-level"] = Tokenizer.FromJson($$$"""
            {"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false}, "decoder": {"type": "ByteLevel"},
             "model": {"type": "BPE", "vocab": { {{{Numbered([.. Letters, "aa", "ĠĠ"])}}} }, "merges": ["a a", "Ġ Ġ"]}}
            """),
        ["byte fallback"] = Tokenizer.FromJson($$$"""
            {"normalizer": {"type": "Sequence", "normalizers": [
                {"type": "Prepend", "prepend": "▁"}, {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]},
             "decoder": {"type": "Sequence", "decoders": [
                {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}, {"type": "ByteFallback"}, {"type": "Fuse"},
                {"type": "Strip", "content": " ", "start": 1, "stop": 0}]},
             "model": {"type": "BPE", "byte_fallback": true, "vocab": { {{{Numbered([.. Bytes, "▁", "a", "aa", "▁▁"])}}} },
                "merges": ["a a", "▁ ▁"]}}
            """),
        ["unigram"] = Tokenizer.FromJson("""
            {"normalizer": {"type": "NFC"}, "pre_tokenizer": {"type": "Metaspace", "replacement": "▁"},
             "model": {"type": "Unigram", "unk_id": 0, "vocab": [["<unk>", 0], ["▁", -1], ["a", -2], ["aa", -3], ["é", -3]]}}
            """),
        ["wordpiece"] = Tokenizer.FromJson("""
            {"normalizer": {"type": "BertNormalizer"}, "pre_tokenizer": {"type": "BertPreTokenizer"},
             "added_tokens": [{"id": 3, "content": "<m>", "lstrip": true, "rstrip": true}],
             "model": {"type": "WordPiece", "unk_token": "?", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100,
                "vocab": {"?": 0, "a": 1, "##a": 2}}}
            """),
    };

    [Theory]
    [InlineData("byte-level")]
    [InlineData("byte fallback")]
    public void AStreamGivesWholeCharactersAndDoesNotWaitForItsEnd(string family)
    {
        Tokenizer tokenizer = Families[family];
        int[] ids = tokenizer.Encode(Sample);
        string[] parts = [.. tokenizer.DecodeStream(ids)];
        Assert.Equal(Sample, string.Concat(parts));
        Assert.All(parts, part => Assert.DoesNotContain(Rune.ReplacementChar, part.EnumerateRunes()));

        IEnumerable<int> unfinished = ids.Concat(Enumerable.Range(0, 1).Select<int, int>(_ => throw new EndOfStreamException()));
        Assert.Equal(parts, tokenizer.DecodeStream(unfinished).Take(parts.Length));
    }

    [Fact]
    public void AStreamThatEndsInsideACharacterSaysSo()
    {
        Tokenizer tokenizer = Families["byte-level"];
        Assert.Equal(["a", "\uFFFD"], tokenizer.DecodeStream(tokenizer.Encode("a👋")[..^1]));
    }

    [Fact]
    public void AVocabularyComesBackFromItsJson()
    {
        DirectoryInfo folder = Directory.CreateTempSubdirectory();
        File.WriteAllLines(Path.Join(folder.FullName, "vocab.txt"), ["[UNK]", "[CLS]", "[SEP]", "cafe", "##s"]);
        string json = Tokenizer.Load(folder.FullName).Json;
        folder.Delete(recursive: true);

        var (ids, types) = Tokenizer.FromJson(json).EncodePair("Cafés", "€");
        Assert.Equal([1, 3, 4, 2, 0, 2], ids);
        Assert.Equal([0, 0, 0, 0, 1, 1], types);
    }

    [Fact]
    public void ThreadsShareATokenizer() => Assert.All(Families.Values, shared =>
    {
        string[] texts = [.. Enumerable.Range(0, 2000).Select(i => $"{Sample} {new string('a', i % 90)} {i}")];
        Assert.Equal(
            texts.Select(text => shared.Encode(text)),
            texts.AsParallel().AsOrdered().WithDegreeOfParallelism(4).Select(text => shared.Encode(text)));
    });

    /// <summary>Work that grew with the square of these lengths would take hours.</summary>
    [Theory(Timeout = 120_000)]
    [InlineData("byte-level", "a", 500_000)]
    [InlineData("byte-level", " ", 500_000)]
    [InlineData("byte fallback", "a", 500_001)]
    [InlineData("byte fallback", " ", 500_001)]
    [InlineData("unigram", "a", 500_001)]
    [InlineData("unigram", "\u0301\u0323", 2)]
    [InlineData("wordpiece", "a", 1)]
    [InlineData("wordpiece", " <m>", 1_000_000)]
    public async Task ALongRunTakesLinearTime(string family, string unit, int count) =>
        Assert.Equal(count, await Task.Run(() => Families[family].Encode(string.Concat(Enumerable.Repeat(unit, 1_000_000))).Length));

    private static string Numbered(string[] tokens) => string.Join(", ", tokens.Select((token, id) => $"\"{token}\": {id}"));
}
