using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// Saves a loaded model's entry point as it was read, and traces only the layers that are new. A trace of the whole could not give back
/// what depends on data, nor axes that vary only together and yet differ.
/// </summary>
internal static class EntryCopy
{
    /// <summary>A hook is code, and other inputs would need other graphs.</summary>
    public static bool IsPossible(StoredModel loaded, EntryRequest request) => loaded.Root.Inventory.Hooks.Count == 0
        && loaded.Entry(request.Method).Inputs.Select(input => input.As(loaded.Current(input.DType)).ToString())
            .SequenceEqual(request.Inputs.Select(input => input.ToString()));

    /// <summary>The constants that the graphs read join the tensors.</summary>
    public static StoredEntry Of(StoredModel loaded, EntryRequest request, TensorNames tensors)
    {
        StoredEntry entry = loaded.Entry(request.Method);
        LengthLimits limits = entry.Limits with { Inputs = request.Inputs };
        foreach (var (axis, stated) in request.Limits.Ranges)
        {
            AxisRange own = limits.RangeOf(axis);
            limits = limits.With(axis, new(new[] { own.Least, stated.Least }.Max(), new[] { own.Greatest, stated.Greatest }.Min()));
        }

        var added = new NewLayers(loaded.Root, request, tensors);
        StoredGraph graph = Copy(training: false);
        StoredGraph? trainingGraph = entry.TrainingGraph is not null || added.DifferInTraining ? Copy(training: true) : null;
        ArraySignature[] outputs = [.. loaded.Describe(entry.Name).Outputs.Select(AsSeen)];
        return new(entry.Name, request.Inputs, outputs, request.Sizes, graph, trainingGraph, null) { Limits = limits };

        StoredGraph Copy(bool training)
        {
            var draft = new GraphDraft();
            _ = new LoadedGraphCopy(loaded, entry, training, added, tensors, draft).Append(draft.NewValues(entry.Inputs.Length), depth: 0);
            return new([.. draft.Nodes], [.. draft.Calls]);
        }

        ArraySignature AsSeen(ArraySignature output, int index) =>
            added.ModelOutputs?[index] is Spec seen && (seen.DType != output.DType || seen.Rank != output.Axes.Count)
                ? new(output.Name, seen.DType, new AxisSignature[seen.Rank])
                : output;
    }

    /// <summary>Copies a graph as the model now plays it back: in its present dtype, with its present layers and adapters.</summary>
    private sealed class LoadedGraphCopy(
        StoredModel loaded, StoredEntry entry, bool training, NewLayers added, TensorNames tensors, GraphDraft draft)
        : GraphCopy(entry.GraphFor(training), draft)
    {
        protected override int[]? Substitute(StoredCall call, StoredCall caller, int[] inputs, int depth)
        {
            if (call is { Inputs: [_, ..], Outputs: [_] } && loaded.Root.IsMergedAdapter(call.Layer))
            {
                return [Draft.Add(Ops.ViewOps.Alias, caller.Layer, new(inputs[0]))];
            }

            Layer callee = loaded.Root.Resolve(call.Layer);
            return callee == loaded.Layer(call.Layer) ? null : added.Append(callee, training, Draft, inputs, depth);
        }

        protected override Reference Read(string tensor, string layer, int depth)
        {
            NDarray array = loaded.Tensor(tensor, loaded.Root);
            if (array is not StateArray state)
            {
                return new(-1, tensors.NameOf(array.AsType(loaded.Current(array.DType)).Value));
            }

            // The name of a tied array may now be that of a new layer's own.
            var reference = new Reference(-1, loaded.IsTied(tensor) ? tensors.NameOf(state.Live) : tensor);
            return loaded.Root.Inventory.Adapters.Find(adapted => ReferenceEquals(adapted.Weight, state)).Adapter is { } adapter
                ? new(added.AppendAdapter(adapter, state, Draft, Draft.Add(Ops.ViewOps.Alias, layer, reference), depth))
                : reference;
        }

        protected override Formula Convert(string attribute, Formula formula) =>
            formula is Formula.Constant constant ? Formula.Of(loaded.Current(attribute, constant.Value)) : formula;
    }
}
