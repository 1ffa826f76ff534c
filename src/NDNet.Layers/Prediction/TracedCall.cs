using NDNet.Autograd;
using NDNet.Graphs;

namespace NDNet.Layers;

/// <summary>One trace of a predictor's model, with copies of the arrays that it reached outside the snapshot.</summary>
internal sealed class TracedCall
{
    /// <param name="key">The inputs.</param>
    /// <param name="record">Traces the model for them, on the given carried state.</param>
    /// <param name="pool">Makes the copies.</param>
    /// <exception cref="UntraceableException">The model must run op by op.</exception>
    public TracedCall(PlanKey key, Func<PlanKey, Carries, Trace> record, ConstantPool pool)
    {
        var carries = new Carries();
        Trace trace = record(key, carries);

        // A plan takes buffers for constants, and other shapes' plans may have prepared weights from them.
        if (trace.Captured.Any(value => value.IsBuffer && trace.BufferWrites.IsUpdated(value)))
        {
            throw trace.Refuse("it writes to a buffer in evaluation");
        }

        Key = key;
        Graph = trace.Graph;
        Carried = carries.Values.ToDictionary(entry => entry.Value, entry => entry.Key);
        Captured = [.. trace.Captured.Select(value => IsConstant(value) ? pool.Intern(value) : value)];
    }

    public PlanKey Key { get; }

    public Graph Graph { get; }

    /// <summary>The graph's sources after the inputs.</summary>
    public Value[] Captured { get; }

    /// <summary>The names of those that stand for carried state.</summary>
    public Dictionary<Value, (LayerMemory, string)> Carried { get; }

    /// <summary>For each source, its value if that never changes.</summary>
    public Value?[] FixedSources =>
        [.. new Value?[Key.Inputs.Length], .. Captured.Select(value => Carried.ContainsKey(value) ? null : value)];

    public IEnumerable<HeldMemory> Constants => Captured.Where(IsConstant).Select(value => new HeldMemory(value, value.Spec.Bytes));

    /// <summary>Whether it is the same computation on the same numbers.</summary>
    public bool Matches(TracedCall other) => Graph.Matches(other.Graph) && FixedSources.SequenceEqual(other.FixedSources);

    /// <summary>The weights are the snapshot's own already, and narrow ones never change. Any other array may change later.</summary>
    private bool IsConstant(Value value) => !value.IsWeight && !Carried.ContainsKey(value);
}
