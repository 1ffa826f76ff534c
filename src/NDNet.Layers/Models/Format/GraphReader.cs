using System.Text.Json;
using NDNet.Graphs;
using NDNet.Ops;
using static NDNet.Layers.JsonFields;

namespace NDNet.Layers;

/// <summary>Reads a graph, and checks that everything in it refers to something that exists by then.</summary>
/// <param name="layers">The first path of each layer.</param>
/// <param name="tensors">The file's tensors.</param>
internal sealed class GraphReader(HashSet<string> layers, IReadOnlyDictionary<string, NDarray> tensors)
{
    public StoredGraph Read(JsonElement json, int inputs)
    {
        var reading = new Reading(this, List(json, "nodes", node => node), inputs);
        StoredCall[] calls = List(json, "calls", reading.Call);
        CheckNesting(calls, reading.Nodes.Length, inputs);
        return new(reading.Nodes, calls);
    }

    private static void CheckNesting(StoredCall[] calls, int nodes, int inputs)
    {
        Expect(
            calls is [{ Layer: "", Depth: 0, Start: 0 } root, ..] && root.End == nodes
                && root.Inputs.SequenceEqual(Enumerable.Range(0, inputs)),
            $"A graph's first call is not the whole model's.");
        List<StoredCall> open = [calls[0]];
        foreach (StoredCall call in calls.Skip(1))
        {
            Expect(
                call.Depth >= 1 && call.Depth <= Math.Min(open.Count, LayerTree.MaxDepth) && call.End <= open[call.Depth - 1].End
                    && call.Start >= (call.Depth < open.Count ? open[call.Depth].End : open[^1].Start),
                $"The call of layer '{call.Layer}' does not lie within the call that makes it.");
            open = [.. open[..call.Depth], call];
        }
    }

    private static Op Operation(JsonElement node)
    {
        var (name, version) = (Text(node, "op"), Whole(node, "version"));
        Op? op = OpCatalogue.Find(name);
        Expect(op is not null, $"The model uses the op '{name}', which this release of NDNet does not have. Upgrade NDNet.");
        Expect(
            version >= 1 && version <= op.Version,
            $"The model uses version {version} of the op '{name}', but this release has only version {op.Version}. Upgrade NDNet.");
        return op;
    }

    private string Layer(JsonElement json) => Text(json, "layer") is var path && layers.Contains(path)
        ? path
        : throw Errors.File($"A graph names the layer '{path}', which the model does not have.");

    public string Tensor(string name) =>
        tensors.ContainsKey(name) ? name : throw Errors.File($"The model needs the tensor '{name}', which the file does not hold.");

    /// <summary>One graph's nodes, with the scope that each lies in.</summary>
    private sealed class Reading
    {
        private readonly GraphReader _reader;
        private readonly JsonElement[] _json;
        private readonly ValueScopes _values = new();
        private readonly GraphScope[] _scopes;

        public Reading(GraphReader reader, JsonElement[] nodes, int inputs)
        {
            _reader = reader;
            _json = nodes;
            Nodes = new StoredNode[nodes.Length];
            _scopes = new GraphScope[nodes.Length + 1];
            _scopes[^1] = new(null, 0, nodes.Length);
            _ = _values.Add(inputs, _scopes[^1], 0);
            ReadNodes(_scopes[^1], 0);
        }

        public StoredNode[] Nodes { get; }

        public StoredCall Call(JsonElement json)
        {
            int start = Whole(json, "start"), end = Whole(json, "end");
            Expect(
                start >= 0 && start <= end && end <= Nodes.Length,
                $"A call covers the nodes from {start} to {end}, but there are {Nodes.Length}.");
            GraphScope scope = _scopes[start];
            Expect(
                (end == scope.End || _scopes[end] == scope) && (start < end || scope.Outer is null),
                $"A call covers the nodes from {start} to {end}, which are not a run of whole nodes of one graph or subgraph.");
            return new(
                _reader.Layer(json), Whole(json, "depth"), start, end,
                Uses(json, "inputs", scope, start), Uses(json, "outputs", scope, end));
        }

        private void ReadNodes(GraphScope scope, int start)
        {
            for (int index = start; index < scope.End;)
            {
                _scopes[index] = scope;
                index = ReadNode(scope, index);
            }
        }

        /// <returns>The position after the node and its subgraphs.</returns>
        private int ReadNode(GraphScope scope, int index)
        {
            JsonElement json = _json[index];
            Op op = Operation(json);
            JsonElement[] subgraphs = op is SubgraphOp ? List(json, "subgraphs", subgraph => subgraph) : [];
            Expect(
                op is not SubgraphOp { Roles: var roles } || roles.SequenceEqual(subgraphs.Select(subgraph => Text(subgraph, "role"))),
                $"Node {index} ({op.Name}) does not have the subgraphs that its op takes.");
            Reference[] inputs = List(json, "inputs", input => input.ValueKind == JsonValueKind.String
                ? new Reference(-1, _reader.Tensor(input.GetString()!))
                : new(_values.Use(input.GetInt32(), scope, index)));

            int[] outputs = List(json, "outputs", id => id.GetInt32());
            int after = subgraphs is [.., var last] ? Math.Max(Whole(last, "end"), index + 1) : index + 1;
            Expect(
                outputs.SequenceEqual(_values.Add(op.IsVariadic ? outputs.Length : op.Results, scope, after)),
                $"The outputs of node {index} ({op.Name}) are not numbered in order.");
            var stored = new StoredSubgraph[subgraphs.Length];
            for (int i = 0; i < stored.Length; i++)
            {
                int start = i == 0 ? index + 1 : stored[i - 1].End;
                stored[i] = ReadSubgraph(subgraphs[i], new(scope, index, Whole(subgraphs[i], "end")), start);
            }

            var attributes = Field(json, "attributes").EnumerateObject().Select(field => (field.Name, Formula.Read(field.Value)));
            Nodes[index] = new(op, _reader.Layer(json), inputs, outputs, [.. attributes]) { Subgraphs = stored };
            return after;
        }

        private StoredSubgraph ReadSubgraph(JsonElement json, GraphScope scope, int start)
        {
            Expect(scope.Nesting <= SubgraphOp.MaxNesting, $"A graph nests subgraphs more than {SubgraphOp.MaxNesting} deep.");
            Expect(
                scope.End >= start && scope.End <= scope.Outer!.End,
                $"A subgraph of node {scope.Node} covers the nodes from {start} to {scope.End}, which do not lie within its graph.");
            int[] inputs = List(json, "inputs", id => id.GetInt32());
            Expect(
                inputs.SequenceEqual(_values.Add(inputs.Length, scope, start)),
                $"The inputs of a subgraph of node {scope.Node} are not numbered in order.");
            ReadNodes(scope, start);
            return new(Text(json, "role"), inputs, scope.End, Uses(json, "outputs", scope, scope.End));
        }

        private int[] Uses(JsonElement json, string field, GraphScope scope, int position) =>
            List(json, field, id => _values.Use(id.GetInt32(), scope, position));
    }
}
