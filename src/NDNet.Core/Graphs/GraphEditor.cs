using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>
/// Builds a graph from another's nodes, in order: each is kept, or its results are replaced by those of new nodes. The old values keep
/// their numbers, and every new node is validated.
/// </summary>
internal sealed class GraphEditor(Graph graph)
{
    private readonly List<Spec> _specs = [.. graph.Specs];
    private readonly List<int> _sources = [.. graph.Sources];
    private readonly List<Node> _nodes = [];
    private readonly Dictionary<int, int> _replacements = [];

    public Spec SpecOf(int id) => _specs[id];

    /// <summary>What now stands for an old node's inputs.</summary>
    public int[] InputsOf(Node node) => Array.ConvertAll(node.Inputs, Current);

    /// <summary>A new last source.</summary>
    public int AddSource(Spec spec)
    {
        _sources.Add(AddValue(spec));
        return _sources[^1];
    }

    /// <summary>Adds a new node, and gives its outputs.</summary>
    public int[] Apply(Op op, Attributes attributes, params int[] inputs)
    {
        int[] outputs = Array.ConvertAll(op.Check(Array.ConvertAll(inputs, SpecOf), attributes), AddValue);
        _nodes.Add(new(op, attributes, inputs, outputs));
        return outputs;
    }

    /// <summary>Has later nodes, and the outputs, read another value in place of an old one.</summary>
    public void Replace(int old, int replacement) => _replacements[old] = replacement;

    /// <summary>Adds an old node, whose inputs must have kept their shapes and dtypes.</summary>
    public void Keep(Node node)
    {
        int[] inputs = InputsOf(node);
        Require(
            inputs.Select(SpecOf).SequenceEqual(node.Inputs.Select(SpecOf)),
            $"{node.Op.Title}: an input has changed its shape or dtype.");
        _nodes.Add(node with { Inputs = inputs });
    }

    /// <summary>Adds an old node's op with other attributes and inputs, in that node's place.</summary>
    public void Reapply(Node node, Attributes attributes, int[] inputs)
    {
        foreach (var (old, replacement) in node.Outputs.Zip(Apply(node.Op, attributes, inputs)))
        {
            Replace(old, replacement);
        }
    }

    public Graph ToGraph() => new([.. _specs], [.. _sources], [.. _nodes], Array.ConvertAll(graph.Outputs, Current));

    private int Current(int id) => _replacements.GetValueOrDefault(id, id);

    private int AddValue(Spec spec)
    {
        _specs.Add(spec);
        return _specs.Count - 1;
    }
}
