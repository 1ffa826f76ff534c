using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>What one batch measured.</summary>
internal sealed class Scores(int measures)
{
    public double[] Values { get; } = new double[measures];

    /// <summary>What each value counts for in a mean over batches: the labels, elements or rows that it is a mean of.</summary>
    public double[] Weights { get; } = new double[measures];

    public bool LossIsSum { get; set; }
}

/// <summary>
/// A model with its loss, which comes first, and its metrics. A user's metric is not traced: it is given the predictions
/// afterwards, so that it may be any code and still leave the step compiled.
/// </summary>
/// <param name="model">The model.</param>
/// <param name="measures">The loss and the metrics.</param>
/// <param name="weighs">False if the loss alone is wanted, with no weight.</param>
internal sealed class Objective(Layer model, Measure[] measures, bool weighs)
{
    private readonly int[] _traced = [.. Enumerable.Range(0, measures.Length).Where(i => i == 0 || measures[i].IsBuiltIn)];

    public Layer Model => model;

    public IEnumerable<string> Names => measures.Select(measure => measure.Name);

    public Scores Scores { get; } = new(measures.Length);

    public bool IsBuiltIn => model.Inventory.IsBuiltIn && measures[0].IsBuiltIn;

    /// <summary>
    /// For a batch whose last values are the targets: each traced measure with its weight, and then the predictions if a
    /// user's metric needs them.
    /// </summary>
    public Value[] Compute(Value[] batch, int targets, string[]? names)
    {
        NDarray[] arrays = Array.ConvertAll(batch, NDarray.Of), predictions = model.Call(new(arrays[..^targets], names));
        var notes = new LossNotes();
        using OpContext.Scope scope = notes.Use();
        List<Value> outputs = [];
        foreach (int i in _traced)
        {
            Value result = Promotion.Given(measures[i].Compute(predictions, arrays[^targets..])).Value;
            Require(
                result.Shape.Size == 1 && result.DType.IsFloat(),
                $"The {measures[i].Name} must be a single float, got {result.Spec}. Take its mean.");
            outputs.AddRange(weighs ? [result, Weight(notes, result, batch[0])] : [result]);
        }

        Scores.LossIsSum = notes.Sums.Contains(outputs[0]);
        return [.. outputs, .. _traced.Length < measures.Length ? predictions.Select(prediction => prediction.Value) : []];
    }

    /// <summary>Runs the model and the loss, to find the targets that are class indices.</summary>
    public LabelRule[] FindLabels(Value[] batch, int targets, string[]? names)
    {
        NDarray[] arrays = Array.ConvertAll(batch, NDarray.Of), predictions = model.Call(new(arrays[..^targets], names));
        var notes = new LossNotes(takesFloatLabels: true);
        using OpContext.Scope scope = notes.Use();
        measures[0].Compute(predictions, arrays[^targets..]);
        return [.. notes.Labels.Select(use => new LabelRule(Array.IndexOf(batch, use.Target), use.Classes, use.IgnoreIndex))
            .Where(rule => rule.Column >= 0)];
    }

    /// <summary>Fills <see cref="Scores"/> from the values of what <see cref="Compute"/> gave.</summary>
    public void Read(ReadOnlySpan<Value> outputs, ReadOnlySpan<Value> batch, int targets, bool training)
    {
        for (int i = 0; i < _traced.Length; i++)
        {
            Scores.Values[_traced[i]] = outputs[weighs ? 2 * i : i].Item().Real;
            Scores.Weights[_traced[i]] = weighs ? outputs[2 * i + 1].Item().Real : 1;
        }

        // A user's metric that chokes on NaN would hide the better message. A shard whose labels are all ignored is no fault.
        if (_traced.Length < measures.Length && (!training || double.IsFinite(Scores.Values[0]) || Scores.Weights[0] == 0))
        {
            ReadOthers([.. outputs[(2 * _traced.Length)..]], [.. batch], targets);
        }
    }

    private static Value Weight(LossNotes notes, Value result, Value input) =>
        (notes.Counts.GetValueOrDefault(result) ?? (input.Rank > 0 ? input.Shape[0] : 1)).Value;

    private static NDarray[] Copies(Value[] values) => Array.ConvertAll(values, value => NDarray.Of(value.Clone()));

    private void ReadOthers(Value[] predictions, Value[] batch, int targets)
    {
        var notes = new LossNotes();
        using OpContext.Scope scope = notes.Use();
        using GradMode.Scope mode = GradMode.Use(false);
        foreach (int i in Enumerable.Range(0, measures.Length).Except(_traced))
        {
            Value result = Promotion.Given(measures[i].Compute(Copies(predictions), Copies(batch[^targets..]))).Value;
            Require(result.Shape.Size == 1, $"The metric '{measures[i].Name}' must be a single number, got {result.Spec}. Take its mean.");
            (Scores.Values[i], Scores.Weights[i]) = (result.Item().Real, Weight(notes, result, batch[0]).Item().Real);
        }
    }
}
