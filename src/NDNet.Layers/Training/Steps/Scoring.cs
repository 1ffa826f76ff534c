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
    private bool _hasSeenSeveralRows;

    /// <summary>Unless more is known, the loss is a mean.</summary>
    public BatchForm LossForm { get; private set; }

    /// <summary>Each measure, followed by its weight. For a part, the <see cref="Scores.CountRatio"/> comes last.</summary>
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
            {
                NDarray[] standIns = Array.ConvertAll(values[..predictions.Length], NDarray.Of);
                return Compute(standIns, batch with { Values = values }, followsRows, batch.Rows);
            });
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
        Value[] results = Results(predictions, targets);
        RowAnalysis? analysis = trace is null ? null : new(trace, firstNode, batch, rows, () => Doubled(trace, predictions, targets, rows));
        RowWeighting? weighting = batch.IsWeighted ? Weigh(analysis!, results, batch) : null;

        // What each of the means that make up the loss was divided by.
        NDarray[] lossCounts = [];
        if (startsWithLoss)
        {
            RowFacts? facts = isPart ? analysis?[results[0]] : null;

            // A built-in loss says what it is, but what it was given may mix the rows, as cross_entropy(p @ t.T, arange(N)) does.
            bool mixesRows = facts?.Form == BatchForm.Other && Array.TrueForAll(predictions, p => analysis![p.Value].Obstacle is null);
            facts = notes.Counts.ContainsKey(results[0]) && !mixesRows ? null : facts;
            NoteForm(notes.Sums.Contains(results[0]) && !mixesRows ? BatchForm.Sum : facts?.Form ?? BatchForm.Mean, rows);
            lossCounts = [.. (facts?.Counts ?? []).Select(id => id is null ? rows : NDarray.Of(analysis!.StandIn(id.Value)))];
        }

        List<Value> outputs = [];
        foreach (var (i, result) in results.Index())
        {
            bool isLoss = i == 0 && startsWithLoss;
            NDarray? count = notes.Counts.GetValueOrDefault(result);
            Value value = weighting?.Of(result) ?? result;
            NDarray weight = Counted(count ?? (isLoss && lossCounts is [var only] ? only : rows), result);
            if (isLoss && count is null && notes.Labels.Count > 0 && notes.Counts.Count > 0)
            {
                // A loss that is NaN because each mean within it is of no labels has no weight.
                NDarray labels = notes.Counts.Values.Select(own => Counted(own, result)).Aggregate((a, b) => a + b);
                weight = ND.Where(ND.LogicalAnd(ND.Equal(labels, 0), NDarray.Of(value).IsNaN()), 0, weight);
            }

            outputs.AddRange([value, weight.Value]);
        }

        return isPart ? [.. outputs, CountRatio().Value] : [.. outputs];

        NDarray Counted(NDarray plain, Value result) => weighting?.OfCount(plain, Promotion.Mean(result.DType)) ?? plain;

        // Each count has a factor of its own, lest a rise in one hide a fall in another.
        NDarray CountRatio() => lossCounts.Length < 2
            ? 1
            : lossCounts.Select((count, i) => Counted(count, results[0]).AsType(results[0].DType) * (i + 1)).Aggregate((a, b) => a + b)
                / Counted(rows, results[0]);
    }

    /// <summary>A lone row does not show how rows are combined, so it counts only until more have come.</summary>
    private void NoteForm(BatchForm form, int rows)
    {
        if (rows > 1 || !_hasSeenSeveralRows)
        {
            LossForm = form;
        }

        _hasSeenSeveralRows |= rows > 1;
    }

    private Value[] Results(NDarray[] predictions, NDarray[] targets) => [.. measures.Select((_, i) => Result(i, predictions, targets))];

    /// <summary>Traces the measures on twice the rows, apart from the current trace; null if they refuse so many.</summary>
    private Trace? Doubled(Trace trace, NDarray[] predictions, NDarray[] targets, int rows)
    {
        using OpContext.Scope scope = new LossNotes().Use();
        try
        {
            return trace.Nested(predictions.Concat(targets).Select(SpecOf), values =>
            {
                NDarray[] arrays = Array.ConvertAll(values, NDarray.Of);
                return Results(arrays[..predictions.Length], arrays[predictions.Length..]);
            });
        }
        catch (Exception error) when (Probes.IsModelFailure(error))
        {
            return null;
        }

        Spec SpecOf(NDarray array) =>
            array.Shape.Count > 0 && array.Shape[0] == rows ? new(array.DType, [2 * rows, .. array.Shape[1..]]) : array.Value.Spec;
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
