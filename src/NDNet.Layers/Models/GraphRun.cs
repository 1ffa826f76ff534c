using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>
/// One run of a stored graph. It applies each node's op as code would, so it computes, extends the tape or is traced alike;
/// and it makes the stored calls as real calls, so a layer that has been replaced takes over its part.
/// </summary>
internal sealed partial class GraphRun(StoredModel model, StoredEntry entry, StoredGraph graph) : IFormulaScope
{
    private readonly LengthLog? _log = LengthLog.Current;
    private Dictionary<int, Value> _values = [];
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
        Shape shape = Find(value).Shape;
        Require(axis >= 0 && axis < shape.Count, $"The saved model needs axis {axis} of an array of shape {shape}.");
        return shape[axis];
    }

    private NDarray[] Body(int index, NDarray[] inputs) =>
        [.. WithGradients(() => RunCall(index, inputs)).Select(NDarray.Of)];

    private Value[] RunCall(int index, NDarray[] inputs)
    {
        if (_stages is not null && graph.Differentiated.Count > 0 && Recorder.Current is { } recorder)
        {
            throw recorder.Refuse("it takes a derivative, and reads data");
        }

        StoredCall call = graph.Calls[index];
        _values.EnsureCapacity(inputs.Length + call.End - call.Start);
        Set(call.Inputs, inputs);
        Run(index, index + 1, call.Start, call.End);
        return Array.ConvertAll(call.Outputs, id => Fetch(new(id)));
    }

    /// <summary>Runs the nodes from start to end, which lie in one call, and makes the calls among them.</summary>
    /// <param name="caller">That call.</param>
    /// <param name="inner">One of the calls that it makes, no later than the first in the range.</param>
    /// <param name="start">The first node.</param>
    /// <param name="end">One past the last.</param>
    private void Run(int caller, int inner, int start, int end)
    {
        // A call that made no node is never a subgraph's, though it may stand just where one ends.
        bool isSubgraph = start > graph.Calls[caller].Start;
        for (int node = start; ;)
        {
            StoredCall? next = inner < graph.After(caller) ? graph.Calls[inner] : null;
            if (next?.Start < node)
            {
                // It lies in a subgraph that has been passed.
                inner = graph.After(inner);
            }
            else if (next?.Start == node && next.End <= end && (node < end || !isSubgraph))
            {
                Delegate(model.Layer(graph.Calls[caller].Layer), inner);
                inner = graph.After(inner);
                node = next.End;
            }
            else if (node < end)
            {
                Apply(node, caller, inner);
                node = graph.Nodes[node].Subgraphs is [.., var last] ? last.End : node + 1;
            }
            else
            {
                return;
            }
        }
    }

    private void Delegate(StoredLayer caller, int index)
    {
        StoredCall call = graph.Calls[index];
        if (call is { Inputs: [var unadapted, ..], Outputs: [_] } && caller.IsMergedAdapter(call.Layer))
        {
            Set(call.Outputs, Get([unadapted]));
            return;
        }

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

    private void Apply(int index, int caller, int inner)
    {
        StoredNode node = graph.Nodes[index];
        _layer = model.Layer(node.Layer);
        _position = index;

        // Reading an item may end a predictor's plans, so it comes before all that depends on that.
        Attributes attributes = AttributesOf(node);
        if (_stages is { HasLeftPlans: true } && Recorder.Current is not null)
        {
            using OpContext.Scope eager = (CallContext.Current with { Recorder = null, Stages = null }).Enter();
            using GradMode.Scope off = GradMode.Use(false);
            Apply(index, attributes, caller, inner);
        }
        else
        {
            Apply(index, attributes, caller, inner);
        }
    }

    private void Apply(int index, Attributes attributes, int caller, int inner)
    {
        StoredNode node = graph.Nodes[index];
        var inputs = new Value[node.Inputs.Length];
        for (int i = 0; i < inputs.Length; i++)
        {
            inputs[i] = Fetch(node.Inputs[i]);
        }

        Value[] results = node.Op switch
        {
            DynamicOp or DynamicControlOp => ApplyDynamic(index, attributes, inputs, SubgraphsOf(index, caller, inner)),
            SubgraphOp op => op.Call(attributes, inputs, op.RunsLater ? Deferred(index, caller, inner) : SubgraphsOf(index, caller, inner)),
            _ => Apply(node.Op, attributes, inputs),
        };
        Require(
            !node.Op.IsVariadic || results.Length == node.Outputs.Length,
            $"{node.Op.Title}: it gives {results.Length} results, but the node has {node.Outputs.Length}.");
        for (int i = 0; i < node.Outputs.Length; i++)
        {
            _values[node.Outputs[i]] = Watched(new(node.Outputs[i]), results[i]);
        }
    }

    private Value[] Apply(Op op, Attributes attributes, Value[] inputs)
    {
        foreach (var (state, _) in op.Updates(attributes))
        {
            Require(
                inputs.ElementAtOrDefault(state) is { IsLayerState: true, RequiresGrad: false },
                $"{op.Title}: the state that it updates must be a layer's buffers.");
        }

        return inputs switch
        {
            [var zeros] when op == SequenceOps.CarryIn => [Carries.Read(Layer, attributes.Text("key"), NDarray.Of(zeros)).Value],
            [var next] when op == SequenceOps.CarryOut => [Carries.Write(Layer, attributes.Text("key"), NDarray.Of(next)).Value],
            [var x, ..] when op == BatchNormOps.BatchNorm && BatchNorm.IsLoneRow(x.Shape) =>
                Engine.Apply(op, attributes.With("training", false), inputs),
            _ when op is GradOp grad => grad.Call(attributes, inputs),
            _ => Engine.Apply(op, attributes, inputs),
        };
    }

    /// <summary>A node's subgraphs as code, which its op runs or traces just as it would a user's.</summary>
    private SubgraphCode[] SubgraphsOf(int index, int caller, int inner)
    {
        StoredNode node = graph.Nodes[index];
        return [.. node.Subgraphs.Select(Code)];

        SubgraphCode Code(StoredSubgraph subgraph, int role) => parameters =>
        {
            Require(
                parameters.Length == subgraph.Inputs.Length,
                $"{node.Op.Title}: its subgraph '{subgraph.Role}' takes {subgraph.Inputs.Length} inputs, not {parameters.Length}.");
            int start = role == 0 ? index + 1 : node.Subgraphs[role - 1].End;
            Set(subgraph.Inputs, Array.ConvertAll(parameters, NDarray.Of));
            _nesting++;
            Run(caller, inner, start, subgraph.End);
            _nesting--;
            Value[] outputs = Array.ConvertAll(subgraph.Outputs, id => Fetch(new(id)));

            // No formula may find these afterwards, since the subgraph might not have run.
            foreach (int id in graph.Nodes[start..subgraph.End].SelectMany(own => own.Outputs).Concat(subgraph.Inputs))
            {
                _ = _values.Remove(id);
            }

            return outputs;
        };
    }

    /// <summary>A node's attributes for this call, in the dtype that the model now has.</summary>
    private Attributes AttributesOf(StoredNode node)
    {
        Attributes attributes = node.Evaluate(this);
        foreach (var (name, formula) in _log is null ? [] : node.Attributes.Where(item => !item.Value.IsConstant))
        {
            _log!.Replay(name == "condition" && !attributes.Flag(name) ? Algebra.Not(formula) : formula, Find);
        }

        for (int i = 0; i < node.Attributes.Length; i++)
        {
            if (node.Attributes[i] is (var name, Formula.Constant { Value: string saved })
                && model.Current(name, saved) is var current && !saved.Equals(current))
            {
                attributes = attributes.With(name, current);
            }
        }

        return attributes;
    }

    private void Set(int[] ids, NDarray[] arrays)
    {
        for (int i = 0; i < ids.Length; i++)
        {
            _values[ids[i]] = Watched(new(ids[i]), arrays[i].Value);
        }
    }

    private NDarray[] Get(int[] ids) => Array.ConvertAll(ids, id => NDarray.Of(Fetch(new(id))));

    private Value Find(int id) => _values.GetValueOrDefault(id) ?? throw Errors.State(
        $"This part of the saved model uses an array from outside it, or from inside a layer that has been replaced.");

    private Value Fetch(Reference reference)
    {
        if (reference.Tensor is not { } name)
        {
            return _stages?.Resolve(Find(reference.Value)) ?? Find(reference.Value);
        }

        NDarray tensor = model.Tensor(name, _layer);
        return Watched(reference, (tensor is StateArray ? tensor : tensor.AsType(model.Current(tensor.DType))).Value);
    }
}
