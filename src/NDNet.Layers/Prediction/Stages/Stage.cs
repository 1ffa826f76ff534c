using NDNet.Graphs;

namespace NDNet.Layers;

internal enum StageEnd
{
    /// <summary>The first output is read, and its numbers choose the next stage.</summary>
    Read,

    /// <summary>The rest runs op by op.</summary>
    Leave,

    /// <summary>The outputs are the model's.</summary>
    Last,
}

/// <summary>The plan for a part of a call, from one read of data to the next.</summary>
/// <param name="hash">Of the key and the path.</param>
/// <param name="plan">That part, compiled.</param>
/// <param name="held">With what the earlier stages hold, since a cache must have room for a whole call.</param>
internal sealed class Stage(int hash, Plan plan, IEnumerable<HeldMemory> held) : CachedPlan(hash, plan.Bytes, held)
{
    public Plan Plan => plan;

    public required PlanKey Key { get; init; }

    /// <summary>The bytes of all that was read before it.</summary>
    public required byte[] Path { get; init; }

    /// <summary>For each of the plan's first sources, its place among the call's inputs and the earlier stages' outputs.</summary>
    public required int[] Inputs { get; init; }

    /// <summary>The outputs' numbers in the call's trace.</summary>
    public required int[] Outputs { get; init; }

    /// <summary>How many nodes that trace has at its end.</summary>
    public required int Nodes { get; init; }

    public required StageEnd End { get; init; }
}
