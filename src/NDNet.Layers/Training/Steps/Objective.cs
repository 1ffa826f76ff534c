using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>
/// A model with its loss, which comes first, and its metrics. A user's metric is not traced: it is given the predictions
/// afterwards, so that it may be any code and still leave the step compiled.
/// </summary>
/// <param name="model">The model.</param>
/// <param name="measures">The loss and the metrics.</param>
/// <param name="inParts">Whether gradients are accumulated, so that each batch is a part of a step.</param>
internal sealed class Objective(Layer model, Measure[] measures, bool inParts = false)
{
    private readonly int[] _traced = [.. Enumerable.Range(0, measures.Length).Where(i => i == 0 || measures[i].IsBuiltIn)];
    private readonly Scoring _scoring =
        new([.. measures.Where((measure, i) => i == 0 || measure.IsBuiltIn)], startsWithLoss: true, inParts);

    public Layer Model => model;

    public bool InParts => inParts;

    /// <summary>Whether the loss was seen to be neither a sum nor a mean over the rows. Known only <see cref="InParts"/>.</summary>
    public bool LossNeedsWholeBatch => _scoring.LossForm == BatchForm.Other;

    public IEnumerable<string> Names => measures.Select(measure => measure.Name);

    public Scores Scores { get; } = new(measures.Length);

    /// <summary>How many of the first results of <see cref="Compute"/> are the numbers of <see cref="Scores"/>.</summary>
    public int Measures => 2 * _traced.Length + (inParts ? 1 : 0);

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
        NDarray[] predictions = Predict(batch);
        Value[] outputs = _scoring.Compute(predictions, batch);
        Scores.LossIsSum = _scoring.LossForm == BatchForm.Sum;
        return [.. outputs, .. HasUserMetrics ? predictions.Select(prediction => prediction.Value) : []];
    }

    /// <summary>Runs the model and the loss, to find the targets that are class indices.</summary>
    public LabelRule[] FindLabels(Batch batch)
    {
        NDarray[] predictions = Predict(batch);
        var notes = new LossNotes(takesFloatLabels: true);
        using OpContext.Scope scope = notes.Use();
        measures[0].Compute(predictions, batch.TargetArrays());
        return [.. notes.Labels.Select(use => new LabelRule(Array.IndexOf(batch.Values, use.Target), use.Classes, use.IgnoreIndex))
            .Where(rule => rule.Column >= 0)];
    }

    /// <summary>Fills <see cref="Scores"/> from the values of the first <see cref="Measures"/> results.</summary>
    public void ReadMeasures(ReadOnlySpan<double> results)
    {
        Scores.CountRatio = inParts ? results[^1] : 1;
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
        using GradMode.Scope mode = GradMode.Use(false);
        double? weight = batch.IsWeighted ? NDarray.Of(batch.Values[^1]).Sum(dtype: DType.Float64).Value.Item().Real : null;
        foreach (int i in Enumerable.Range(0, measures.Length).Except(_traced))
        {
            (Scores.Values[i], Scores.Weights[i]) = weight == 0 ? (double.NaN, 0) : RunUserMetric(measures[i], predictions, batch, weight);
        }
    }

    private static (double Value, double Weight) RunUserMetric(Measure metric, Value[] predictions, Batch batch, double? weight)
    {
        Batch own = batch with { Values = [.. batch.Values[..^batch.Targets], .. batch.Values[^batch.Targets..].Select(Copy)] };
        NDarray[] copies = [.. predictions.Select(Copy).Select(NDarray.Of)];
        if (weight is not null && metric.Weighted is { } weighted)
        {
            Value result = Promotion.Given(weighted(copies, own.TargetArrays(), NDarray.Of(own.Values[^1]))).Value;
            metric.RequireOneNumber(result);
            return (result.Item().Real, weight.Value);
        }

        Value[] scored = new Scoring([metric], startsWithLoss: false, isPart: false).Compute(copies, own);
        return (scored[0].Item().Real, scored[1].Item().Real);

        static Value Copy(Value value) => value.Clone();
    }

    private NDarray[] Predict(Batch batch) => model.Call(new(Array.ConvertAll(batch.Values[..^batch.Targets], NDarray.Of), batch.Names));
}
