namespace NDNet.Layers;

/// <summary>
/// Saves a loaded model's entry point as it was read. A trace could not give back what depends on data, nor axes that vary only
/// together and yet differ.
/// </summary>
internal static class EntryCopy
{
    /// <summary>Null if the model must be traced. The constants that the graphs read join the tensors.</summary>
    public static StoredEntry? Of(Layer model, EntryRequest request, TensorNames tensors)
    {
        if (StoredModel.Of(model) is not { IsUnchanged: true } loaded)
        {
            return null;
        }

        StoredEntry entry = loaded.Entry(request.Method);
        if (!entry.Inputs.Select(Describe).SequenceEqual(request.Inputs.Select(input => input.ToString())))
        {
            return null;
        }

        LengthLimits limits = entry.Limits with { Inputs = request.Inputs };
        foreach (var (axis, stated) in request.Limits.Ranges)
        {
            AxisRange own = limits.RangeOf(axis);
            limits = limits.With(axis, new(new[] { own.Least, stated.Least }.Max(), new[] { own.Greatest, stated.Greatest }.Min()));
        }

        return new(
            entry.Name, request.Inputs, Array.ConvertAll(entry.Outputs, output => output.As(loaded.Current(output.DType))), request.Sizes,
            CopyGraph(entry.Graph), entry.TrainingGraph is { } training ? CopyGraph(training) : null, null)
        {
            Limits = limits,
        };

        string Describe(ArraySignature input) => input.As(loaded.Current(input.DType)).ToString();

        StoredGraph CopyGraph(StoredGraph graph) => new(Array.ConvertAll(graph.NodesReading(CopyTensor), CopyNode), graph.Calls);

        StoredNode CopyNode(StoredNode node) =>
            new(node.Op, node.Layer, node.Inputs, node.Outputs, Array.ConvertAll(node.Attributes, Converted))
            {
                Subgraphs = node.Subgraphs,
            };

        Reference CopyTensor(string name) => loaded.Tensors[name] is not StateArray and var constant
            ? new(-1, tensors.NameOf(constant.AsType(loaded.Current(constant.DType)).Value))
            : new(-1, name);

        (string, Formula) Converted((string Name, Formula Value) attribute) => attribute.Value is Formula.Constant constant
            ? (attribute.Name, Formula.Of(loaded.Current(attribute.Name, constant.Value)))
            : attribute;
    }
}
