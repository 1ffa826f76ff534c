using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>A function of a model's outputs and the targets that gives one number: a loss, or a metric's mean over a batch.</summary>
internal sealed record Measure(string Name, Func<NDarray[], NDarray[], NDarray> Compute, bool IsBuiltIn)
{
    private const string Advice = "Several need a function of all of them: in C#, a MultiOutputLoss or Metric.MultiOutput.";

    /// <summary>Which function it is, as far as a checkpoint can tell.</summary>
    public string Description { get; init; } = "a function";

    /// <summary>What is wrong with the data if a built-in metric gives NaN, which is how it can say so from inside a plan.</summary>
    public string? FaultIfNaN { get; init; }

    /// <summary>For a metric that applies sample weights itself: takes the place of <see cref="Compute"/> if there are any.</summary>
    public Func<NDarray[], NDarray[], NDarray, NDarray>? Weighted { get; init; }

    public static Measure Of(string name, Func<NDarray, NDarray, NDarray> function, bool isBuiltIn) => new(
        name,
        (predictions, targets) => predictions.Length == 1 && targets.Length == 1
            ? function(predictions[0], targets[0])
            : throw Errors.Value(
                $"The {name} takes one prediction and one target, but there are {predictions.Length} and {targets.Length}. {Advice}"),
        isBuiltIn);

    public void RequireOneNumber(Value result) =>
        Require(result.Shape.Size == 1, $"The metric '{Name}' must be a single number, got {result.Spec}. Take its mean.");
}
