using System.Globalization;
using System.Runtime.CompilerServices;
using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>
/// A number to report beside the loss. A name converts to one: "accuracy", "mae", or "top5_accuracy" with any count. The
/// accuracies line up scores and labels as the loss's cross-entropy does, and leave out the labels that it ignores.
/// Scores with a NaN among them are wrong, and targets that are not classes are an error.
/// </summary>
public sealed class Metric
{
    private const string Top = "top", TopEnd = "_accuracy";
    private const string NotClasses =
        "the targets are not classes, so this looks like a regression. Use \"mae\", or pass a function as the metric.";

    /// <param name="name">Its name in the history.</param>
    /// <param name="function">
    /// Gives its mean over a batch, from the prediction and the target. It runs on real arrays, so it may be any code.
    /// </param>
    public Metric(string name, Func<NDarray, NDarray, NDarray> function)
        : this(Measure.Of(name, function ?? throw new ArgumentNullException(nameof(function)), isBuiltIn: false))
    {
    }

    /// <param name="name">Its name in the history.</param>
    /// <param name="function">The same, with the batch's sample weights, or null if it has none, as a third argument.</param>
    [OverloadResolutionPriority(-1)]
    public Metric(string name, Func<NDarray, NDarray, NDarray?, NDarray> function)
        : this(Weighing(name, function ?? throw new ArgumentNullException(nameof(function))))
    {
    }

    internal Metric(Measure measure, bool? isBetterHigh = null)
    {
        Require(
            !string.IsNullOrEmpty(measure.Name) && measure.Name != "loss"
                && !measure.Name.StartsWith(History.ValidationPrefix, StringComparison.Ordinal),
            $"A metric needs a name that is not 'loss' and does not start with '{History.ValidationPrefix}', got '{measure.Name}'.");
        Measure = measure;
        IsBetterHigh = isBetterHigh;
    }

    /// <summary>Its name in the history.</summary>
    public string Name => Measure.Name;

    internal Measure Measure { get; }

    /// <summary>Null if only the user knows.</summary>
    internal bool? IsBetterHigh { get; }

    /// <summary>The built-in metric of this name.</summary>
    public static implicit operator Metric(string name) => Named(name);

    /// <summary>A metric for a model with several outputs, or for several targets.</summary>
    /// <param name="name">Its name in the history.</param>
    /// <param name="function">Gives its mean over a batch, from all the predictions and all the targets.</param>
    public static Metric MultiOutput(string name, Func<IReadOnlyList<NDarray>, IReadOnlyList<NDarray>, NDarray> function) =>
        new(new Measure(name, function ?? throw new ArgumentNullException(nameof(function)), IsBuiltIn: false));

    internal static Metric Named(string name)
    {
        ArgumentNullException.ThrowIfNull(name);
        Func<NDarray, NDarray, NDarray> function = name switch
        {
            "accuracy" => Accuracy,
            "mae" => Mae,
            _ when TopCount(name) is > 0 and var k => (prediction, target) => TopAccuracy(prediction, target, k, name),
            _ => throw Errors.Value($"'{name}' is not a metric. The names are: accuracy, mae, and top5_accuracy with any count."),
        };
        Measure measure = Measure.Of(name, function, isBuiltIn: true);
        return name == "mae" ? new(measure, isBetterHigh: false) : new(measure with { FaultIfNaN = NotClasses }, isBetterHigh: true);
    }

    private static Measure Weighing(string name, Func<NDarray, NDarray, NDarray?, NDarray> function)
    {
        return With(null) with { Weighted = (predictions, targets, weights) => With(weights).Compute(predictions, targets) };

        Measure With(NDarray? weights) => Measure.Of(name, (prediction, target) => function(prediction, target, weights), isBuiltIn: false);
    }

    private static int TopCount(string name) =>
        name.StartsWith(Top, StringComparison.Ordinal) && name.EndsWith(TopEnd, StringComparison.Ordinal)
        && int.TryParse(name[Top.Length..^TopEnd.Length], NumberStyles.None, CultureInfo.InvariantCulture, out int k) ? k : 0;

    private static NDarray Mae(NDarray prediction, NDarray target)
    {
        Require(
            prediction.Shape == target.Shape,
            $"mae: the prediction has shape {prediction.Shape} but the target has shape {target.Shape}. They must be the same.");
        return Mean((prediction - target.AsType(Promotion.Mean(prediction.DType))).Abs());
    }

    private static NDarray Accuracy(NDarray prediction, NDarray target)
    {
        const string Name = "accuracy";
        var classified = LossNotes.Current!.AsClassified(prediction);
        var scale = classified is null ? LossNotes.Current.ScaleOf(prediction) : null;
        (prediction, target) = classified ?? (prediction, target);
        int axis = Classes.AxisOf(prediction, Name);
        if (prediction.Rank > 1 && prediction.Shape[axis] > 1 && scale?.IsBinary != true)
        {
            NDarray labels = Labels(prediction, target, Name);
            NDarray hits = ND.Where(prediction.Max(axis).IsNaN(), false, (NDarray)ND.Equal(prediction.ArgMax(axis), labels));
            return Share(hits, Kept(labels), classified is null ? AreClasses(prediction, target) : null);
        }

        Require(
            scale is not null,
            $"{Name}: a prediction of shape {prediction.Shape} has one score for each example, and the loss does not show whether "
            + $"that is a logit or a probability. Pass a function as the metric.");
        Require(target.Size == prediction.Size, $"{Name}: the prediction has shape {prediction.Shape} but the target has {target.Shape}.");
        NDarray agrees = ND.Equal(ND.Greater(prediction, scale.Value.Threshold), ND.Greater(target.Reshape(prediction.Shape), 0.5));
        NDarray share = ND.Where(prediction.IsNaN(), false, agrees).Mean();
        return LossNotes.Mean(scale.Value.IsBinary ? share : ND.Where(AreYesOrNo(target), share, double.NaN), prediction.Size);
    }

    /// <summary>Of equal scores the earlier class ranks higher, as in argmax, so that a constant output earns nothing extra.</summary>
    private static NDarray TopAccuracy(NDarray prediction, NDarray target, int k, string name)
    {
        var classified = LossNotes.Current!.AsClassified(prediction);
        (prediction, target) = classified ?? (prediction, target);
        Require(
            prediction.Rank > 1 && prediction.Shape[1] >= Math.Max(k, 2),
            $"{name}: expected scores for at least {Math.Max(k, 2)} classes, in shape (N, C, ...), got {prediction.Shape}.");
        int classes = prediction.Shape[1];
        NDarray labels = Labels(prediction, target, name).ExpandDims(1), kept = Kept(labels);
        labels = NDarray.Apply(LabelOps.ClassLabels, new(("classes", classes)), ND.Where(kept, labels, 0).Value);
        NDarray own = prediction.TakeAlongAxis(labels, 1);
        NDarray places = ND.Arange(0, classes, 1).Reshape([classes, .. Enumerable.Repeat(1, prediction.Rank - 2)]);
        NDarray ahead = ND.Where(ND.Less(places, labels), ND.GreaterEqual(prediction, own), (NDarray)ND.Greater(prediction, own));
        NDarray hits = ND.Where(prediction.Max(1, keepDims: true).IsNaN(), false, (NDarray)ND.Less(ahead.Sum(1, keepDims: true), k));
        return Share(hits, kept, classified is null ? AreClasses(prediction, target) : null);
    }

    /// <summary>Whether each target is 1, or else 0 or −1.</summary>
    private static NDarray<bool> AreYesOrNo(NDarray target)
    {
        NDarray real = Promotion.AsFloat(target);
        return ND.Equal(real, real.Sign()).All();
    }

    /// <summary>Whether rows of targets pick classes: by yes or no, by probabilities or by their logarithms. Null for indices.</summary>
    private static NDarray<bool>? AreClasses(NDarray prediction, NDarray target)
    {
        if (!Classes.AreProbabilities(prediction, target))
        {
            return null;
        }

        NDarray real = Promotion.AsFloat(target);
        return ND.LogicalOr(AreYesOrNo(real), ND.LogicalOr(AreDistributions(real), AreDistributions(real.Exp())));

        // Probabilities are often stored rounded.
        static NDarray AreDistributions(NDarray rows) =>
            ND.LogicalAnd(ND.GreaterEqual(rows, 0).All(), ND.Less((rows.Sum(1) - 1).Abs(), 0.05).All());
    }

    private static NDarray Labels(NDarray prediction, NDarray target, string name) =>
        Classes.AreProbabilities(prediction, target) ? target.ArgMax(1) : Classes.Labels(prediction, target, name).AsType(DType.Int64);

    private static NDarray<bool> Kept(NDarray labels) =>
        ND.NotEqual(labels, LossNotes.Current!.Labels is [var first, ..] ? first.IgnoreIndex : new CrossEntropyOptions().IgnoreIndex);

    private static NDarray Share(NDarray hits, NDarray kept, NDarray? areClasses)
    {
        NDarray count = kept.Sum(), share = ND.Where(kept, hits, false).Sum() / count;
        return LossNotes.Mean(areClasses is null ? share : ND.Where(areClasses, share, double.NaN), count);
    }

    private static NDarray Mean(NDarray values) => LossNotes.Mean(values.Mean(), values.Size);
}
