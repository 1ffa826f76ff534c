using System.Text;
using Microsoft.Extensions.AI;
using NDNet.IO;
using NDNet.Layers;
using NDNet.Tests.Layers;
using NDNet.Text;
using static NDNet.Tests.Text.TextModels;

namespace NDNet.Tests.Text;

/// <summary>What only C# can reach. tests/python/text compares results with those of transformers.</summary>
public class TextModelTests
{
    [Fact]
    public void AStreamHoldsItAll()
    {
        using var stream = new MemoryStream();
        Counter().Save(stream);
        stream.Position = 0;
        Assert.Equal([0.5f, 0.25f, 0, 0, 0, 1], TextModel.Load(stream).Embed("aabx", "c").ToArray());
    }

    [Fact]
    public void TheFixtureOpens()
    {
        using var stream = new MemoryStream(Fixtures.Read("text"));
        var text = TextModel.Load(stream);
        Assert.Equal(["sky", "猫"], text.Labels);
        Assert.Equal([2, 4, 5, 6, 3], text.Encode("Sunset 猫 sun")[0].As<long>().ToArray());
        Assert.Equal([1, 0], text.LabelIds("猫", "sky").ToArray());
    }

    [Theory]
    [InlineData("\"version\":1", "\"version\":2", "Upgrade NDNet")]
    [InlineData("\"mean\"", "\"median\"", "median")]
    [InlineData("\"max_length\":null", "\"max_length\":0", "max_length")]
    [InlineData("\"labels\":null", "\"labels\":[\"a\",\"a\"]", "labels")]
    [InlineData("\"pad_id\":0", "\"pad_id\":-1", "pad_id")]
    [InlineData("\"labels\":null", "\"labels\":[null]", "labels")]
    [InlineData("\"normalize\":false,", "", "normalize")]
    [InlineData("{", "[", "JSON")]
    public void SettingsThatThisReleaseCannotReadAreRefused(string written, string forged, string message)
    {
        const string Name = "__ndnet__.text.settings";
        TextModel text = Counter();
        Dictionary<string, NDarray> tensors = TextModelFile.Attachments(text.Tokenizer, new() { Normalize = false });
        string json = Encoding.UTF8.GetString(tensors[Name].As<byte>().ToArray());
        tensors[Name] = ND.Wrap(Encoding.UTF8.GetBytes(json.Replace(written, forged, StringComparison.Ordinal)));
        var (packed, fields) = ModelWriter.Pack(text.Model, [text.EncodeNamed(["ab"])], new() { Attachments = tensors });
        using var stream = new MemoryStream();
        Safetensors.Write(stream, packed, fields);
        stream.Position = 0;
        Assert.Contains(message, Assert.Throws<InvalidDataException>(() => TextModel.Load(stream)).Message, StringComparison.Ordinal);
    }

    [Fact]
    public void GenerationCanBeCancelled()
    {
        TextModel text = Speller(ChatML);
        Assert.Equal(["bcde", "e"], text.Generate(["a", "cd"]));

        using var cancellation = new CancellationTokenSource();
        using IEnumerator<string> parts = text.Stream("a", cancellationToken: cancellation.Token).GetEnumerator();
        Assert.True(parts.MoveNext());
        cancellation.Cancel();
        Assert.Throws<OperationCanceledException>(() => parts.MoveNext());
        Assert.Throws<OperationCanceledException>(() => text.Generate(["a", "b"], cancellationToken: cancellation.Token));
    }

    [Fact]
    public void NullIsRefused()
    {
        TextModel text = Speller(ChatML);
        Action[] calls =
        [
            () => _ = new TextModel(null!, ChatML), () => _ = new TextModel(text.Model, null!), () => text.Model = null!,
            () => text.Embed((IEnumerable<string>)null!), () => text.Embed("a", null!), () => text.Encode("a", null!),
            () => text.Generate((string)null!), () => text.Generate(["a", null!]), () => text.Stream("a", new() { Stop = [null!] }),
            () => text.Save((string)null!), () => text.Save((Stream)null!), () => TextModel.Load((Stream)null!),
            () => _ = new TextModel(text.Model, ChatML, new() { Labels = [null!] }),
        ];
        Assert.All(calls, call => Assert.ThrowsAny<ArgumentException>(call));
        Assert.Equal("bcde", text.Generate("a"));
    }

    [Fact]
    public async Task AnEmbeddingGeneratorGivesVectorsInOrderAndCountsTokens()
    {
        TextModel text = Counter();
        using IEmbeddingGenerator<string, Embedding<float>> generator = text.AsEmbeddingGenerator();
        GeneratedEmbeddings<Embedding<float>> embeddings = await generator.GenerateAsync(["c", "aabx"], new() { Dimensions = Width });
        Assert.Equal([[0, 0, 1], [0.5f, 0.25f, 0]], embeddings.Select(embedding => embedding.Vector.ToArray()));
        Assert.Equal(5, embeddings.Usage?.InputTokenCount);
        Assert.Empty(await generator.GenerateAsync([]));
        Assert.Same(text, generator.GetService<TextModel>());
        Assert.Equal(Width, generator.GetService<EmbeddingGeneratorMetadata>()?.DefaultModelDimensions);

        await Assert.ThrowsAsync<NotSupportedException>(() => generator.GenerateAsync(["a"], new() { Dimensions = 2 }));
        await Assert.ThrowsAnyAsync<OperationCanceledException>(() => generator.GenerateAsync(["a"], null, new(canceled: true)));
    }
}
