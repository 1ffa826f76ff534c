using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// Adds a learned vector for each position to x of shape (batch, time, dim). Given integer ids of shape (batch, time) in its place, it
/// gives those vectors alone. With a predictor's <see cref="StreamState"/>, the positions go on from where the last call ended.
/// </summary>
/// <remarks>The table starts standard normal, as an <see cref="Embedding"/>'s does.</remarks>
public sealed class PositionEmbedding : Layer
{
    /// <param name="maxLength">The number of positions.</param>
    /// <param name="dim">The number of features.</param>
    public PositionEmbedding(int maxLength, int dim)
    {
        Require(maxLength > 0 && dim > 0, $"PositionEmbedding: the sizes must be positive, got {maxLength} and {dim}.");
        using OpContext.Scope eager = Recorder.Use(null);
        AddParameter("weight", ND.Random.Normal<float>([maxLength, dim]));
        Memory.IsCached = true;
    }

    /// <summary>The number of positions.</summary>
    public int MaxLength => Weight.Shape[0];

    /// <summary>The number of features.</summary>
    public int Dim => Weight.Shape[1];

    /// <summary>Of shape (positions, features).</summary>
    public NDarray Weight => State("weight");

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings => $"{MaxLength}, {Dim}";

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        bool isIds = x.DType.IsInteger();
        Require(
            isIds ? x.Rank == 2 : x.Rank == 3 && x.Shape[2] == Dim,
            $"PositionEmbedding: expected features of shape (batch, time, {Dim}) or ids of shape (batch, time), got {x.Value.Spec}.");
        Require(x.Shape[1] <= MaxLength, $"PositionEmbedding: max_length is {MaxLength}, but the input has {x.Shape[1]} tokens.");
        NDarray positions = CausalAttention.Positions(x, MaxLength);
        NDarray vectors = NDarray.Apply(EmbeddingOps.Embedding, Attributes.None, Weight.Value, positions.Value);
        return isIds ? vectors : x + vectors;
    }
}
