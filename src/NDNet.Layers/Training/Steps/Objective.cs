using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// A model with its loss, which comes first, and its metrics. A user's metric is not traced: it is given the predictions
/// afterwards, so that it may be any code and still leave the step compiled.
/// </summary>
/// <param name="model">The model.</param>
/// <param name="measures">The loss and the metrics.</param>
internal sealed class Objective(Layer model, Measure[] measures)
{
    private readonly int[] _traced = [.. Enumerable.Range(0, measures.Length).Where(i => i == 0 || measures[i].IsBuiltIn)];

    public Layer Model => model;

    public IEnumerable<string> Names => measures.Select(measure => measure.Name);

    public Scores Scores { get; } = new(measures.Length);

    /// <summary>How many of the first results of <see cref="Compute"/> are measures or their weights.</summary>
    public int Measures => 2 * _traced.Length;

    public bool IsBuiltIn => model.Inventory.IsBuiltIn && measures[0].IsBuiltIn;

    private bool HasUserMetrics => _traced.Length < measures.Length;

    /// <param name="count">How many of the optimizers' parameters the loss gave a gradient.</param>
    public static void RequireGradients(int count) => Require(
        count > 0,
        $"Trainer: the loss depends on none of the optimizer's parameters. They are all frozen or belong to another model, "
        + $"or the computation leaves NDNet, as it does through item() or a NumPy function.");

    /// <summary>Each traced measure with its weight, and then the predictions if a user's metric needs them.</summary>
    public Value[] Compute(Batch batch)
    {
        var (predictions, targets) = Predict(batch);
        var notes = new LossNotes();
        using OpContext.Scope scope = notes.Use();
        List<Value> outputs = [];
        foreach (int i in _traced)
        {
            Value result = Promotion.Given(measures[i].Compute(predictions, targets)).Value;
            Require(
                result.Shape.Size == 1 && result.DType.IsFloat(),
                $"The {measures[i].Name} must be a single float, got {result.Spec}. Take its mean.");
            outputs.AddRange([result, i == 0 ? LossWeight(notes, result, batch) : Weight(notes, result, batch)]);
        }

        Scores.LossIsSum = notes.Sums.Contains(outputs[0]);
        return [.. outputs, .. HasUserMetrics ? predictions.Select(prediction => prediction.Value) : []];
    }

    /// <summary>Runs the model and the loss, to find the targets that are class indices.</summary>
    public LabelRule[] FindLabels(Batch batch)
    {
        var (predictions, targets) = Predict(batch);
        var notes = new LossNotes(takesFloatLabels: true);
        using OpContext.Scope scope = notes.Use();
        measures[0].Compute(predictions, targets);
        return [.. notes.Labels.Select(use => new LabelRule(Array.IndexOf(batch.Values, use.Target), use.Classes, use.IgnoreIndex))
            .Where(rule => rule.Column >= 0)];
    }

    /// <summary>Fills <see cref="Scores"/> from the values of the first <see cref="Measures"/> results.</summary>
    public void ReadMeasures(ReadOnlySpan<double> results)
    {
        for (int i = 0; i < _traced.Length; i++)
        {
            Scores.Values[_traced[i]] = results[2 * i];
            Scores.Weights[_traced[i]] = results[2 * i + 1];
            if (measures[_traced[i]].FaultIfNaN is { } fault && double.IsNaN(results[2 * i]) && results[2 * i + 1] > 0
                && double.IsFinite(results[0]))
            {
                throw Errors.Value($"{measures[_traced[i]].Name}: {fault}");
            }
        }
    }

    /// <summary>
    /// Not after a training loss that is not finite: a metric that chokes on NaN would hide the better message. But a shard whose
    /// labels are all ignored is no fault.
    /// </summary>
    public bool WantsUserMetrics(bool training) =>
        HasUserMetrics && (!training || double.IsFinite(Scores.Values[0]) || Scores.Weights[0] == 0);

    /// <summary>Fills in the rest of <see cref="Scores"/>. Each metric gets copies, which it may keep or change.</summary>
    public void RunUserMetrics(Value[] predictions, Batch batch)
    {
        var notes = new LossNotes();
        using OpContext.Scope scope = notes.Use();
        using GradMode.Scope mode = GradMode.Use(false);
        foreach (int i in Enumerable.Range(0, measures.Length).Except(_traced))
        {
            Value result = Promotion.Given(measures[i].Compute(Copies(predictions), Copies(batch.Values[^batch.Targets..]))).Value;
            Require(result.Shape.Size == 1, $"The metric '{measures[i].Name}' must be a single number, got {result.Spec}. Take its mean.");
            Scores.Values[i] = result.Item().Real;
            Scores.Weights[i] = Weight(notes, result, batch).Item().Real;
        }
    }

    /// <summary>What a built-in measure divided by, or else the batch's rows.</summary>
    private static Value Weight(LossNotes notes, Value result, Batch batch) =>
        (notes.Counts.GetValueOrDefault(result) ?? (batch.Values[0].Rank > 0 ? batch.Rows : 1)).Value;

    /// <summary>As <see cref="Weight"/>, but none for a loss that is NaN because each mean within it is of no labels.</summary>
    private static Value LossWeight(LossNotes notes, Value loss, Batch batch)
    {
        Value weight = Weight(notes, loss, batch);
        if (notes.Counts.ContainsKey(loss) || notes.Labels.Count == 0 || notes.Counts.Count == 0)
        {
            return weight;
        }

        NDarray counted = notes.Counts.Values.Aggregate((a, b) => a + b);
        return ND.Where(ND.LogicalAnd(ND.Equal(counted, 0), NDarray.Of(loss).IsNaN()), 0, NDarray.Of(weight)).Value;
    }

    private static NDarray[] Copies(Value[] values) => Array.ConvertAll(values, value => NDarray.Of(value.Clone()));

    private (NDarray[] Predictions, NDarray[] Targets) Predict(Batch batch)
    {
        NDarray[] arrays = Array.ConvertAll(batch.Values, NDarray.Of);
        return (model.Call(new(arrays[..^batch.Targets], batch.Names)), arrays[^batch.Targets..]);
    }
}
