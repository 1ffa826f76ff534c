using Microsoft.Extensions.AI;

namespace NDNet.Text;

/// <summary>A text model's embeddings, behind the interface of Microsoft.Extensions.AI.</summary>
internal sealed class TextEmbeddingGenerator(TextModel model) : IEmbeddingGenerator<string, Embedding<float>>
{
    public async Task<GeneratedEmbeddings<Embedding<float>>> GenerateAsync(
        IEnumerable<string> values, EmbeddingGenerationOptions? options = null, CancellationToken cancellationToken = default)
    {
        ArgumentNullException.ThrowIfNull(values);
        string[] texts = [.. values];
        return await Task.Run(() => Generate(texts, options?.Dimensions, cancellationToken), cancellationToken).ConfigureAwait(false);
    }

    public object? GetService(Type serviceType, object? serviceKey = null) => Services.Find(
        serviceType, serviceKey, this, model, () => new EmbeddingGeneratorMetadata(Services.Provider, null, null, model.Embed().Shape[1]));

    /// <summary>Other users may share the model, and it needs no disposing.</summary>
    public void Dispose()
    {
    }

    private GeneratedEmbeddings<Embedding<float>> Generate(string[] texts, int? dimensions, CancellationToken cancellation)
    {
        BatchedPrediction prediction = model.BeginEmbedding(texts);
        NDarray<float> vectors = prediction.Finish(cancellation);
        if (dimensions is not null && dimensions != vectors.Shape[1])
        {
            throw new NotSupportedException($"The model gives {vectors.Shape[1]} dimensions, but the options ask for {dimensions}.");
        }

        return new(texts.Select((_, text) => new Embedding<float>(vectors.At(text).ToArray())))
        {
            Usage = new() { InputTokenCount = prediction.Tokens, TotalTokenCount = prediction.Tokens },
        };
    }
}
