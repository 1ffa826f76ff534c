using NDNet.Autograd;
using NDNet.Graphs;

namespace NDNet.Layers;

/// <summary>An array that cross-entropy took for class indices.</summary>
internal readonly record struct LabelUse(Value Target, int Classes, long IgnoreIndex);

/// <summary>
/// What the built-in losses tell the trainer that is running them. They may be called from inside a user's function, with
/// options that the trainer could learn in no other way.
/// </summary>
/// <param name="takesFloatLabels">For a trial, which finds out whether an array of floats is meant as class indices.</param>
internal sealed class LossNotes(bool takesFloatLabels = false)
{
    private readonly List<(Value Prediction, (double, bool) Scale)> _scales = [];
    private readonly List<(NDarray Logits, NDarray Target)> _classified = [];

    public static LossNotes? Current => CallContext.Current.LossNotes;

    public bool TakesFloatLabels => takesFloatLabels;

    public List<LabelUse> Labels { get; } = [];

    /// <summary>For each result that is a mean, what it was divided by.</summary>
    public Dictionary<Value, NDarray> Counts { get; } = [];

    /// <summary>The results that are sums.</summary>
    public HashSet<Value> Sums { get; } = [];

    public static NDarray Mean(NDarray mean, NDarray count)
    {
        Current?.Counts[mean.Value] = count;
        return mean;
    }

    public static NDarray Sum(NDarray sum)
    {
        Current?.Sums.Add(sum.Value);
        return sum;
    }

    /// <summary>Notes the score above which a prediction says yes, and whether each element is an answer of its own.</summary>
    public static void Scale(NDarray prediction, double threshold, bool isBinary) =>
        Current?._scales.Add((prediction.Value, (threshold, isBinary)));

    /// <summary>Notes what cross-entropy was given.</summary>
    public static void Classify(NDarray logits, NDarray target) => Current?._classified.Add((logits, target));

    /// <summary>
    /// What the loss's only cross-entropy compared, if that was a view of the prediction. A loss that moves the class axis,
    /// or shifts the steps or the labels, has thereby said how they line up.
    /// </summary>
    public (NDarray Logits, NDarray Target)? AsClassified(NDarray prediction) =>
        _classified is [var only] && Origin(only.Logits.Value).Equals(Origin(prediction.Value)) ? only : null;

    /// <summary>What was first noted of a prediction or of a view of it. A function of it, such as its sigmoid, tells nothing.</summary>
    public (double Threshold, bool IsBinary)? ScaleOf(NDarray prediction)
    {
        int first = _scales.FindIndex(noted => Origin(noted.Prediction).Equals(Origin(prediction.Value)));
        return first < 0 ? null : _scales[first].Scale;
    }

    public OpContext.Scope Use() => (CallContext.Current with { LossNotes = this }).Enter();

    private static (object Home, int Id) Origin(Value value) =>
        value.Symbol is { Recorder: Trace trace } symbol ? (trace, trace.OriginOf(symbol)) : (value.Region, 0);
}
