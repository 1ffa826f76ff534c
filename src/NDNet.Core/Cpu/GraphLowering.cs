using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Cpu;

/// <summary>Emits the steps of a graph's nodes, in order. Each op keeps the layout that suits it.</summary>
internal sealed class GraphLowering
{
    private readonly Emitter _emitter;
    private readonly Graph _graph;
    private readonly Operand[] _operands;
    private readonly int[]?[] _wantedOrders;
    private readonly bool _mayNotRun;

    /// <param name="emitter">Where the steps go.</param>
    /// <param name="graph">What to lower.</param>
    /// <param name="sources">Where each of its sources lies.</param>
    /// <param name="mayNotRun">Whether it is a subgraph, which must not fail unless it runs.</param>
    public GraphLowering(Emitter emitter, Graph graph, Operand[] sources, bool mayNotRun = false)
    {
        _mayNotRun = mayNotRun;
        _emitter = emitter;
        _graph = graph;
        _operands = new Operand[graph.Specs.Count];
        _wantedOrders = WantedOrders.Of(graph);
        for (int source = 0; source < sources.Length; source++)
        {
            _operands[graph.Sources[source]] = sources[source];
        }

        var pairing = new Pairing(emitter.Steps);
        foreach (Node node in graph.Nodes)
        {
            var specs = new Spec[node.Outputs.Length];
            for (int i = 0; i < specs.Length; i++)
            {
                specs[i] = graph.Specs[node.Outputs[i]];
            }

            pairing.Before(node);
            Define(node, Lower(node, specs));
            pairing.After(node, node.Op.IsSerial(specs));
        }

        pairing.Release();
    }

    /// <summary>The steps of the nodes that overwrite sources, which are not among the emitter's.</summary>
    public List<Step> Commit { get; } = [];

    /// <summary>Where a value lies. For state that was updated, it is the latest value.</summary>
    public Operand OperandOf(int id) => _operands[id];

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
            return new SubgraphLowering(_emitter, op, node.Attributes, inputs).Lower(specs);
        }

        // Kernels refuse only integers (indices, labels, lengths and exponents) and probabilities.
        bool mustWait = _mayNotRun
            && (node.Op == LikelihoodOps.BinaryCrossEntropy || Array.Exists(inputs, input => input.DType.IsInteger()));
        return !node.HasEffects && !mustWait && _emitter.AreFixed(inputs)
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
        Commit.AddRange(_emitter.Capture(() => results = _emitter.Lower(node.Op, inputs, specs, node.Attributes)));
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
