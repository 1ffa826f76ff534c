using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>A parameter that can be held narrow, under its first name. It is transposed if it is a matrix of shape (in, out).</summary>
internal sealed class ChosenWeight(string name, StateArray array, bool isTransposed)
{
    public string Name => name;

    public StateArray Array => array;

    public bool IsTransposed => isTransposed;
}

/// <summary>
/// Finds the weights of a model's products, convolutions and embeddings. The kind of a built-in layer tells its own, as does an adapter,
/// and a graph tells the rest: a file's, or the trace of a pretrained model or of an example.
/// </summary>
internal sealed class WeightChoice
{
    /// <summary>Their parameters with two axes or more, biases apart, are weights whose first axis is the outputs'.</summary>
    private static readonly string[] KindsWithWeights =
    [
        nameof(Dense), nameof(Conv1D), nameof(Conv2D), nameof(Conv3D), nameof(ConvTranspose2D), nameof(Embedding),
        nameof(PositionEmbedding), nameof(MultiheadAttention), nameof(RNN), nameof(LSTM), nameof(GRU), nameof(TableEncoder),
    ];

    private readonly Inventory _model;
    private readonly bool _hasExample;

    /// <summary>For each array that serves as a weight, whether its first such use takes it transposed.</summary>
    private readonly Dictionary<Value, bool> _uses = [];

    /// <summary>The values of the graph at hand that are arrays with data, or views of them.</summary>
    private readonly Dictionary<int, (Value? Array, bool IsTransposed)> _views = [];

    public WeightChoice(Layer model, Arguments? example)
    {
        _model = model.Inventory;
        _hasExample = example is not null;
        if (example is { } given && !_model.IsBuiltIn)
        {
            FollowCall(model, given);
        }

        Layer[] layers = [.. _model.Layers.Select(entry => entry.Layer)];
        foreach (StoredModel file in layers.OfType<StoredLayer>().Select(layer => layer.Model).Distinct())
        {
            FollowFile(file);
        }

        foreach (Layer layer in layers)
        {
            if (layer.Signature is { } signature)
            {
                FollowCall(layer, new(signature.Example));
            }

            foreach (var (name, array) in layer.Members.Arrays)
            {
                if (layer.Kind == LoraAdapter.StoredKind)
                {
                    _ = _uses.Remove(array.Live);
                }
                else if (layer.Members.Child(LoraAdapter.NameFor(name))?.Kind == LoraAdapter.StoredKind
                    || (KindsWithWeights.Contains(layer.BaseKind) && !name.Contains("bias", StringComparison.Ordinal)))
                {
                    _ = _uses.TryAdd(array.Live, false);
                }
            }
        }
    }

    /// <summary>The weights in the model's order, less those that <see cref="QuantizeOptions.Skip"/> names.</summary>
    public List<ChosenWeight> Without(IReadOnlyList<string> skip)
    {
        ArgumentNullException.ThrowIfNull(skip);
        HashSet<StateArray> passed = [.. skip.SelectMany(Matches)];
        HashSet<StateArray> understood = [.. from entry in _model.Layers
                                             where entry.Layer.IsBuiltIn || _hasExample
                                             from member in entry.Layer.Members.Arrays
                                             select member.Array];
        List<ChosenWeight> chosen = [];
        List<string> unknown = [];
        foreach (var (name, array) in _model.State)
        {
            if (array is not { IsParameter: true, Rank: >= 2, Size: > 0 } || !passed.Add(array))
            {
                continue;
            }

            if (_uses.TryGetValue(array.Live, out bool isTransposed))
            {
                chosen.Add(new(name, array, isTransposed));
            }
            else if (!understood.Contains(array) && array.Live.Narrow is null && array.Shape.Count(length => length > 1) >= 2)
            {
                unknown.Add($"'{name}'");
            }
        }

        if (unknown.Count > 0)
        {
            Warnings.Warn(
                $"quantize: only an example input would show whether these are weights of products, so they stay as they are: "
                + $"{string.Join(", ", unknown)}. Pass example=, or list them in skip=.");
        }
        else if (chosen.Count == 0 && skip.Count == 0)
        {
            Warnings.Warn($"quantize: no parameter of the model is the weight of a product, a convolution or an embedding.");
        }

        return chosen;
    }

    /// <summary>Whether a weight has its outputs along the second axis, as an input of an op. Null if that input is no weight.</summary>
    private static bool? IsTransposedIn(Op op, int position, int rank) => op switch
    {
        LinearOp or Conv1DOp or Conv2DOp or ConvTranspose2DOp when position == 1 => false,
        MatMulOp or GemmOp when position < 2 && rank == 2 => position == 1,
        EmbeddingOp or GatherOp or TakeAlongAxisOp when position == 0 && rank == 2 => false,
        RecurrentOp when position is 1 or 2 => false,
        EinsumOp when rank == 2 => false,
        _ => null,
    };

    private StateArray[] Matches(string name)
    {
        bool isWholePath = _model.State.Exists(entry => $"{entry.Name}.".StartsWith($"{name}.", StringComparison.Ordinal));
        StateArray[] matches = [.. from entry in _model.State
                                   let at = $".{entry.Name}.".IndexOf($".{name}.", StringComparison.Ordinal)
                                   where isWholePath ? at == 0 : at >= 0
                                   select entry.Array];
        Require(matches.Length > 0, $"quantize: skip has '{name}', which matches no parameter's path. The summary shows the layers.");
        return matches;
    }

    private void FollowCall(Layer model, Arguments example)
    {
        ModelTrace trace;
        try
        {
            trace = new InlinedTrace(ModelTrace.Of(model, example, example.Specs, training: false)).Trace;
        }
        catch (UntraceableException refusal)
        {
            Warnings.Warn($"quantize: the model cannot be traced, because {refusal.Reason}. Only its built-in layers are quantized.");
            return;
        }

        _views.Clear();
        foreach (var (id, array) in trace.Graph.Sources[^trace.Captured.Count..].Zip(trace.Captured))
        {
            _views[id] = (array, false);
        }

        foreach (Node node in trace.Graph.Nodes)
        {
            Follow(node.Op, Array.ConvertAll(node.Inputs, ViewAt), node.Outputs);
        }
    }

    private void FollowFile(StoredModel file)
    {
        foreach (StoredGraph graph in file.Description.Entries.SelectMany(entry => entry.Graphs))
        {
            _views.Clear();
            foreach (StoredNode node in graph.Nodes)
            {
                Follow(node.Op, Array.ConvertAll(node.Inputs, Find), node.Outputs);
            }
        }

        (Value?, bool) Find(Reference input) => input.Tensor is { } name ? (file.Tensors[name].Value, false) : ViewAt(input.Value);
    }

    private (Value? Array, bool IsTransposed) ViewAt(int id) => _views.GetValueOrDefault(id);

    /// <summary>Notes the arrays that one node takes as weights, or makes a view of.</summary>
    private void Follow(Op op, (Value? Array, bool IsTransposed)[] inputs, int[] outputs)
    {
        for (int position = 0; position < inputs.Length; position++)
        {
            if (inputs[position] is not ({ } array, var isViewTransposed))
            {
                continue;
            }

            if (op is AliasOp || (op.IsView && array.Rank == 2))
            {
                _views[outputs[0]] = (array, isViewTransposed != (op is PermuteDimsOp));
            }
            else if (IsTransposedIn(op, position, array.Rank) is { } isTransposed)
            {
                _ = _uses.TryAdd(array, isTransposed != isViewTransposed);
            }
        }
    }
}
