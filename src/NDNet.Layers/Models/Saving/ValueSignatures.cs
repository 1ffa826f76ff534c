using NDNet.Graphs;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>The dtype and the axes of every value of a stored graph in evaluation, by the ops' own rules. Nothing runs.</summary>
internal sealed class ValueSignatures : IFormulaScope
{
    private readonly List<Spec> _specs = [];

    /// <summary>Formulas ask only for its mode.</summary>
    public Layer Layer { get; } = new Identity().Eval();

    /// <summary>In the order of the values' numbers.</summary>
    public static ArraySignature[] Of(StoredEntry entry, IReadOnlyDictionary<string, NDarray> tensors)
    {
        var request = new EntryRequest(entry.Name, entry.Inputs, entry.Sizes, null, null);
        List<(List<Spec> Specs, IReadOnlyDictionary<string, int> Sizes)> probes = [];
        foreach (IReadOnlyDictionary<string, int> sizes in Probes.Around(entry.Sizes))
        {
            try
            {
                probes.Add((new ValueSignatures().Infer(entry.Graph, request.Specs(sizes), tensors), sizes));
            }
            catch (Exception error) when (probes.Count > 0 && Probes.IsModelFailure(error))
            {
                // The model cannot take these sizes, so they say nothing about its values.
            }
        }

        return [.. probes[0].Specs.Select((_, value) =>
            Probes.Signature("", [.. probes.Select(probe => (probe.Specs[value], probe.Sizes))]))];
    }

    public int Length(int value, int axis) => _specs[value].Shape[axis];

    private List<Spec> Infer(StoredGraph graph, Spec[] inputs, IReadOnlyDictionary<string, NDarray> tensors)
    {
        _specs.AddRange(inputs);
        InferNodes(0, graph.Nodes.Length);
        return _specs;

        void InferNodes(int start, int end)
        {
            for (int index = start; index < end;)
            {
                StoredNode node = graph.Nodes[index++];
                Spec[] given = Array.ConvertAll(node.Inputs, x => x.Tensor is { } name ? tensors[name].Value.Spec : _specs[x.Value]);
                if (node.Op is not SubgraphOp op)
                {
                    _specs.AddRange(node.Op.Check(given, node.Evaluate(this))[..node.Outputs.Length]);
                    continue;
                }

                // The results are numbered before the subgraphs' values, and are like the outputs of the last subgraph.
                _specs.AddRange(new Spec[node.Outputs.Length]);
                foreach (StoredSubgraph subgraph in node.Subgraphs)
                {
                    _specs.AddRange(given[op.FirstSource..]);
                    InferNodes(index, subgraph.End);
                    index = subgraph.End;
                }

                foreach (var (result, output) in node.Outputs.Zip(node.Subgraphs[^1].Outputs))
                {
                    _specs[result] = _specs[output];
                }
            }
        }
    }
}
