using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>
/// Lets a call give the inputs that have an initializer. Each must be one parameter or buffer, in the file's layout, since a constant's
/// value may have gone into the graph.
/// </summary>
internal static class InputDefaults
{
    /// <summary>Some exporters list every initializer as an input. If there are more than so many, settings stay constants.</summary>
    private const int MaxMeant = 8;

    /// <summary>Before any rewriting: leaves out those that may be separated into several tensors.</summary>
    public static void Prepare(OnnxModel model)
    {
        if (model.OptionalInputs.Count > 0)
        {
            var flow = new Dataflow(model.Graph);
            _ = model.OptionalInputs.RemoveAll(input => flow.IsOutput(input.Name) || flow.Readers(input.Name).Exists(IsSeparated));
        }

        static bool IsSeparated(Operand reader) => reader.Node.Op == "Identity";
    }

    /// <summary>Finds the state that stands for each, and makes buffers of the others.</summary>
    /// <param name="model">The model, whose nodes now read the state.</param>
    /// <param name="flow">Who read each initializer before that.</param>
    /// <param name="table">The state.</param>
    public static void Bind(OnnxModel model, Dataflow flow, StateTable table)
    {
        if (model.OptionalInputs.Count == 0)
        {
            return;
        }

        var now = new Dataflow(model.Graph);
        bool areMeant = model.OptionalInputs.Count <= MaxMeant || model.OptionalInputs.Count < model.Initializers.Count / 2;
        ILookup<string, HeldTensor> byOrigin = table.Tensors.ToLookup(held => held.Origin);
        foreach (string name in model.OptionalInputs.Select(input => input.Name).Distinct().Where(model.Initializers.Contains))
        {
            int readers = flow.Readers(name).Count;
            if (byOrigin[name].ToArray() is [{ IsRestored: false } held] && now.Readers(held.Key).Count == readers && !now.IsRead(name))
            {
                model.Defaults[name] = held.Key;
            }
            else if (areMeant && readers > 0 && now.Readers(name).Count == readers)
            {
                string key = table.Hold(new(name, false), model.Tensors[name], name).Key;
                now.Readers(name).ForEach(reader => reader.Name = key);
                model.Defaults[name] = key;
            }
        }
    }

    /// <summary>Whether some hold integers, which an operator may need to know during the import, as SequenceErase must.</summary>
    public static bool HoldsSettings(OnnxModel model) => Settings(model).Count > 0;

    /// <summary>Makes constants of those again.</summary>
    public static void FixSettings(OnnxModel model) => Settings(model).ForEach(key => model.State.Remove(key));

    private static List<string> Settings(OnnxModel model) =>
        [.. model.Defaults.Values.Where(key => model.State.ContainsKey(key) && !model.Tensors[key].DType.IsFloat())];
}
