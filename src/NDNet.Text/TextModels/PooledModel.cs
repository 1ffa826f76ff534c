using NDNet.Layers;

namespace NDNet.Text;

/// <summary>A model, the pooling of its tokens, and a head on the result. It takes input_ids and attention_mask.</summary>
internal sealed class PooledModel : Layer
{
    private readonly ModelInputs _inputs;
    private readonly Pooling? _pooling;

    /// <param name="model">Gives a vector for each token, or for each text, as its first output.</param>
    /// <param name="pooling">Null if it must give one for each text.</param>
    /// <param name="head">Takes a vector for each text.</param>
    public PooledModel(Layer model, Pooling? pooling, Layer head)
    {
        _inputs = new(model);
        _pooling = pooling;
        AddLayer("model", model);
        AddLayer("head", head);
        NameInputs(ModelInputs.Ids, ModelInputs.Mask);
    }

    /// <summary>How many tokens a row may have.</summary>
    public AxisRange Steps => _inputs.Steps;

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings => $"pooling={_pooling}";

    protected override IReadOnlyList<NDarray> Compute(IReadOnlyList<NDarray> inputs)
    {
        Require(inputs.Count is 1 or 2, $"{Kind}: expected input_ids and perhaps attention_mask, got {inputs.Count} inputs.");
        NDarray mask = (inputs.Count == 2 ? inputs[1] : ND.OnesLike(inputs[0])).AsType(DType.Int64);
        NDarray output = Sublayer("model").Call(_inputs.From(inputs[0], mask))[0];
        return [Sublayer("head").Forward(Pool(output, mask))];
    }

    private NDarray Pool(NDarray output, NDarray mask)
    {
        if (output.Shape is [var rows, _] && rows == mask.Shape[0])
        {
            return output;
        }

        Require(
            _pooling is not null,
            $"classify needs a model that gives logits of shape (batch, classes), but for ids of shape {mask.Shape} this one gives "
                + $"{output.Shape}. To add a head, load it with labels. For a score for each token, give encode's arrays to a Predictor.");
        Require(
            output.Rank == 3 && output.Shape[..2] == mask.Shape,
            $"TextModel: the model must give (batch, time, features) or (batch, features), but for ids of shape {mask.Shape} "
                + $"it gives {output.Shape}.");
        NDarray isToken = mask.AsType(DType.Bool).ExpandDims(2);
        return _pooling switch
        {
            Pooling.Mean => ND.Where(isToken, output, 0).Sum(1) / isToken.AsType(output.DType).Sum(1),
            Pooling.Cls => output.At(.., 0),
            Pooling.Max => ND.Where(isToken, output, double.NegativeInfinity).Max(1),
            _ => output.TakeAlongAxis(mask.CumulativeSum(1).ArgMax(1).ExpandDims([1, 2]), 1).Squeeze(1),
        };
    }
}
