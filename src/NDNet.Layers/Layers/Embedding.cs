using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>Looks up integer ids of any shape in a table, which adds an axis of features. The table starts standard normal.</summary>
public sealed class Embedding : Layer
{
    private readonly int? _paddingIdx;

    /// <param name="numEmbeddings">The number of ids.</param>
    /// <param name="embeddingDim">The number of features.</param>
    /// <param name="paddingIdx">An id whose row starts at zero and gets no gradient. A negative one counts from the end.</param>
    public Embedding(int numEmbeddings, int embeddingDim, int? paddingIdx = null)
    {
        Require(
            numEmbeddings > 0 && embeddingDim > 0,
            $"Embedding: the sizes must be positive, got {numEmbeddings} and {embeddingDim}.");
        Require(
            paddingIdx is not { } id || (id >= -numEmbeddings && id < numEmbeddings),
            $"Embedding: padding_idx must be one of the {numEmbeddings} ids, got {paddingIdx}.");
        _paddingIdx = paddingIdx < 0 ? paddingIdx + numEmbeddings : paddingIdx;
        using OpContext.Scope eager = Recorder.Use(null);
        NDarray<float> table = ND.Random.Normal<float>([numEmbeddings, embeddingDim]);
        if (_paddingIdx is { } row)
        {
            table[row, ..] = ND.Zeros<float>([]);
        }

        AddParameter("weight", table);
    }

    /// <summary>Of shape (ids, features).</summary>
    public NDarray Weight => State("weight");

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings =>
        $"{Weight.Shape[0]}, {Weight.Shape[1]}{(_paddingIdx is null ? "" : $", padding_idx={_paddingIdx}")}";

    internal override IReadOnlyList<string> InputNames(string method) => ["ids"];

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(x.DType.IsInteger(), $"Embedding: ids must be integers, got {x.DType.Name()}. Convert them with astype.");
        return NDarray.Apply(EmbeddingOps.Embedding, new(("padding", _paddingIdx)), Weight.Value, Promotion.To(DType.Int64, x));
    }
}
