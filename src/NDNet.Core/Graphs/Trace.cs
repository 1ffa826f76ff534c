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
    public int OriginOf(Symbol symbol)
    {
        int id = symbol.Id;
        for (int i = _nodes.Count - 1; i >= 0; i--)
        {
            id = _nodes[i].Op.IsView && _nodes[i].Outputs.Contains(id) ? _nodes[i].Inputs[0] : id;
        }

        return id;
    }

    public override Value[] Record(Op op, Attributes attributes, Value[] inputs, Spec[] outputs)
    {
        int[] ids = Array.ConvertAll(inputs, IdOf);
        int[] results = Array.ConvertAll(outputs, AddValue);
        _nodes.Add(new(op, attributes, ids, [.. results]));
        for (int i = 0; _marksNoGrad && op.IsDifferentiable && i < op.Results && !GradMode.Enabled; i++)
        {
            int detached = AddValue(outputs[i]);
            _nodes.Add(new(ViewOps.Detach, Attributes.None, [results[i]], [detached]));
            results[i] = detached;
        }

        return [.. results.Select(id => new Value(_specs[id], new(this, id)))];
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
