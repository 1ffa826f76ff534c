using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Autograd;

/// <summary>
/// A gradient that may not exist in a run. An eager call gives none to what only the other branch, or an iteration that never
/// ran, would have used. A plan computes one all the same, from zeros, and the condition says whether it counts.
/// </summary>
/// <param name="Gradient">Where the condition is false it holds anything, since a zero may have met an infinite slope.</param>
/// <param name="Condition">A single bool; null if the gradient always exists.</param>
internal readonly record struct ConditionalGradient(Value Gradient, Value? Condition)
{
    public static ConditionalGradient Absent(Spec spec) =>
        new((Value)Value.Literal(spec.DType, 0).BroadcastTo(spec.Shape), Value.Literal(DType.Bool, false));

    /// <summary>That of one of a node's results.</summary>
    public static ConditionalGradient? Of(Backward b, int result) =>
        b.GradOf(result) is Value gradient ? new(gradient, (Value?)b.ConditionOf(result)) : null;

    /// <summary>The condition under which at least one of two gradients exists.</summary>
    public static Value? Either(Value? first, Value? second)
    {
        if (first is null || second is null)
        {
            return null;
        }

        return first == second ? first : (Value)first.Apply(BitwiseOps.BitwiseOr, second);
    }

    /// <summary>As the results of a subgraph: all the gradients, and then whether each exists.</summary>
    public static Value[] Flatten(ConditionalGradient[] all) =>
        [.. all.Select(one => one.Gradient), .. all.Select(one => one.Condition ?? Value.Literal(DType.Bool, true))];

    public static ConditionalGradient[] Unflatten(Value[] values) =>
        [.. values.Zip(values[(values.Length / 2)..], (gradient, exists) => new ConditionalGradient(gradient, exists))];

    /// <summary>The gradient for use under a condition that its own implies: with zeros where only that one holds.</summary>
    public Value Under(Value? wider) => Condition is null || Condition == wider ? Gradient : (Value)Gradient.Where(Condition);

    public ConditionalGradient Plus(ConditionalGradient other)
    {
        Value? either = Either(Condition, other.Condition);
        return new((Value)(Under(either) + other.Under(either)), either);
    }
}
