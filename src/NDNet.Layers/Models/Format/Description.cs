using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>A value of a stored graph, by its number: the inputs come first, then each node's results. Or a tensor, by name.</summary>
internal readonly record struct Reference(int Value, string? Tensor = null);

internal sealed class StoredNode(Op op, string layer, Reference[] inputs, int[] outputs, (string Name, Formula Value)[] attributes)
{
    /// <summary>Kept from the first evaluation, if no attribute depends on the call.</summary>
    private Attributes? _constant;

    public Op Op => op;

    public string Layer => layer;

    public Reference[] Inputs => inputs;

    public int[] Outputs => outputs;

    public (string Name, Formula Value)[] Attributes => attributes;

    public StoredSubgraph[] Subgraphs { get; init; } = [];

    /// <summary>The values that the node numbers: its results, and the inputs of its subgraphs.</summary>
    public IEnumerable<int> Made => Outputs.Concat(Subgraphs.SelectMany(subgraph => subgraph.Inputs));

    /// <summary>The elements of values that its formulas read.</summary>
    public IEnumerable<Formula.Item> Items =>
        attributes.Where(item => !item.Value.IsConstant).SelectMany(item => item.Value.Parts).OfType<Formula.Item>();

    /// <summary>Whether a trace cannot hold all that it does.</summary>
    public bool IsDynamic => Graphs.DynamicOps.Has(op) || Items.Any();

    public Attributes Evaluate(IFormulaScope scope)
    {
        if (_constant is { } known)
        {
            return known;
        }

        var items = new (string, object?)[attributes.Length];
        for (int i = 0; i < items.Length; i++)
        {
            items[i] = (attributes[i].Name, attributes[i].Value.Evaluate(scope));
        }

        var evaluated = new Attributes(items);
        if (Array.TrueForAll(attributes, item => item.Value.IsConstant))
        {
            _constant = evaluated;
        }

        return evaluated;
    }
}

/// <summary>A subgraph of a node. Its nodes follow that node, or the node's previous subgraph, and stop at End.</summary>
internal sealed record StoredSubgraph(string Role, int[] Inputs, int End, int[] Outputs);

/// <summary>A call of a layer, which made the nodes from Start up to End. Listed as they began, the model's own first.</summary>
internal sealed record StoredCall(string Layer, int Depth, int Start, int End, int[] Inputs, int[] Outputs);

/// <summary>A forward graph for inputs of any allowed shape. Its inputs and outputs are those of its first call.</summary>
internal sealed class StoredGraph(StoredNode[] nodes, StoredCall[] calls)
{
    private readonly Dictionary<string, int[]> _callsByLayer =
        Enumerable.Range(0, calls.Length).GroupBy(index => calls[index].Layer).ToDictionary(group => group.Key, group => group.ToArray());

    private readonly int[] _successors = Successors(calls);

    public StoredNode[] Nodes => nodes;

    public StoredCall[] Calls => calls;

    /// <summary>What its derivatives are taken for: the last inputs of those nodes.</summary>
    public HashSet<Reference> Differentiated { get; } =
        [.. nodes.Where(node => node.Op is Graphs.GradOp).SelectMany(node => node.Inputs.TakeLast(node.Outputs.Length))];

    /// <summary>Where a layer's calls stand in <see cref="Calls"/>, in order.</summary>
    public int[] CallsOf(string layer) => _callsByLayer.GetValueOrDefault(layer, []);

    /// <summary>The nodes, with something else in place of each tensor that they read.</summary>
    public StoredNode[] NodesReading(Func<string, Reference> substitute) => Array.ConvertAll(nodes, node => new StoredNode(
        node.Op, node.Layer, Array.ConvertAll(node.Inputs, input => input.Tensor is { } name ? substitute(name) : input), node.Outputs,
        node.Attributes)
    { Subgraphs = node.Subgraphs });

    /// <summary>Where the first call stands that begins after this one has returned. Those in between lie inside it.</summary>
    public int After(int call) => _successors[call];

    private static int[] Successors(StoredCall[] calls)
    {
        int[] successors = new int[calls.Length];
        for (int call = calls.Length - 1; call >= 0; call--)
        {
            int next = call + 1;
            while (next < calls.Length && calls[next].Depth > calls[call].Depth)
            {
                next = successors[next];
            }

            successors[call] = next;
        }

        return successors;
    }
}

/// <param name="Name">The entry point's name.</param>
/// <param name="Inputs">What it takes.</param>
/// <param name="Outputs">What it gives.</param>
/// <param name="Sizes">A length that works for each dynamic axis.</param>
/// <param name="Graph">What it does.</param>
/// <param name="TrainingGraph">What it does in training, if that is more than the modes in <paramref name="Graph"/> can say.</param>
/// <param name="Tolerances">The difference allowed in each output of the sample; null if there is none.</param>
internal sealed record StoredEntry(
    string Name, ArraySignature[] Inputs, ArraySignature[] Outputs, IReadOnlyDictionary<string, int> Sizes,
    StoredGraph Graph, StoredGraph? TrainingGraph, double[]? Tolerances)
{
    public LengthLimits Limits { get; init; } = LengthLimits.None(Inputs);

    /// <summary>Further inputs that a call may give by name, each with the parameter or buffer whose place it takes.</summary>
    public Dictionary<string, string> Optional { get; init; } = [];

    /// <summary>The sizes at which saving saw the graph hold. A file does not keep them.</summary>
    public IReadOnlyDictionary<string, int>[] Witnesses { get; init; } = [];

    public IEnumerable<StoredGraph> Graphs => TrainingGraph is null ? [Graph] : [Graph, TrainingGraph];

    public bool IsDynamic => Graphs.Any(graph => Array.Exists(graph.Nodes, node => node.IsDynamic));

    public StoredGraph GraphFor(bool training) => training ? TrainingGraph ?? Graph : Graph;

    /// <summary>The names of the sample's tensors: its inputs, then its outputs.</summary>
    public IEnumerable<string> SampleNames => Inputs.Select((_, index) => Description.SampleName(Name, input: true, index))
        .Concat(Outputs.Select((_, index) => Description.SampleName(Name, input: false, index)));
}

/// <summary>A layer in the tree. One that stands at several paths names the first of them in SameAs.</summary>
internal sealed record StoredLayerInfo(string Path, string Kind, bool Trainable, string? SameAs)
{
    /// <summary>The columns and vocabularies of a layer that takes a table.</summary>
    public TableSchema? Schema { get; init; }
}

internal sealed record StoredTensorInfo(string Name, bool IsParameter, bool Frozen, string? SameAs);

/// <summary>All that a model file says beside its tensors and the user's metadata.</summary>
internal sealed record Description(DType? FloatType, StoredLayerInfo[] Layers, StoredTensorInfo[] Tensors, StoredEntry[] Entries)
{
    /// <summary>How deep a formula can nest within the 64 levels of JSON that format 1 has.</summary>
    private const int MaxDepthInFormat1 = 24;

    /// <summary>The oldest format whose readers will do all that it says.</summary>
    public int Format => Array.TrueForAll(Entries, IsInFormat1) ? 1 : 2;

    public static string ConstantName(int index) => FormattableString.Invariant($"{Members.ReservedName}.constant.{index}");

    public static string SampleName(string entry, bool input, int index) =>
        FormattableString.Invariant($"{Members.ReservedName}.sample.{entry}.{(input ? "input" : "output")}.{index}");

    private static bool IsInFormat1(StoredEntry entry) =>
        entry.Limits.IsEmpty && !entry.IsDynamic && entry.Optional.Count == 0
        && Array.TrueForAll(entry.Inputs, input => input.Default is null)
        && entry.Graphs.SelectMany(graph => graph.Nodes).SelectMany(node => node.Attributes)
            .All(item => item.Value.IsConstant || IsInFormat1(item.Value));

    private static bool IsInFormat1(Formula formula) =>
        formula.Depth <= MaxDepthInFormat1 && formula.Parts.OfType<Formula.Function>().All(FormulaFunctions.IsInFormat1);
}
