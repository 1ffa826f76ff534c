using System.Globalization;

namespace NDNet.Onnx;

/// <summary>Tells where a model, though it computes what the file says, would not train as its original did; and what to do.</summary>
internal sealed class RecoveryReport(OnnxModel model, Dataflow flow, Action<string> warn)
{
    private const int MostNames = 5;

    public void MixedPrecision(List<string> constants) => Tell(
        constants, "the model mixes float32 and float64, and trains in only one, so {0} of its weights are constants: {1}.");

    public void Losses(StateListing listing, StateTable table)
    {
        if (listing.IsSignature)
        {
            OverwrittenBiases(listing, table);
            Unlisted(listing, table);
        }
        else if (listing.ByPath.Count == 0)
        {
            Folded(table);
            Undecided(table);
        }
    }

    /// <summary>Fills a message with how many names there are, and the first few.</summary>
    private static string Word(List<string> names, string format) => string.Format(
        CultureInfo.InvariantCulture, format, names.Count,
        string.Join(", ", names.Take(MostNames).Select(name => $"'{name}'")) + (names.Count > MostNames ? ", …" : ""));

    /// <summary>
    /// When onnxscript 0.5 folds a BatchNorm, it names the new bias after the layer's input. So of two layers that have one input,
    /// both get the bias of the second, and the file is wrong in any runtime.
    /// </summary>
    private void OverwrittenBiases(StateListing listing, StateTable table)
    {
        const string Fault = "the file does not compute what PyTorch did. In folding BatchNorms, the exporter gave one bias to layers that "
            + "have the same input: {1}. Export with optimize=False.";
        List<OnnxNode> layers = [.. flow.Nodes
            .Where(node => table.Find(node.Input(2))?.Origin is { } bias && !listing.Knows(bias)
                && bias.EndsWith("_bias", StringComparison.Ordinal))
            .GroupBy(node => $"{node.Inputs[0]}\udc00{table.Find(node.Inputs[2])!.Origin}")
            .Where(group => group.Count() > 1).SelectMany(group => group)];
        List<string> paths = layers.ConvertAll(node => node.Scope);
        if (layers.Exists(node => node.Op == "Conv" && model.Tensors.GetValueOrDefault(node.Inputs[1]) is { Rank: > 0 } weight
            && weight.Shape[0] != model.Tensors[node.Inputs[2]].Size))
        {
            throw Errors.File($"{Word(paths, Fault)}");
        }

        Tell(paths, Fault);
    }

    /// <summary>PyTorch's newer exporter lists what there was. A file that is not optimized lacks only what is never used.</summary>
    private void Unlisted(StateListing listing, StateTable table)
    {
        bool isOptimized = model.Initializers.Any(name => !listing.Knows(name))
            || flow.Nodes.Exists(node => SignatureMatch.CallOf(node) is null && node.Inputs.Any(input => table.Find(input) is not null));
        HashSet<string> held = [.. table.Tensors.SelectMany(tensor => tensor.Paths)];
        Tell(
            [.. listing.ByPath.Values.Where(state => isOptimized && Learns(state) && !held.Contains(state.Path))
                .Select(state => state.Path)],
            "the model runs as exported, but would not train as it did in PyTorch. The exporter dropped, folded or merged {0} of its "
            + "weights: {1}. To keep them, export with optimize=False.");

        static bool Learns(OnnxState state) => state.IsParameter || LayerPath.Last(state.Path) == "running_mean";
    }

    /// <summary>The older one shows by a tensor's name that it has worked it out from others.</summary>
    private void Folded(StateTable table)
    {
        // A GroupNorm's weights and a PReLU's have only been given further axes.
        HashSet<string> reshaping = [.. flow.Nodes.Where(node => node.Op is "InstanceNormalization" or "PRelu").Select(node => node.Scope)];
        Tell(
            [.. table.Tensors.Where(held => held.IsParameter && !held.IsRestored && MadeUpNames.IsDerived(held.Origin)
                && !flow.Readers(held.Origin).TrueForAll(reader => IsHarmless(reader.Node))).Select(held => model.State[held.Key].Path)],
            "the model runs as exported, but would not train as it did in PyTorch. The exporter made {0} of its weights from others, as by "
            + "folding a BatchNorm into a convolution: {1}. To keep the originals, export with do_constant_folding=False.");

        bool IsHarmless(OnnxNode node) => node.Op is "MatMul" or LinearFusion.Op || (node.Op != "Conv" && reshaping.Contains(node.Scope));
    }

    /// <summary>It also writes buffers just as it does parameters, and nothing but state has a name such as "logit_scale".</summary>
    private void Undecided(StateTable table)
    {
        bool isPyTorch = flow.Nodes.Exists(node => node.Name.StartsWith('/'));
        HashSet<string> held = [.. table.Tensors.Select(tensor => tensor.Origin)];
        Tell(
            [.. model.Initializers.Where(name => isPyTorch && model.IsFloatInitializer(name) && !held.Contains(name)
                && MadeUpNames.IsPath(name) && flow.Readers(name).Exists(Computes))],
            "the file does not say whether {0} of its tensors were parameters, so they stay constant: {1}. To train them, export with "
            + "dynamo=True, optimize=False.");

        static bool Computes(Operand reader) =>
            reader.Node.Op is "Add" or "Sub" or "Mul" or "Div" or "Exp" or "Sigmoid" or "Softplus" or "Softmax" or "Tanh" or "Einsum";
    }

    private void Tell(List<string> names, string format)
    {
        if (names.Count > 0)
        {
            warn(Word(names, format));
        }
    }
}
