using System.Text.Json;
using NDNet.Ops;
using static NDNet.Layers.JsonFields;

namespace NDNet.Layers;

/// <summary>Reads a graph of format 1, and checks that everything in it refers to something that exists by then.</summary>
/// <param name="layers">The first path of each layer.</param>
/// <param name="tensors">The file's tensors.</param>
internal sealed class GraphReader(HashSet<string> layers, IReadOnlyDictionary<string, NDarray> tensors)
{
    public StoredGraph Read(JsonElement json, int inputs)
    {
        // Values are numbered as they are made and may only be used afterwards, which rules out cycles.
        List<int> made = [inputs];
        StoredNode[] nodes = List(json, "nodes", node =>
        {
            Op op = Operation(node);
            int[] outputs = List(node, "outputs", id => id.GetInt32());
            Reference[] sources = List(node, "inputs", input => Refer(input, made[^1]));
            Expect(
                outputs.SequenceEqual(Enumerable.Range(made[^1], op.Results)),
                $"The outputs of node {made.Count - 1} ({op.Name}) are not numbered in order.");
            made.Add(made[^1] + outputs.Length);
            var attributes = Field(node, "attributes").EnumerateObject().Select(field => (field.Name, Formula.Read(field.Value)));
            return new StoredNode(op, Layer(node), sources, outputs, [.. attributes]);
        });

        StoredCall[] calls = List(json, "calls", call =>
        {
            var (start, end) = (Whole(call, "start"), Whole(call, "end"));
            Expect(
                start >= 0 && start <= end && end <= nodes.Length,
                $"A call covers the nodes from {start} to {end}, but there are {nodes.Length}.");
            return new StoredCall(
                Layer(call), Whole(call, "depth"), start, end,
                List(call, "inputs", input => Made(input, made[start])), List(call, "outputs", output => Made(output, made[end])));
        });
        CheckNesting(calls, nodes.Length, inputs);
        return new(nodes, calls);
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

    private Reference Refer(JsonElement json, int made) =>
        json.ValueKind == JsonValueKind.String ? new(-1, Tensor(json.GetString()!)) : new(Made(json, made));

    private static int Made(JsonElement json, int made)
    {
        int id = json.GetInt32();
        Expect(
            id >= 0 && id < made,
            $"A graph uses value {id} before anything makes it: the input is dangling, or the graph has a cycle.");
        return id;
    }
}
