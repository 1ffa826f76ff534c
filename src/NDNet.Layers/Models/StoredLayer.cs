using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>A layer of a loaded model. It holds its own weights, and runs its part of the file's graph.</summary>
internal sealed class StoredLayer(StoredModel model, string path, string kind) : Layer, ITableInput
{
    public StoredModel Model { get; } = model;

    /// <summary>Its first path in the file.</summary>
    public string Path { get; } = path;

    /// <summary>Whether the forward function has a batch normalization among this layer's own nodes.</summary>
    public bool HasBatchNorm { get; init; }

    public TableSchema? Schema { get; init; }

    internal override string Kind => kind;

    internal override bool IsBuiltIn => true;

    internal override ILoadedModel? Loaded => Path.Length == 0 && Model.EntryFor is null ? Model : null;

    internal override bool UsesBatchStatistics => Trainable && HasBatchNorm;

    internal override bool MayWriteBuffers => Model.WritesBuffers;

    /// <summary>What now stands at a path of the file. It looks here if that lies below, since a part may serve in another model.</summary>
    public Layer Resolve(ReadOnlySpan<char> target) => Path.Length > 0 && target.StartsWith(Path) && target[Path.Length..] is ['.', ..] rest
        ? Descend(rest[1..])
        : Model.Root.Descend(target);

    /// <summary>Whether the file's layer at a path is a LoRA adapter that has since been merged into its weight.</summary>
    public bool IsMergedAdapter(string target)
    {
        if (Model.Layer(target).Kind != LoraAdapter.StoredKind)
        {
            return false;
        }

        var (holder, name) = Members.Split(target);
        return (holder == Path ? this : Resolve(holder)).Members.Child(name) is null or LoraAdapter;
    }

    /// <summary>The same for a parameter or buffer; null if the layer that stands there has none of that name.</summary>
    public StateArray? ResolveState(ReadOnlySpan<char> name)
    {
        int dot = name.LastIndexOf('.');
        ReadOnlySpan<char> parent = name[..Math.Max(dot, 0)];
        Layer holder = Path.Length > 0 && parent.SequenceEqual(Path) ? this : Resolve(parent);
        return holder.Members.State(name[(dot + 1)..]);
    }

    internal override IReadOnlyList<string> InputNames(string method) =>
        Path.Length == 0 ? [.. Model.Entry(method).Inputs.Select(input => input.Name)] : base.InputNames(method);

    internal override NDarray[] Invoke(Arguments arguments)
    {
        StoredEntry entry = Model.Entry(arguments.Method);
        if (Path.Length > 0)
        {
            Require(Model.EntryFor is null, $"A layer of a model that takes any rank runs only as a part of the model.");
            return GraphRun.Call(this, entry, arguments.InOrder(InputNames(arguments.Method), Kind));
        }

        if (arguments.Names is { } names && Array.Exists(names, entry.Optional.ContainsKey))
        {
            return OptionalInputs.Call(this, entry, arguments, names);
        }

        NDarray[] inputs = InputValidation.WithDefaults(Model, entry, arguments).InOrder(InputNames(arguments.Method), Kind);
        entry = Model.EntryFor?.Invoke(inputs) ?? entry;
        return GraphRun.Call(this, entry, InputValidation.Convert(Model, entry, inputs));
    }

    internal override void BeforeReplacing(string name, Layer? next)
    {
        string child = Members.Join(Path, name);
        Require(
            !Model.Description.Layers.Any(layer => layer.SameAs == child || (layer.Path == child && layer.SameAs is not null)),
            $"replace: the layer '{child}' stands at several paths, and the file does not say which of them each call used.");
        Require(
            Model.Description.Entries.SelectMany(entry => entry.Graphs).SelectMany(stored => stored.Calls)
                .Any(call => call.Layer == child || call.Layer.StartsWith(child + ".", StringComparison.Ordinal)),
            $"replace: the saved model never calls the layer '{child}', so another in its place would change nothing.");
        StoredGraph graph = Model.Description.Entries[0].Graph;
        Require(
            !graph.CallsOf(child).Any(index => IsHandedState(graph, graph.Calls[index])),
            $"replace: the layer '{child}' starts from an encoder's state, which another in its place would not get.");
        Require(
            next is not AttentionLayer || !graph.CallsOf(child).Any(index => MasksAttention(graph, graph.Calls[index])),
            $"replace: the layer '{child}' was called with masks, lengths or is_causal, and the file does not say which was which. "
                + $"Put the new one inside a layer of your own, whose forward takes the call's arrays in order and passes them by name.");
    }

    internal override void BeforeHooking() => Require(
        Model.Description.Entries.SelectMany(entry => entry.Graphs).Any(graph => graph.CallsOf(Path).Length > 0),
        $"register_forward_hook: the saved model never calls the layer '{Path}', so a hook on it would never run.");

    internal override void BeforeAssigning(string name, StateArray? array)
    {
        string tensor = Members.Join(Path, name);
        if (Model.Tensors.GetValueOrDefault(tensor) is not StateArray)
        {
            Require(
                array is not { IsParameter: true },
                $"{Kind}: the saved model has no parameter '{tensor}', so its graph would never use one. Replace the layer.");
            return;
        }

        Require(array is not null, $"{Kind}: the saved model's graph needs '{tensor}', so it cannot be removed. Replace the layer.");
        Require(
            !Model.IsTied(tensor),
            $"{Kind}: '{tensor}' is tied to another array, and the file does not say which of them each op used. "
                + $"Change its values with load_state_dict, or replace the layer.");
    }

    /// <summary>Whether a call runs attention in which some query does not see every key.</summary>
    private static bool MasksAttention(StoredGraph graph, StoredCall call) => Array.Exists(
        graph.Nodes[call.Start..call.End],
        node => node.Op == AttentionOps.Attention && (node.Inputs.Length > 3 || node.Attributes.Contains(("causal", Formula.Of(true)))));

    /// <summary>Whether a call runs a recurrent op and reads more than its inputs, as a Seq2Seq's decoder does.</summary>
    private static bool IsHandedState(StoredGraph graph, StoredCall call)
    {
        StoredNode[] nodes = graph.Nodes[call.Start..call.End];
        HashSet<int> own = [.. call.Inputs, .. nodes.SelectMany(node => node.Made)];
        return Array.Exists(nodes, node => node.Op is RecurrentOp)
            && nodes.SelectMany(node => node.Inputs).Any(input => input.Tensor is null && !own.Contains(input.Value));
    }
}
