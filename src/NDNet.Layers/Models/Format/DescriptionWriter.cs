using System.Text.Json.Nodes;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>A <see cref="Description"/> as JSON.</summary>
internal static class DescriptionWriter
{
    public static string Write(Description model) => Object(
        ("dtype", model.FloatType?.Name()),
        ("layers", List(model.Layers, layer => Object(
            ("path", layer.Path), ("kind", layer.Kind), ("trainable", layer.Trainable), ("same_as", layer.SameAs),
            ("columns", layer.Schema?.ToJson())))),
        ("tensors", List(model.Tensors, tensor => Object(
            ("name", tensor.Name), ("parameter", tensor.IsParameter), ("frozen", tensor.Frozen), ("same_as", tensor.SameAs)))),
        ("entries", List(model.Entries, Write))).ToJsonString();

    public static JsonObject Write(StoredGraph graph) => Object(
        ("nodes", List(graph.Nodes, node => Object(
            ("op", node.Op.Name), ("version", node.Op.VersionFor(node.Attributes.Select(item => item.Name))), ("layer", node.Layer),
            ("inputs", List(node.Inputs, Write)), ("outputs", List(node.Outputs, id => id)),
            ("attributes", Object([.. node.Attributes.Select(item => (item.Name, (JsonNode?)item.Value.ToJson()))])),
            ("subgraphs", node.Subgraphs.Length > 0 ? List(node.Subgraphs, Write) : null)))),
        ("calls", List(graph.Calls, call => Object(
            ("layer", call.Layer), ("depth", call.Depth), ("start", call.Start), ("end", call.End),
            ("inputs", List(call.Inputs, id => id)), ("outputs", List(call.Outputs, id => id))))));

    private static JsonObject Write(StoredSubgraph subgraph) => Object(
        ("role", subgraph.Role), ("inputs", List(subgraph.Inputs, id => id)), ("end", subgraph.End),
        ("outputs", List(subgraph.Outputs, id => id)));

    private static JsonObject Write(StoredEntry entry) => Object(
        ("name", entry.Name),
        ("inputs", List(entry.Inputs, Write)),
        ("optional_inputs", entry.Optional.Count == 0 ? null : Object([.. entry.Optional.Select(Write)])),
        ("outputs", List(entry.Outputs, Write)),
        ("sizes", Object([.. entry.Sizes.Select(size => (size.Key, (JsonNode?)size.Value))])),
        ("ranges", entry.Limits.Ranges.IsEmpty
            ? null
            : Object([.. entry.Limits.Ranges.Select(range => (range.Key, (JsonNode?)Write(range.Value)))])),
        ("conditions", entry.Limits.Conditions is [] ? null : List(entry.Limits.Conditions, condition => condition.ToJson())),
        ("graph", Write(entry.Graph)),
        ("training_graph", entry.TrainingGraph is { } training ? Write(training) : null),
        ("tolerances", entry.Tolerances is { } tolerances ? List(tolerances, tolerance => tolerance) : null));

    private static JsonObject Write(ArraySignature array) => Object(
        ("name", array.Name), ("dtype", array.DType.Name()),
        ("shape", List(array.Axes, axis => axis.Length is { } length ? length : (JsonNode?)axis.Name)), ("default", array.Default));

    private static (string, JsonNode?) Write(KeyValuePair<string, string> optional) => (optional.Key, optional.Value);

    private static JsonObject Write(AxisRange range) => Object(("least", range.Least), ("greatest", range.Greatest));

    private static JsonNode Write(Reference reference) => reference.Tensor is { } name ? (JsonNode)name : reference.Value;

    private static JsonArray List<T>(IEnumerable<T> items, Func<T, JsonNode?> write) => new([.. items.Select(write)]);

    /// <summary>Leaves out what is null.</summary>
    private static JsonObject Object(params (string Name, JsonNode? Value)[] fields) =>
        new(fields.Where(field => field.Value is not null).Select(field => KeyValuePair.Create(field.Name, field.Value)));
}
