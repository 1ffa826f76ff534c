using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Devices;

/// <summary>
/// Runs single ops on a device, each as a small plan, so that they share the lowerings of whole models. Kernels take their lengths as
/// arguments: a new shape costs a new plan, but nothing is compiled for it.
/// </summary>
internal sealed class EagerPlans(DeviceBackend device)
{
    private readonly Lock _gate = new();
    private readonly PlanCache<OpPlan> _cache = new();
    private PlanCompiler? _compiler;

    public Value[] Run(Op op, Attributes attributes, Value[] inputs, Spec[] outputs)
    {
        // A view comes here only if it is a reshape that must copy.
        if (op == ConversionOps.Copy || op.IsView)
        {
            return [DeviceArrays.At(new(device.Clone(inputs[0]).Region), outputs[0])];
        }

        var call = new Call(op, attributes, inputs, outputs);
        using var workspace = new DeviceWorkspace(PlanFor(call.Graph, call.Hash));
        foreach (var (source, value) in call.Sources.Index())
        {
            workspace.Bind(source, value);
        }

        return workspace.RunToDevice();
    }

    private DevicePlan PlanFor(Graph graph, int hash)
    {
        foreach (OpPlan known in _cache.Candidates(hash))
        {
            if (known.Hash == hash && known.Graph.Matches(graph))
            {
                return _cache.Touch(known).Plan;
            }
        }

        lock (_gate)
        {
            _compiler ??= device.CreateCompiler();
            return _cache.Add(new(hash, graph, (DevicePlan)_compiler.Compile(graph))).Plan;
        }
    }

    private sealed class OpPlan(int hash, Graph graph, DevicePlan plan) : CachedPlan(hash, plan.Bytes, plan.Held)
    {
        public Graph Graph => graph;

        public DevicePlan Plan { get; } = plan;
    }

    /// <summary>One use of an op as a graph. Sources are row-major, so a broadcast or a transpose is a node, and not a copy.</summary>
    private sealed class Call
    {
        private readonly List<Spec> _specs = [];
        private readonly List<int> _sources = [];
        private readonly List<Node> _nodes = [];

        public Call(Op op, Attributes attributes, Value[] inputs, Spec[] outputs)
        {
            // State must be a source itself.
            bool hasState = op.Updates(attributes).Length > 0;
            int[] operands = Array.ConvertAll(inputs, input => hasState ? AddSource(input.Contiguous()) : AddBroadcast(input));
            int[] results = AddNode(op, attributes, operands, outputs);
            Graph = new(_specs, [.. _sources], _nodes, results);
            Hash = _specs.Aggregate(HashCode.Combine(op, attributes), HashCode.Combine);
        }

        public List<Value> Sources { get; } = [];

        public Graph Graph { get; }

        public int Hash { get; }

        private int AddBroadcast(Value input)
        {
            Value compact = Placement.Compact(input);
            int id = AddTransposed(compact);
            return compact == input ? id : AddNode(ViewOps.BroadcastTo, new(("shape", input.Shape)), [id], [input.Spec])[0];
        }

        private int AddTransposed(Value input)
        {
            int[] order = input.Layout.Order();
            if (input.Layout.IsContiguous || !input.Layout.IsDense(order))
            {
                return AddSource(input);
            }

            int id = AddSource(new(input.DType, input.Region, input.Layout.Permute(order)));
            return AddNode(ViewOps.PermuteDims, new(("axes", Axes.Inverse(order))), [id], [input.Spec])[0];
        }

        private int AddSource(Value value)
        {
            Sources.Add(value);
            _sources.Add(_specs.Count);
            _specs.Add(value.Spec);
            return _sources[^1];
        }

        private int[] AddNode(Op op, Attributes attributes, int[] inputs, Spec[] outputs)
        {
            int[] ids = [.. Enumerable.Range(_specs.Count, outputs.Length)];
            _specs.AddRange(outputs);
            _nodes.Add(new(op, attributes, inputs, ids));
            return ids;
        }
    }
}
