namespace NDNet.Text;

/// <summary>How a <see cref="TextModel"/> continues a prompt. By default it takes the likeliest token each time.</summary>
public sealed record TextGenerationOptions
{
    /// <summary>The most tokens to add. It also ends at the model's end token, and at its longest length.</summary>
    public int MaxNewTokens { get; init; } = 256;

    /// <summary>Above zero, tokens are drawn from softmax(logits / temperature).</summary>
    public double Temperature { get; init; }

    /// <summary>Draws only from so many of the likeliest tokens.</summary>
    public int? TopK { get; init; }

    /// <summary>Then draws only from the fewest tokens that together have this probability.</summary>
    public double? TopP { get; init; }

    /// <summary>Texts or special tokens, before the first of which the result ends.</summary>
    public IReadOnlyList<string>? Stop { get; init; }

    /// <summary>Makes the draws repeatable, in either language.</summary>
    public long? Seed { get; init; }
}
