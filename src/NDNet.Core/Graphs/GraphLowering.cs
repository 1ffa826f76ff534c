using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>Emits the steps of a graph's nodes, in order. Each op keeps the layout that suits it.</summary>
internal abstract class GraphLowering
{
    private readonly Emitter _emitter;
    private readonly Graph _graph;
    private readonly Operand[] _operands;
    private readonly int[]?[] _wantedOrders;
    private readonly bool _mayNotRun;
    private readonly Operand[] _sources;
    private readonly List<Step> _overwrites = [];

    /// <param name="emitter">Where the steps go.</param>
    /// <param name="graph">What to lower.</param>
    /// <param name="sources">Where each of its sources lies.</param>
    /// <param name="mayNotRun">Whether it is a subgraph, which must not fail unless it runs.</param>
    protected GraphLowering(Emitter emitter, Graph graph, Operand[] sources, bool mayNotRun = false)
    {
        _mayNotRun = mayNotRun;
        _emitter = emitter;
        _graph = graph;
        _sources = sources;
        _operands = new Operand[graph.Specs.Count];
        _wantedOrders = WantedOrders.Of(graph);
        for (int source = 0; source < sources.Length; source++)
        {
            _operands[graph.Sources[source]] = sources[source];
        }
    }

    /// <summary>The row-major sources of a plan, which are the emitter's first slots.</summary>
    public static Operand[] DeclareSources(Emitter e, Graph graph, Value?[] fixedSources)
    {
        var sources = new Operand[graph.Sources.Length];
        for (int source = 0; source < sources.Length; source++)
        {
            Spec spec = graph.Specs[graph.Sources[source]];
            sources[source] = e.Source(spec.DType, Layout.Dense(spec.Shape));
            if (fixedSources[source] is { } value)
            {
                e.Fix(sources[source], spec.Rank == 0 ? value.Item() : null);
            }
        }

        return sources;
    }

    /// <summary>Where a value lies. For state that was updated, it is the latest value.</summary>
    public Operand OperandOf(int id) => _operands[id];

    /// <summary>Leaves each output in row-major memory of the plan's own, which later changes to a source do not reach.</summary>
    public StepOperand[] EmitOutputs() => Array.ConvertAll(_graph.Outputs, id =>
    {
        Operand output = _emitter.IsTemporary(_operands[id].Slot) ? _emitter.Arrange(_operands[id]) : _emitter.Clone(_operands[id]);
        return new StepOperand(output.Slot, output.ByteOffset, IsWritten: false);
    });

    /// <summary>The steps that change sources, which are not among the emitter's.</summary>
    public List<Step> EmitCommit()
    {
        List<Step> commit = [.. _overwrites];
        HashSet<int> updated = _graph.Updated();
        foreach (var (source, id) in _graph.Sources.Index())
        {
            if (updated.Contains(id))
            {
                // The next value must not be another source, which may be replaced first.
                Operand next = _emitter.IsTemporary(_operands[id].Slot) ? _operands[id] : _emitter.Clone(_operands[id]);
                commit.AddRange(_emitter.Capture(() => _emitter.Copy(_sources[source], next)));
            }
        }

        return commit;
    }

    /// <summary>Emits the next node, and gives the specs of its outputs.</summary>
    protected Spec[] Emit(Node node)
    {
        var specs = new Spec[node.Outputs.Length];
        for (int i = 0; i < specs.Length; i++)
        {
            specs[i] = _graph.Specs[node.Outputs[i]];
        }

        Define(node, Lower(node, specs));
        return specs;
    }

    protected abstract Operand[] LowerSubgraphs(SubgraphOp op, Attributes a, Operand[] inputs, Spec[] outputs);

    private Operand[] Lower(Node node, Spec[] specs)
    {
        var inputs = new Operand[node.Inputs.Length];
        for (int i = 0; i < inputs.Length; i++)
        {
            inputs[i] = _operands[node.Inputs[i]];
        }

        if (node.Op.Overwrites(node.Attributes).Length > 0)
        {
            return LowerForCommit(node, inputs, specs);
        }

        if (node.Op is SubgraphOp op)
        {
            return LowerSubgraphs(op, node.Attributes, inputs, specs);
        }

        // Kernels refuse only integers (indices, labels, lengths and exponents), probabilities, and matrices to factor.
        bool mustWait = _mayNotRun
            && (node.Op == LikelihoodOps.BinaryCrossEntropy || node.Op is LinalgOp
                || Array.Exists(inputs, input => input.DType.IsInteger()));
        return !node.HasEffects && !mustWait && !node.Op.Widens && _emitter.AreFixed(inputs)
            ? LowerInAdvance(node, inputs, specs)
            : _emitter.Lower(node.Op, inputs, specs, node.Attributes, specs.Length > 0 ? _wantedOrders[node.Outputs[0]] : null);
    }

    private Operand[] LowerInAdvance(Node node, Operand[] inputs, Spec[] specs) =>
        _emitter.Once(node.Op, node.Attributes, inputs, () => _emitter.Lower(node.Op, inputs, specs, node.Attributes));

    private Operand[] LowerForCommit(Node node, Operand[] inputs, Spec[] specs)
    {
        foreach (int input in node.Op.Overwrites(node.Attributes))
        {
            Require(
                _emitter.Slots[inputs[input].Slot] == Emitter.External,
                $"{node.Op.Title}: a plan can overwrite only its sources, not a {_graph.Specs[node.Inputs[input]]} that it computes.");
        }

        Operand[] results = [];
        _overwrites.AddRange(_emitter.Capture(() => results = _emitter.Lower(node.Op, inputs, specs, node.Attributes)));
        return results;
    }

    private void Define(Node node, Operand[] results)
    {
        for (int i = 0; i < results.Length; i++)
        {
            _operands[node.Outputs[i]] = results[i];
        }

        // A later reader of updated state sees the new value, but the source itself changes only on commit.
        foreach (var (state, next) in node.Op.Updates(node.Attributes))
        {
            _operands[node.Inputs[state]] = results[next];
        }
    }
}
