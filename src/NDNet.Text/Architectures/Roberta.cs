namespace NDNet.Text;

/// <summary>RoBERTa and XLM-RoBERTa: BERT, but positions skip padding and count on from its id, and the classifier is another.</summary>
internal sealed class Roberta : Bert
{
    private readonly int _padding;

    public Roberta(ModelConfig config, int vocabulary)
        : base(config, "roberta", vocabulary, padId: 1)
    {
        _padding = PadId is { } id && id + 1 < Positions ? id : throw config.Wrong("pad_token_id", "below max_position_embeddings - 1");
        EosIds = config.Ids("eos_token_id", 2);
    }

    public override Dimensions Dimensions => base.Dimensions with { MaxLength = Positions - _padding - 1 };

    protected override int? PaddingPosition => _padding;

    protected override NDarray PositionIds(NDarray ids)
    {
        NDarray isToken = ND.NotEqual(ids.AsType(DType.Int64), _padding).AsType(DType.Int64);
        return isToken.CumulativeSum(axis: 1) * isToken + _padding;
    }

    protected override TextNetwork SequenceClassifier(Weights weights, int labels) =>
        new RobertaForSequenceClassification(this, weights, labels);

    private sealed class RobertaForSequenceClassification(Roberta roberta, Weights weights, int labels) : TextNetwork(
        roberta.Dimensions, roberta.Body(weights), weights.Part("classifier", own => new RobertaClassificationHead(roberta, own, labels)))
    {
        protected override NDarray Compute(Tokens tokens) => Run("classifier", Run("roberta", tokens));
    }

    private sealed class RobertaClassificationHead(Roberta roberta, Weights weights, int labels) : Block(
        weights.Dense("dense", roberta.Width, roberta.Width),
        Dropout("dropout", roberta.HeadDropout),
        weights.Dense("out_proj", roberta.Width, labels))
    {
        protected override NDarray Compute(NDarray x) => Run("out_proj", Run("dropout", Run("dense", Run("dropout", x.At(.., 0))).Tanh()));
    }
}
