using System.Numerics.Tensors;
using Microsoft.Extensions.AI;

namespace SemanticSearch;

/// <summary>A document, and the cosine between its embedding and the query's.</summary>
internal sealed record Hit(string Text, float Score);

/// <summary>Documents with their embeddings. Once they have been added, any number of requests may search at once.</summary>
internal sealed class SearchIndex(IEmbeddingGenerator<string, Embedding<float>> generator)
{
    private readonly List<(string Text, Embedding<float> Embedding)> _documents = [];

    public async Task AddAsync(IEnumerable<string> documents) => _documents.AddRange(await generator.GenerateAndZipAsync(documents));

    public async Task<Hit[]> SearchAsync(string query, int top, CancellationToken cancellation)
    {
        ReadOnlyMemory<float> vector = await generator.GenerateVectorAsync(query, cancellationToken: cancellation);
        return [.. _documents
            .Select(document => new Hit(document.Text, TensorPrimitives.CosineSimilarity(document.Embedding.Vector.Span, vector.Span)))
            .OrderByDescending(hit => hit.Score).Take(top)];
    }
}
