namespace NDNet.Layers;

/// <summary>The settings of <see cref="Predictor.Generate"/> and <see cref="Predictor.Stream"/>.</summary>
public sealed record GenerationOptions
{
    /// <summary>The most ids to add to each prompt.</summary>
    public required int MaxNewTokens { get; init; }

    /// <summary>Zero takes the likeliest id. Otherwise ids are drawn from softmax(logits / temperature).</summary>
    public double Temperature { get; init; }

    /// <summary>Draws only from so many of the likeliest ids.</summary>
    public int? TopK { get; init; }

    /// <summary>Then draws only from the fewest ids that together have this probability.</summary>
    public double? TopP { get; init; }

    /// <summary>The ids that end a row. The one that does is its last.</summary>
    public IReadOnlyList<long>? Stop { get; init; }

    /// <summary>Makes the draws repeatable, in either language. By default they follow <see cref="ND.Seed"/>.</summary>
    public long? Seed { get; init; }

    /// <summary>For prompts that are padded at their ends: each row's number of ids. The padding is never read.</summary>
    public NDarray? Lengths { get; init; }

    /// <summary>Says which ids never to give, such as those that a tokenizer lacks. It is asked once about each.</summary>
    internal Predicate<int>? IsForbidden { get; init; }

    internal void Validate()
    {
        Require(MaxNewTokens >= 0, $"generate: max_new_tokens must not be negative, got {MaxNewTokens}.");
        Require(
            Temperature >= 0 && double.IsFinite(Temperature),
            $"generate: temperature must be finite and at least 0, got {Temperature}.");
        Require(TopK is null or > 0, $"generate: top_k must be positive, got {TopK}.");
        Require(TopP is null or (> 0 and <= 1), $"generate: top_p must be above 0 and at most 1, got {TopP}.");
    }
}

/// <summary>One id that <see cref="Predictor.Stream"/> gives.</summary>
/// <param name="Row">The prompt that it continues: 0, unless there is a batch.</param>
/// <param name="Id">The token.</param>
public readonly record struct GeneratedToken(int Row, long Id);
