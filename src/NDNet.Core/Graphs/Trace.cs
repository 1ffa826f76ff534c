using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>
/// Runs code in record-only mode, and so turns it into a <see cref="Graph"/>. It runs no kernel and changes nothing.
/// </summary>
internal sealed class Trace : Recorder
{
    private readonly List<Spec> _specs = [];
    private readonly List<int> _sources = [];
    private readonly List<Node> _nodes = [];
    private readonly List<Value> _captured = [];
    private readonly Dictionary<Value, int> _capturedIds = [];
    private readonly Dictionary<int, int> _viewOrigins = [];
    private readonly bool _marksNoGrad;

    /// <summary>For each dtype, the first literal that had some bits; null if each literal is a source of its own.</summary>
    private readonly Dictionary<long, Value>?[]? _numbers;

    private Trace(bool marksNoGrad, bool mergesNumbers)
    {
        _marksNoGrad = marksNoGrad;
        _numbers = mergesNumbers ? new Dictionary<long, Value>?[(int)DType.Float64 + 1] : null;
    }

    public Graph Graph { get; private set; } = null!;

    /// <summary>The arrays that the code reached: the graph's sources after the inputs.</summary>
    public IReadOnlyList<Value> Captured => _captured;

    /// <summary>How many nodes have been recorded so far.</summary>
    public int Position => _nodes.Count;

    /// <param name="inputs">The shapes and dtypes to record for.</param>
    /// <param name="code">Is given a stand-in for each input.</param>
    /// <param name="marksNoGrad">Whether results made with gradients off are detached in the graph, so that it remembers.</param>
    /// <param name="mergesNumbers">
    /// Whether equal literals are one source, so that expressions which use them can be seen to be common. A file must keep them
    /// apart, since each may follow the lengths in its own way.
    /// </param>
    /// <exception cref="UntraceableException">The code did something that a graph cannot express.</exception>
    public static Trace Of(
        IEnumerable<Spec> inputs, Func<Value[], IEnumerable<Value>> code, bool marksNoGrad = true, bool mergesNumbers = false)
    {
        var trace = new Trace(marksNoGrad, mergesNumbers);
        Value[] standIns = [.. inputs.Select(trace.NewInput)];
        int[] outputs;
        try
        {
            using (Use(trace))
            using (GradMode.Use(true))
            {
                outputs = [.. code(standIns).Select(trace.IdOf)];
            }
        }
        catch (Exception) when (trace.Refusal is not null)
        {
            throw trace.Refusal;
        }
        finally
        {
            trace.Close();
        }

        trace.Graph = trace.Refusal is null ? new(trace._specs, [.. trace._sources], trace._nodes, outputs) : throw trace.Refusal;
        return trace;
    }

    /// <summary>A value's number in the graph. An array with data becomes a source.</summary>
    public int IdOf(Value value)
    {
        if (value.Symbol is { Recorder: var recorder })
        {
            ViewLink.Refresh(recorder == this ? value : throw value.Unreadable());
            return value.Symbol.Value.Id;
        }

        value = FirstOfItsNumber(value);
        if (!_capturedIds.TryGetValue(value, out int id))
        {
            _capturedIds[value] = id = value.Tape is { Producer: not null, RequiresGrad: true }
                ? throw Refuse("it uses an array that was computed outside it and needs a gradient")
                : AddSource(value.Spec);
            _captured.Add(value);
        }

        return id;
    }

    /// <summary>The number of the value that a stand-in is a view of, however indirectly; or else its own.</summary>
    public int OriginOf(Symbol symbol) => OriginOf(symbol.Id);

    public override Value[] Record(Op op, Attributes attributes, Value[] inputs, Spec[] outputs)
    {
        int[] ids = new int[inputs.Length];
        for (int i = 0; i < ids.Length; i++)
        {
            ids[i] = IdOf(inputs[i]);
        }

        Node node = AddNode(op, attributes, ids, outputs);
        bool detaches = _marksNoGrad && op.IsDifferentiable && !GradMode.Enabled;
        var results = new Value[outputs.Length];
        for (int i = 0; i < results.Length; i++)
        {
            int id = node.Outputs[i];
            if (detaches && i < op.Results)
            {
                id = AddNode(ViewOps.Detach, Attributes.None, [id], [outputs[i]]).Outputs[0];
            }

            results[i] = new(outputs[i], new(this, id));
        }

        return results;
    }

    private int OriginOf(int id) => _viewOrigins.GetValueOrDefault(id, id);

    private Node AddNode(Op op, Attributes attributes, int[] inputs, Spec[] outputs)
    {
        var node = new Node(op, attributes, inputs, new int[outputs.Length]);
        for (int i = 0; i < outputs.Length; i++)
        {
            node.Outputs[i] = AddValue(outputs[i]);
            if (op.IsView)
            {
                _viewOrigins[node.Outputs[i]] = OriginOf(inputs[0]);
            }
        }

        _nodes.Add(node);
        return node;
    }

    /// <summary>The caller would see a write to it.</summary>
    private Value NewInput(Spec spec)
    {
        var input = new Value(spec, new(this, AddSource(spec)));
        input.Aliasing.HasUnlinkedAlias = true;
        return input;
    }

    private Value FirstOfItsNumber(Value value)
    {
        if (_numbers is null || value.Number is not { } number || value.RequiresGrad)
        {
            return value;
        }

        long bits = (long)number.Bits(value.DType);
        Dictionary<long, Value> known = _numbers[(int)value.DType] ??= [];
        return known.TryAdd(bits, value) ? value : known[bits];
    }

    private int AddValue(Spec spec)
    {
        _specs.Add(spec);
        return _specs.Count - 1;
    }

    private int AddSource(Spec spec)
    {
        _sources.Add(_specs.Count);
        return AddValue(spec);
    }
}
