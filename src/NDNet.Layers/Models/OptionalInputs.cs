namespace NDNet.Layers;

/// <summary>The inputs of a loaded model that a call may give by name, each in place of a parameter or a buffer.</summary>
internal static class OptionalInputs
{
    /// <summary>Gives an entry point that is being saved those of a loaded model whose tensors have not been replaced.</summary>
    public static void Keep(Layer model, StoredEntry saved)
    {
        if (model is StoredLayer { Path: "" } root && saved.Name == Arguments.Forward)
        {
            foreach (var (name, tensor) in root.Model.Entry(saved.Name).Optional)
            {
                if (IsInPlace(root, tensor))
                {
                    saved.Optional[name] = tensor;
                }
            }
        }
    }

    /// <summary>Runs a model with graphs that take the given ones after their own inputs.</summary>
    public static NDarray[] Call(StoredLayer root, StoredEntry entry, Arguments arguments, string[] names)
    {
        StoredModel model = root.Model;
        string[] given = Array.FindAll(names, entry.Optional.ContainsKey), own = [.. root.InputNames(entry.Name)];
        NDarray[] inputs = arguments.InOrder([.. own, .. given], root.Kind);
        Require(inputs.Length == own.Length + given.Length, $"The model expects the inputs ({string.Join(", ", own)}).");
        Dictionary<string, string> tensors = entry.Optional;
        entry = model.EntryFor?.Invoke(inputs[..own.Length]) ?? entry;
        NDarray[] converted = [.. InputValidation.Convert(model, entry, inputs[..own.Length]), .. inputs[own.Length..]];

        // Negative numbers are free, but for the one that a reference to a tensor has.
        int[] ids = new int[given.Length];
        Dictionary<string, int> idOfTensor = [];
        for (int i = 0; i < given.Length; i++)
        {
            string tensor = tensors[given[i]];
            NDarray usual = model.Tensors[tensor], input = converted[own.Length + i];
            Require(IsInPlace(root, tensor), $"The input '{given[i]}' stands for '{tensor}', which has been replaced.");
            Require(input.Shape == usual.Shape, $"The model expects '{given[i]}' of shape {usual.Shape}, got {input.Shape}.");
            converted[own.Length + i] = InputValidation.As(usual.DType, input, given[i]);
            ids[i] = -2 - i;
            idOfTensor[tensor] = ids[i];
        }

        StoredGraph graph = entry.GraphFor(root.Training);
        StoredNode[] nodes = graph.NodesReading(name => idOfTensor.TryGetValue(name, out int id) ? new(id) : new(-1, name));
        StoredCall[] calls = [.. graph.Calls];
        calls[0] = calls[0] with { Inputs = [.. calls[0].Inputs, .. ids] };
        return GraphRun.Call(root, entry with { Graph = new(nodes, calls), TrainingGraph = null }, converted);
    }

    private static bool IsInPlace(StoredLayer root, string tensor) =>
        root.Inventory.State.Exists(state => state.Name == tensor && ReferenceEquals(state.Array, root.Model.Tensors[tensor]));
}
