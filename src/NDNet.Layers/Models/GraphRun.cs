using NDNet.Autograd;
using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>
/// One run of a stored graph. It applies each node's op as code would, so it computes, extends the tape or is traced alike;
/// and it makes the stored calls as real calls, so a layer that has been replaced takes over its part.
/// </summary>
internal sealed class GraphRun(StoredModel model, StoredEntry entry, StoredGraph graph) : IFormulaScope
{
    private readonly Dictionary<int, Value> _values = [];
    private StoredLayer _layer = model.Root;

    public Layer Layer => _layer;

    /// <summary>Runs the first stored call of a layer on new inputs.</summary>
    public static NDarray[] Call(StoredLayer layer, StoredEntry entry, NDarray[] inputs)
    {
        // A layer may be called only in the other mode, or only by another entry point.
        foreach (StoredEntry candidate in layer.Model.Description.Entries.Prepend(entry))
        {
            foreach (StoredGraph graph in (StoredGraph[])[candidate.GraphFor(layer.Training), candidate.GraphFor(!layer.Training)])
            {
                if (graph.CallsOf(layer.Path) is [int index, ..])
                {
                    int count = graph.Calls[index].Inputs.Length;
                    Require(inputs.Length == count, $"{layer.Kind}: expected {count} inputs, got {inputs.Length}.");
                    return new GraphRun(layer.Model, candidate, graph).Body(index, inputs);
                }
            }
        }

        throw Errors.Value($"The saved model never calls its layer '{layer.Path}', so the file does not say what that does.");
    }

    public int Length(int value, int axis)
    {
        Shape shape = Fetch(new(value)).Shape;
        Require(axis >= 0 && axis < shape.Count, $"The saved model needs axis {axis} of an array of shape {shape}.");
        return shape[axis];
    }

    private NDarray[] Body(int index, NDarray[] inputs)
    {
        StoredCall call = graph.Calls[index];
        _values.EnsureCapacity(inputs.Length + call.End - call.Start);
        Set(call.Inputs, inputs);
        int node = call.Start;
        for (int inner = index + 1; inner < graph.After(index); inner = graph.After(inner))
        {
            Apply(node, graph.Calls[inner].Start);
            Delegate(model.Layer(call.Layer), inner);
            node = graph.Calls[inner].End;
        }

        Apply(node, call.End);
        return Get(call.Outputs);
    }

    private void Delegate(StoredLayer caller, int index)
    {
        StoredCall call = graph.Calls[index];
        Layer callee = caller.Resolve(call.Layer);
        var arguments = new Arguments(Get(call.Inputs));
        NDarray[] outputs = callee == model.Layer(call.Layer)
            ? LayerCall.Run(callee, arguments, given => BodyInMode(index, callee.Training, given.Arrays))
            : callee.Call(arguments);
        Require(
            outputs.Length == call.Outputs.Length,
            $"The layer at '{call.Layer}' gives {outputs.Length} outputs, but the model needs {call.Outputs.Length}.");
        Set(call.Outputs, outputs);
    }

    /// <summary>A layer in another mode than its caller's makes the matching call of the other graph, if there is one.</summary>
    private NDarray[] BodyInMode(int index, bool training, NDarray[] inputs)
    {
        StoredGraph wanted = entry.GraphFor(training);
        string layer = graph.Calls[index].Layer;
        if (ReferenceEquals(wanted, graph) || wanted.CallsOf(layer) is not [_, ..] theirs)
        {
            return Body(index, inputs);
        }

        int match = theirs[Math.Min(Array.BinarySearch(graph.CallsOf(layer), index), theirs.Length - 1)];
        Require(
            wanted.Calls[match].Inputs.Length == inputs.Length,
            $"The saved layer '{layer}' takes other inputs in training than in evaluation, so it must be in its caller's mode.");
        return new GraphRun(model, entry, wanted).Body(match, inputs);
    }

    private void Apply(int start, int end)
    {
        foreach (StoredNode node in graph.Nodes.AsSpan(start..end))
        {
            _layer = model.Layer(node.Layer);
            var inputs = new Value[node.Inputs.Length];
            for (int i = 0; i < inputs.Length; i++)
            {
                inputs[i] = Fetch(node.Inputs[i]);
            }

            Attributes attributes = AttributesOf(node, inputs);
            foreach (var (state, _) in node.Op.Updates(attributes))
            {
                Require(
                    inputs.ElementAtOrDefault(state) is { IsLayerState: true, RequiresGrad: false },
                    $"{node.Op.Title}: the state that it updates must be a layer's buffers.");
            }

            Value[] results = inputs switch
            {
                [var zeros] when node.Op == SequenceOps.CarryIn => [Carries.Read(Layer, attributes.Text("key"), NDarray.Of(zeros)).Value],
                [var next] when node.Op == SequenceOps.CarryOut => [Carries.Write(Layer, attributes.Text("key"), NDarray.Of(next)).Value],
                _ => Engine.Apply(node.Op, attributes, inputs),
            };
            for (int i = 0; i < node.Outputs.Length; i++)
            {
                _values[node.Outputs[i]] = results[i];
            }
        }
    }

    /// <summary>A node's attributes for this call, in the dtype that the model now has.</summary>
    private Attributes AttributesOf(StoredNode node, Value[] inputs)
    {
        Attributes attributes = node.Evaluate(this);
        if (attributes.Has("dtype") && attributes.DType("dtype") is var saved && model.Current(saved) != saved)
        {
            attributes = attributes.With("dtype", model.Current(saved));
        }

        bool isLoneRow = node.Op == BatchNormOps.BatchNorm && inputs.Length > 0 && BatchNorm.IsLoneRow(inputs[0].Shape);
        return isLoneRow ? attributes.With("training", false) : attributes;
    }

    private void Set(int[] ids, NDarray[] arrays)
    {
        for (int i = 0; i < ids.Length; i++)
        {
            _values[ids[i]] = arrays[i].Value;
        }
    }

    private NDarray[] Get(int[] ids) => Array.ConvertAll(ids, id => NDarray.Of(Fetch(new(id))));

    private Value Fetch(Reference reference)
    {
        if (reference.Tensor is not { } name)
        {
            return _values.GetValueOrDefault(reference.Value) ?? throw Errors.State(
                $"This part of the saved model uses an array from outside it, or from inside a layer that has been replaced.");
        }

        NDarray tensor = model.Tensor(name, _layer);
        return (tensor is StateArray ? tensor : tensor.AsType(model.Current(tensor.DType))).Value;
    }
}
