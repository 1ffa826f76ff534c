using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>What follows the forward pass in a step's graph.</summary>
internal enum StepKind
{
    /// <summary>Nothing.</summary>
    Evaluation,

    /// <summary>The backward pass, whose gradients are outputs, since the ranks must exchange them before the update.</summary>
    Gradients,

    /// <summary>The backward pass, whose gradients go to a <see cref="GradientAccumulator"/>.</summary>
    Accumulation,

    /// <summary>The backward pass, the finite check, clipping and the updates.</summary>
    Update,
}

/// <summary>
/// The whole graph of a step. Its first output is the report, which is all that the host reads of most steps: the measures,
/// whether each <see cref="Conditional"/> gradient exists, and, if it updates, whether the loss and the gradients are finite.
/// The predictions for a user's metrics follow, and then any gradients.
/// </summary>
internal sealed class StepGraph
{
    /// <param name="step">The forward pass.</param>
    /// <param name="measures">How many of its first outputs are the measures and their weights, with the loss first.</param>
    /// <param name="kind">What to add.</param>
    public StepGraph(TracedStep step, int measures, StepKind kind)
    {
        Measures = measures;
        Graph graph = Fusions.ForTraining(step.Graph);
        int results = graph.Outputs.Length;
        int sourceCount = graph.Sources.Length;
        Differentiated backward = kind == StepKind.Evaluation ? new(graph, [], []) : Differentiate(graph, step.TrainedSources);
        graph = backward.Graph;
        int[] reached = backward.Reached;
        Conditional = backward.Conditional;

        var isReached = reached.ToHashSet();
        Reached = [.. Axes.Range(step.Trained.Length).Where(i => isReached.Contains(step.TrainedSources[i]))];
        ParameterSlot[] slots = Array.ConvertAll(Reached, i => step.Trained[i]);
        FirstAddedSource = graph.Sources.Length;
        if (kind == StepKind.Update)
        {
            Update = new(slots, reached, FirstAddedSource);
        }

        Spec[] added = kind == StepKind.Accumulation
            ? GradientAccumulator.Sources(graph.Specs[graph.Outputs[0]].DType, slots)
            : [.. Update?.Sources ?? []];
        (Graph, IReadOnlyList<Value> numbers) = Rewrites.Extend(graph, added, Finish);
        Constants = [.. new Value?[sourceCount], .. backward.Constants, .. new Value?[added.Length], .. numbers];

        Value[] Finish(Value[] sources, Value[] outputs)
        {
            int firstCondition = results + reached.Length;
            Value[] report = [.. outputs[..measures], .. outputs[firstCondition..]];
            if (kind == StepKind.Accumulation)
            {
                Value[] own = ZeroIfAbsent(outputs[results..firstCondition], outputs[firstCondition..]);
                GradientAccumulator.Record(sources[^added.Length..], weight: outputs[1], own);
                return [Apply(StepOps.PackScalars, report), .. outputs[measures..results]];
            }

            if (Update is null)
            {
                return [Apply(StepOps.PackScalars, report), .. outputs[measures..firstCondition]];
            }

            Value[] parameters = Array.ConvertAll(reached, source => sources[source]);
            Value[] gradients = Array.ConvertAll(outputs[results..firstCondition], gradient => Apply(StepOps.Materialize, gradient));
            List<Value> squareSums = Update.Record(parameters, gradients, sources[^added.Length..], checksFinite: true);
            Value isFinite = Apply(StepOps.AllFinite, [outputs[0], .. squareSums]);
            return [Apply(StepOps.PackScalars, [.. report, isFinite]), .. outputs[measures..results]];
        }
    }

    /// <summary>Its first sources are those of the forward pass.</summary>
    public Graph Graph { get; }

    /// <summary>How many of the report's first numbers are the measures and their weights.</summary>
    public int Measures { get; }

    /// <summary>For each source its value if that never changes, or else null.</summary>
    public Value?[] Constants { get; }

    /// <summary>The parameters that the loss depends on, as places in <see cref="TracedStep.Trained"/>.</summary>
    public int[] Reached { get; }

    /// <summary>The places in <see cref="Reached"/> of those that a branch or a loop may leave without a gradient.</summary>
    public int[] Conditional { get; }

    /// <summary>Where the sources of the update or the accumulation start.</summary>
    public int FirstAddedSource { get; }

    /// <summary>Null unless it updates.</summary>
    public UpdateNodes? Update { get; }

    private static Differentiated Differentiate(Graph graph, int[] wanted)
    {
        Differentiated differentiated = wanted.Length > 0 ? Rewrites.Differentiate(graph, wanted) : new(graph, [], []);
        Objective.RequireGradients(differentiated.Reached.Length);
        return differentiated;
    }

    private static Value Apply(Op op, params Value[] inputs) => Engine.Apply(op, Attributes.None, inputs)[0];

    private Value[] ZeroIfAbsent(Value[] gradients, Value[] conditions)
    {
        foreach (var (at, exists) in Conditional.Zip(conditions))
        {
            gradients[at] = ND.Where(NDarray.Of(exists), NDarray.Of(gradients[at]), 0).Value;
        }

        return gradients;
    }
}
