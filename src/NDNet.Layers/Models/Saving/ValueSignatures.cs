using NDNet.Graphs;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>The dtype and the axes of every value of a stored graph in evaluation, by the ops' own rules. Nothing runs.</summary>
internal sealed class ValueSignatures : IFormulaScope
{
    private readonly List<Spec> _specs = [];

    /// <summary>Formulas ask only for its mode.</summary>
    public Layer Layer { get; } = new Identity().Eval();

    /// <summary>In the order of the values' numbers, for an entry point that has just been traced.</summary>
    public static ArraySignature[] Of(StoredEntry entry, IReadOnlyDictionary<string, NDarray> tensors)
    {
        var probes = Array.ConvertAll(entry.Witnesses, sizes => (Specs: At(sizes, entry, tensors), Sizes: sizes));
        return [.. probes[0].Specs.Select((_, value) =>
            Probes.Signature("", [.. probes.Select(probe => (probe.Specs[value], probe.Sizes))]))];
    }

    /// <summary>The entry point's limits, less the ends of ranges past which the graph's own ops fail.</summary>
    public static LengthLimits Unenforced(StoredEntry entry, IReadOnlyDictionary<string, NDarray> tensors)
    {
        LengthLimits limits = entry.Limits;
        foreach (var (axis, (least, greatest)) in entry.Limits.Ranges)
        {
            limits = limits.With(axis, new(
                least is { } low && WorksAtAny(axis, low - 1, low / 2, 1) ? least : null,
                greatest is { } high && WorksAtAny(axis, high + 1L, 2L * high, (long)high + entry.Sizes[axis]) ? greatest : null));
        }

        return limits;

        bool WorksAtAny(string axis, params long[] lengths) => lengths.Any(length =>
        {
            try
            {
                _ = At(entry.Sizes.With(axis, int.CreateSaturating(length)), entry, tensors);
                return length > 0;
            }
            catch (ArgumentException)
            {
                return false;
            }
        });
    }

    public int Length(int value, int axis) => _specs[value].Shape[axis];

    public object Item(int value, int index) => throw Errors.Value($"Only shapes are known here, and no array's elements.");

    private static List<Spec> At(IReadOnlyDictionary<string, int> sizes, StoredEntry entry, IReadOnlyDictionary<string, NDarray> tensors) =>
        new ValueSignatures().Infer(entry.Graph, Array.ConvertAll(entry.Inputs, x => new Spec(x.DType, x.ShapeAt(sizes))), tensors);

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
                    _specs.AddRange(op.ParametersLike(node.Evaluate(this), given));
                    InferNodes(index, subgraph.End);
                    index = subgraph.End;
                }

                Spec[] last = Array.ConvertAll(node.Subgraphs[^1].Outputs, output => _specs[output]);
                foreach (var (result, spec) in node.Outputs.Zip(op.RunsLater ? given : last))
                {
                    _specs[result] = spec;
                }
            }
        }
    }
}
