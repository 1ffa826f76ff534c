using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>Computes some measures of a batch from its predictions, each with what it counts for in a mean over batches.</summary>
/// <param name="measures">The measures.</param>
/// <param name="startsWithLoss">Whether the first is the loss.</param>
/// <param name="isPart">Whether the batch is one of several that make a step, so that the form of a user's loss matters.</param>
internal sealed class Scoring(Measure[] measures, bool startsWithLoss, bool isPart)
{
    /// <summary>That of the latest loss. Unless more is known, it is a mean.</summary>
    public BatchForm LossForm { get; private set; }

    /// <summary>Each measure, followed by its weight.</summary>
    public Value[] Compute(NDarray[] predictions, Batch batch)
    {
        bool followsRows = batch.IsWeighted || (isPart && !measures[0].IsBuiltIn);
        if (!followsRows || Recorder.Current is Trace)
        {
            return Compute(predictions, batch, followsRows);
        }

        // Only a trace shows how the rows are added up, so code that runs op by op has its measures traced by themselves.
        Value[] arrays = [.. predictions.Select(prediction => prediction.Value), .. batch.Values[^batch.Targets..]];
        Trace trace;
        try
        {
            trace = Trace.Of(arrays.Select(array => array.Spec), values =>
                Compute(Array.ConvertAll(values[..predictions.Length], NDarray.Of), batch with { Values = values }, followsRows, batch.Rows));
        }
        catch (UntraceableException refusal)
        {
            return batch.IsWeighted ? throw CannotWeigh(0, refusal.Reason) : Compute(predictions, batch, followsRows: false);
        }

        return Rewrites.Prune(trace.Graph).Apply([.. arrays, .. trace.Captured]);
    }

    private Value[] Compute(NDarray[] predictions, Batch batch, bool followsRows, int? givenRows = null)
    {
        int rows = givenRows ?? (batch.Values[0].Rank > 0 ? batch.Rows : 1);
        Trace? trace = followsRows ? (Trace)Recorder.Current! : null;
        int firstNode = trace?.Nodes.Count ?? 0;
        var notes = new LossNotes();
        using OpContext.Scope scope = notes.Use();
        NDarray[] targets = batch.TargetArrays();
        Value[] results = [.. measures.Select((_, i) => Result(i, predictions, targets))];
        RowAnalysis? analysis = trace is null ? null : new(trace, firstNode, batch, rows);
        RowWeighting? weighting = batch.IsWeighted ? Weigh(analysis!, results, batch) : null;

        List<Value> outputs = [];
        foreach (var (i, result) in results.Index())
        {
            NDarray? count = notes.Counts.GetValueOrDefault(result);
            bool isLoss = i == 0 && startsWithLoss;
            if (isLoss)
            {
                RowFacts? facts = isPart && count is null ? analysis?[result] : null;
                LossForm = notes.Sums.Contains(result) ? BatchForm.Sum : facts?.Form ?? BatchForm.Mean;
                count ??= facts?.Count is { } id ? NDarray.Of(analysis!.StandIn(id)) : null;
            }

            Value value = weighting?.Of(result) ?? result;
            NDarray weight = Counted(count ?? rows);
            if (isLoss && count is null && notes.Labels.Count > 0 && notes.Counts.Count > 0)
            {
                // A loss that is NaN because each mean within it is of no labels has no weight.
                NDarray labels = notes.Counts.Values.Select(Counted).Aggregate((a, b) => a + b);
                weight = ND.Where(ND.LogicalAnd(ND.Equal(labels, 0), NDarray.Of(value).IsNaN()), 0, weight);
            }

            outputs.AddRange([value, weight.Value]);

            NDarray Counted(NDarray plain) => weighting?.OfCount(plain, Promotion.Mean(result.DType)) ?? plain;
        }

        return [.. outputs];
    }

    private Value Result(int i, NDarray[] predictions, NDarray[] targets)
    {
        Value result = Promotion.Given(measures[i].Compute(predictions, targets)).Value;
        if (startsWithLoss)
        {
            Require(
                result.Shape.Size == 1 && result.DType.IsFloat(),
                $"The {measures[i].Name} must be a single float, got {result.Spec}. Take its mean.");
        }

        measures[i].RequireOneNumber(result);
        return result;
    }

    private RowWeighting Weigh(RowAnalysis analysis, Value[] results, Batch batch)
    {
        foreach (var (i, result) in results.Index())
        {
            if (analysis[result].Obstacle is { } obstacle)
            {
                throw CannotWeigh(i, obstacle);
            }
        }

        return new(analysis, NDarray.Of(batch.Values[^1]));
    }

    private ArgumentException CannotWeigh(int i, string reason)
    {
        var (measure, advice) = i == 0 && startsWithLoss
            ? ("loss", "Combine the rows with sum or mean alone, or pass the weights as one more target and apply them yourself")
            : ($"metric '{measures[i].Name}'", "Give its function a third parameter, sample_weight");
        return Errors.Value($"sample_weight cannot be applied to the {measure}, since {reason}. {advice}.");
    }
}
