namespace NDNet.Onnx;

/// <summary>PyTorch's older exporter merges tensors that are equal, and copies one that is used twice. This undoes both.</summary>
internal static class RepeatedTensors
{
    /// <summary>Makes each Identity of an initializer an initializer of its own. Subgraphs have them for other reasons.</summary>
    public static void Separate(OnnxModel model)
    {
        var kept = new List<OnnxNode>();
        foreach (OnnxNode node in model.Graph.Nodes)
        {
            if (node is { Op: "Identity", Inputs: [var merged], Outputs: [var own] } && model.Initializers.Contains(merged))
            {
                model.Tensors[own] = model.Tensors[merged];
                _ = model.Initializers.Add(own);
                if (model.WidenedFrom.TryGetValue(merged, out ElementType type))
                {
                    model.WidenedFrom[own] = type;
                }
            }
            else
            {
                kept.Add(node);
            }
        }

        model.Graph.Nodes = kept;
    }

    /// <summary>Gives all the calls of a layer one tensor, where the exporter has transposed or packed a weight for each.</summary>
    public static void TieCalls(OnnxModel model)
    {
        var counts = new Dictionary<string, int>();
        var firsts = new Dictionary<string, string>();
        foreach (Operand operand in new Dataflow(model.Graph).Operands)
        {
            var (node, name) = (operand.Node, operand.Name);
            if (node.Scope.Length == 0 || !MadeUpNames.IsDerived(name) || !model.Initializers.Contains(name))
            {
                continue;
            }

            // A node's name tells which call it is part of. A function's nodes have no such name, but a Linear is known by its bias.
            string call = node.Name.LastIndexOf('/') is >= 0 and int slash ? node.Name[..slash]
                : node.Op == LinearFusion.Op ? node.Outputs[0]
                : "";
            string use = FormattableString.Invariant($"{node.Op} {operand.Index}");
            int count = counts.GetValueOrDefault($"{use} {call}") + 1;
            counts[$"{use} {call}"] = count;
            string place = FormattableString.Invariant($"{use} {count} {node.Scope}");
            if (!firsts.TryAdd(place, name) && AreEqual(model.Tensors[firsts[place]], model.Tensors[name]))
            {
                operand.Name = firsts[place];
            }
        }
    }

    public static bool AreEqual(NDarray a, NDarray b) =>
        ReferenceEquals(a, b) || (a.DType == b.DType && a.Shape == b.Shape && ND.All(ND.Equal(a, b)).Item());
}
