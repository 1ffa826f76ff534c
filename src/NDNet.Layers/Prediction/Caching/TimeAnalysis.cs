namespace NDNet.Layers;

/// <summary>
/// Whether a model can be fed a sequence in pieces, and give what it gives for the whole. That holds if tokens meet only in attention
/// with a cache and in stateful layers. A model that counts its own positions, say, would start from 0 in each piece.
/// </summary>
/// <param name="Obstacle">What the model does that rules pieces out, as a clause that starts with "it"; null if nothing.</param>
/// <param name="MaxLength">The most tokens that its attention and positions take.</param>
/// <param name="TakesPadding">Whether padding after a piece does no harm: no state takes it in, and each token has its own output.</param>
internal sealed record TimeAnalysis(string? Obstacle, int MaxLength, bool TakesPadding)
{
    /// <summary>The length of the shorter of its two traces. Code may treat a single token in a way of its own.</summary>
    public const int Steps = 2;

    public static InvalidOperationException Refusal(string obstacle) => new(
        $"Predictor: the model cannot go on from a state, because {obstacle}. Only CausalSelfAttention, PositionEmbedding and stateful "
        + "layers remember earlier calls. Call it on whole sequences, with no state.");
}
