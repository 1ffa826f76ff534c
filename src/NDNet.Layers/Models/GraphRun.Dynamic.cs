using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>What a run does for the <see cref="DynamicOps"/>, and for formulas that read an array.</summary>
internal sealed partial class GraphRun
{
    /// <summary>The most nodes that loops may add to a trace.</summary>
    private const int MaxUnrolled = 20_000;

    /// <summary>An array up to this size is read whole, so that a plan splits once for all its items.</summary>
    private const int MaxReadWhole = 64;

    private const string CountsData = "the shape of an array depends on data, as it does with nonzero or non_max_suppression";

    private readonly IStages? _stages = CallContext.Current.Stages;

    /// <summary>The position of the node that is being applied.</summary>
    private int _position;
    private double _unrolled;

    /// <summary>Null if ops run at once.</summary>
    private Trace? Tracing => _stages is { HasLeftPlans: true } ? null : Recorder.Current as Trace;

    public object Item(int value, int index)
    {
        Value array = Fetch(new(value));
        Require(index >= 0 && index < array.Shape.Size, $"The saved model needs element {index} of an array of shape {array.Shape}.");
        if (Tracing is { } trace)
        {
            if (array.Shape.Size > MaxReadWhole && trace.Fold(array) is null)
            {
                array = NDarray.Of(array).Flatten().At(index).Value;
                index = 0;
            }

            array = trace.Fold(array) ?? Split(trace, array, "a branch or a shape depends on the value of an array");
        }

        return new Attributes(("value", array.Item(index))).Items[0].Value;
    }

    private Value[] ApplyDynamic(int index, Attributes a, Value[] inputs, SubgraphCode[] subgraphs)
    {
        Op op = graph.Nodes[index].Op;
        Require(
            inputs.Length >= op.Inputs.Least && inputs.Length <= op.Inputs.Most,
            $"{op.Title}: {inputs.Length} is the wrong number of inputs.");
        if (op is DataShapedOp shaped)
        {
            inputs = Array.ConvertAll(inputs, input => DataOf(input, CountsData, []));
            using OpContext.Scope eager = Recorder.Use(null);
            return [shaped.Run(a, inputs)];
        }

        if (op == DynamicOps.Loop)
        {
            return Loop(index, a, inputs, subgraphs[0], subgraphs[1]);
        }

        bool holds = a.Get<bool>("condition", "true or false");
        if (op == DynamicOps.Branch)
        {
            return subgraphs[holds ? 0 : 1]([]);
        }

        string message = a.Text("message");
        Require(holds, $"{message}");

        // A layer's own array must not become a result.
        return inputs[0].Symbol is null ? Engine.Apply(ViewOps.Alias, Attributes.None, inputs) : inputs;
    }

    private Value[] Loop(int index, Attributes a, Value[] carried, SubgraphCode condition, SubgraphCode body)
    {
        const string Reason = "it has a loop whose shapes or number of iterations may vary";
        StoredNode node = graph.Nodes[index];
        long limit = WhileLoopOp.Limit(a);
        int count = carried.Length;
        Require(node.Outputs.Length >= count, $"loop: {count} arrays are carried, but it has {node.Outputs.Length} results.");
        if (Tracing is { } trace && !MayUnroll(limit, node.Subgraphs[1].End - index))
        {
            StagesFor(trace, Reason).Split(trace, null, Live());
        }

        List<NDarray>[] stacks = Array.ConvertAll(node.Outputs[count..], _ => new List<NDarray>());
        var watch = new LoopWatch();
        for (long iteration = 0; iteration < limit && GoesOn(); iteration++)
        {
            watch.Check();
            Value[] next = body(carried);
            Require(next.Length == node.Outputs.Length, $"loop: the body gives {next.Length} arrays, not {node.Outputs.Length}.");
            carried = next[..count];
            for (int i = 0; i < stacks.Length; i++)
            {
                stacks[i].Add(NDarray.Of(next[count + i]));
            }
        }

        return [.. carried, .. stacks.Select((rows, i) => (rows.Count > 0 ? ND.Stack(rows) : NoRows(a, i)).Value)];

        bool GoesOn()
        {
            Value[] answer = condition(carried);
            Require(answer is [{ DType: DType.Bool, Shape.Size: 1 }], $"loop: the condition must give one bool.");
            _position = index + 1;
            IEnumerable<Value> held = answer.Concat(carried).Concat(stacks.SelectMany(rows => rows).Select(row => row.Value));
            return DataOf(answer[0], Reason, held).Item().Real != 0;
        }
    }

    /// <summary>Loading, saving and a summary, which keep a log, must not depend on how long a loop is.</summary>
    private bool MayUnroll(long iterations, int nodes)
    {
        _unrolled += (double)Math.Max(iterations, 0) * nodes;
        return CallContext.Current.Log is null && _unrolled <= MaxUnrolled;
    }

    private static NDarray NoRows(Attributes a, int stack)
    {
        string shape = FormattableString.Invariant($"shape{stack}"), dtype = FormattableString.Invariant($"dtype{stack}");
        return ND.Zeros([0, .. a.Has(shape) ? a.Shape(shape) : []], a.Has(dtype) ? a.DType(dtype) : DType.Float32);
    }

    /// <summary>An array with data, for a use that no plan can follow.</summary>
    /// <param name="array">An array, or a stand-in.</param>
    /// <param name="reason">Why a trace ends here, if it does.</param>
    /// <param name="held">What the caller will still use, beside the graph's values.</param>
    private Value DataOf(Value array, string reason, IEnumerable<Value> held)
    {
        if (Tracing is { } trace)
        {
            if (trace.Fold(array) is { } constant)
            {
                return constant;
            }

            StagesFor(trace, reason).Split(trace, null, Live().Concat(held));
        }

        return _stages?.Resolve(array) ?? array;
    }

    /// <summary>Has a plan run up to here and compute an array, for whose numbers the trace then goes on.</summary>
    private Value Split(Trace trace, Value array, string reason)
    {
        StagesFor(trace, reason).Split(trace, array, Live());
        return _stages!.HasLeftPlans ? _stages.Resolve(array) : trace.Fold(array)!;
    }

    private IStages StagesFor(Trace trace, string reason)
    {
        if (_stages is not null && trace.Outer is null)
        {
            return _stages;
        }

        UntraceableException refusal = trace.Refuse(reason);
        refusal.NeedsData = true;
        throw refusal;
    }

    /// <summary>The values that may still be read. One that is missed here costs only the time to compute it again.</summary>
    private IEnumerable<Value> Live()
    {
        HashSet<int> read = [];
        foreach (var (position, node) in graph.Nodes.Index())
        {
            read.UnionWith(node.Subgraphs.Where(subgraph => subgraph.End > _position).SelectMany(subgraph => subgraph.Outputs));
            if (position >= _position)
            {
                read.UnionWith(node.Inputs.Select(input => input.Value));
                read.UnionWith(node.Items.Select(item => item.Value));
            }
        }

        foreach (StoredCall call in graph.Calls)
        {
            read.UnionWith(call.Start > _position ? call.Inputs : []);
            read.UnionWith(call.End > _position ? call.Outputs : []);
        }

        foreach (int id in read.Order())
        {
            if (_values.GetValueOrDefault(id) is { Symbol: not null } value)
            {
                yield return value;
            }
        }
    }
}
