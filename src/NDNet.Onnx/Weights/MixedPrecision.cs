using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>
/// Fits a graph that mixes float32 and float64 to a model, whose state has one float dtype. A model converts its float inputs to
/// that dtype, which must not change what the graph gives.
/// </summary>
internal static class MixedPrecision
{
    /// <summary>Makes constants of the float initializers that have the other dtype, and returns those.</summary>
    public static List<string> Settle(OnnxModel model)
    {
        var flow = new Dataflow(model.Graph);
        List<string> floats = [.. model.Initializers.Where(name => model.IsFloatInitializer(name) && flow.IsRead(name))];
        DType dtype = StateType(model, flow, floats);
        List<string> others = floats.FindAll(name => model.Tensors[name].DType != dtype);
        model.Initializers.ExceptWith(others);
        others.Sort(StringComparer.Ordinal);
        return others;
    }

    /// <summary>The wider dtype in which the graph uses its inputs; or if they are not floats, that of most weights.</summary>
    private static DType StateType(OnnxModel model, Dataflow flow, List<string> floats)
    {
        var used = new HashSet<DType>();
        foreach (OnnxValue input in model.Graph.Inputs)
        {
            if (input.DType is { } given && given.IsFloat())
            {
                AddUses(used, input.Name, given, flow);
            }
        }

        long excess = floats.Sum(name => model.Tensors[name].Size * (model.Tensors[name].DType == DType.Float64 ? 1 : -1));
        return used.Contains(DType.Float64) || (used.Count == 0 && excess > 0) ? DType.Float64 : DType.Float32;
    }

    /// <summary>A node takes an input in its own dtype, or in the float one that it casts it to.</summary>
    private static void AddUses(HashSet<DType> used, string input, DType given, Dataflow flow)
    {
        if (flow.IsOutput(input))
        {
            _ = used.Add(given);
        }

        foreach (Operand reader in flow.Readers(input).FindAll(reader => reader.Node.Op is not ("Shape" or "Size")))
        {
            DType? target = reader.Node.Op == "Cast" && reader.Node.Attributes.GetValueOrDefault("to") is long code
                ? ElementTypes.Of(code).Element()?.DType
                : null;
            _ = used.Add(target?.IsFloat() == true ? target.Value : given);
        }
    }
}
