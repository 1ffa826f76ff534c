using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>Looks up integer ids of any shape in a table, which adds an axis of features. The table starts standard normal.</summary>
public sealed class Embedding : Layer
{
    /// <param name="numEmbeddings">The number of ids.</param>
    /// <param name="embeddingDim">The number of features.</param>
    /// <param name="paddingIdx">An id whose row starts at zero and gets no gradient. A negative one counts from the end.</param>
    public Embedding(int numEmbeddings, int embeddingDim, int? paddingIdx = null)
    {
        Require(
            numEmbeddings > 0 && embeddingDim > 0,
            $"Embedding: the sizes must be positive, got {numEmbeddings} and {embeddingDim}.");
        Configure(Row(paddingIdx, numEmbeddings));
        using OpContext.Scope eager = Recorder.Use(null);
        NDarray<float> table = ND.Random.Normal<float>([numEmbeddings, embeddingDim]);
        if (PaddingIdx is { } row)
        {
            table[row, ..] = ND.Zeros<float>([]);
        }

        AddParameter("weight", table);
    }

    /// <summary>Takes over a table that was read from a file.</summary>
    internal Embedding(StateArray table, int? paddingIdx)
    {
        Set("weight", table);
        PaddingIdx = paddingIdx;
    }

    /// <summary>The number of ids.</summary>
    public int NumEmbeddings => Weight.Shape[0];

    /// <summary>The number of features.</summary>
    public int EmbeddingDim => Weight.Shape[1];

    /// <summary>The id whose row gets no gradient. Setting it leaves the table as it is.</summary>
    public int? PaddingIdx
    {
        get => Configuration<int?>();
        set => Configure(Row(value, NumEmbeddings));
    }

    /// <summary>Of shape (ids, features).</summary>
    public NDarray Weight => State("weight");

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings =>
        $"{Weight.Shape[0]}, {Weight.Shape[1]}{(PaddingIdx is null ? "" : $", padding_idx={PaddingIdx}")}";

    internal override IReadOnlyList<string> InputNames(string method) => ["ids"];

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(x.DType.IsInteger(), $"Embedding: ids must be integers, got {x.DType.Name()}. Convert them with astype.");
        return NDarray.Apply(EmbeddingOps.Embedding, new(("padding", PaddingIdx)), Weight.Value, Promotion.To(DType.Int64, x));
    }

    private static int? Row(int? paddingIdx, int count)
    {
        Require(
            paddingIdx is not { } id || (id >= -count && id < count),
            $"Embedding: padding_idx must be one of the {count} ids, got {paddingIdx}.");
        return paddingIdx < 0 ? paddingIdx + count : paddingIdx;
    }
}
